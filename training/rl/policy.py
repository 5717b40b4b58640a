"""What every policy folder has, and what every learner from one knows of its training."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from strat_env.agents.tasks import Refused
from strat_env.training.store import folders
from strat_env.training.store.descriptions import differences
from strat_env.training.store.outputs import SETTINGS, OutputFolder

FINISHED, CHECKPOINTS, RESUME = "finished.json", "checkpoints", "resume.pkl"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any error in the block into a ValueError that names this file as damaged."""
    try:
        yield
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"{path} is damaged ({type(error).__name__}: {str(error)[:100]}).") from error


def root_of(folder: Path) -> Path:
    """Returns the folder of the training, of which this one may be a checkpoint."""
    return folder.parent.parent if folder.parent.name == CHECKPOINTS and folder.name.isdigit() else folder


class StoredPolicy:
    """The base of the learners that are read from a folder. A subclass sets `digest`, which stands for its files.

    Attributes:
        recipe: The identity of the recipe that made it.
        signature: That of the task which it was trained on.
        late_files: The digests of users' files that ran in training although no import statement names them.
    """

    digest: str
    training_steps: int | None

    def __init__(self, folder: Path) -> None:
        root = root_of(folder)
        record = folders.read_record(root, "policy")
        self.folder, self.recipe = folder, record["settings"]
        with reading(folder / FINISHED):
            ending: Any = {"training_steps": folder.name}  # a checkpoint is named by its steps
            if root == folder:
                ending = json.loads((folder / FINISHED).read_bytes())
            self.training_steps = int(ending["training_steps"])
            self.late_files = dict(ending.get("late_files", {}))
        with reading(root / SETTINGS):
            self.signature = dict(record["signature"])
            self.name, self.training_seed = self.recipe["algorithm"], self.recipe["seed"]

    def _warn_if_changed(self, *names: str) -> None:
        root = root_of(self.folder)
        written = OutputFolder(root)
        for name in names:
            if written.has_changed((self.folder / name).relative_to(root).as_posix()):
                warnings.warn(f"{self.folder / name} has changed since training wrote it", stacklevel=4)

    def identity(self) -> dict[str, Any]:
        """Returns its recipe, and a digest of its files."""
        return dict(self.recipe, files=self.digest)

    def require_fit(self, signature: dict[str, Any]) -> None:
        """Raises `Refused` if the task with this signature is not like that of its training."""
        changed = differences(self.signature, signature)
        if not changed:
            return
        if changed[0].startswith("kind"):  # all else differs too
            changed = changed[:1]
        raise Refused(
            self.name,
            f"the policy in {self.folder} does not fit this environment. It was trained on "
            f"{self.recipe['env']['id']}: {'; '.join(changed)}",
        )
