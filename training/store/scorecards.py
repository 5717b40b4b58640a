"""A scorecard: each episode's exact reward on the benchmark's suite. A result folder has one, as has the package."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from strat_env import checks, limits
from strat_env.files.schema import TomlSection, parse, require_version
from strat_env.files.text import require_file
from strat_env.training.store import folders
from strat_env.training.store.outputs import OutputFolder

FORMAT_VERSION = 2
KIND, SCORECARD = "benchmark", "scorecard.json"
# The kinds of learner, from the least knowledge to the most. Reference lines are told the truth.
TRACKS = UNTRAINED, UNDECLARED, TRAINED, TOLD, REFERENCE = "untrained", "undeclared", "trained", "told", "reference"


class Anchors(TomlSection):
    """The exact mean rewards, by episode, of the policies that score 0 and 1."""

    naive: list[float]
    reference: list[float]


class Attempt(TomlSection):
    """One learner on one task. Exact mean rewards are by training seed and episode: None for a failure."""

    rewards: list[list[float | None]] = Field(default_factory=list)
    training_seeds: list[int | None] = Field(default_factory=list)
    training_steps: int = 0
    failure: str | None = None
    refusal: str | None = None


class LearningCurve(TomlSection):
    """The mean reward of one training, by the steps that it had taken."""

    env: str
    training_seed: int
    steps: list[int]
    rewards: list[float]


class LearnerRecord(TomlSection):
    """One learner on every task.

    `is_the_same_on_every_task` is false for one that is trained or chosen for each task, and `repeats` for one that
    played an episode in two ways. Only a leaderboard has `curves`, and `measured_with`, the version of strat-env for a
    row that was added later than the anchors.
    """

    track: Annotated[str, AfterValidator(lambda track: checks.choice("track", track, TRACKS))]
    needs: list[str]
    attempts: dict[str, Attempt]
    is_the_same_on_every_task: bool = False
    repeats: bool = True
    curves: list[LearningCurve] = Field(default_factory=list)
    measured_with: str | None = None


class Scorecard(TomlSection):
    """The rewards of some learners on a suite. Every task has the same episodes' `seeds`.

    `fresh_seed` is the seed that chose those, unless they are the suite's public ones. `versions` are those of the
    packages that measured the rewards.
    """

    format_version: int = FORMAT_VERSION
    suite: str
    suite_version: int
    fresh_seed: int | None = None
    versions: dict[str, str]
    seeds: list[int] = Field(min_length=1)
    anchors: dict[str, Anchors] = Field(min_length=1)
    learners: dict[str, LearnerRecord]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        rows: list[Any] = [row for anchors in self.anchors.values() for row in (anchors.naive, anchors.reference)]
        for name, learner in self.learners.items():
            if learner.attempts.keys() != self.anchors.keys():
                raise ValueError(f"the tasks of {name} are not the suite's")
            for attempt in learner.attempts.values():
                played_or_refused = bool(attempt.rewards) != bool(attempt.refusal)
                if len(attempt.rewards) != len(attempt.training_seeds) or not played_or_refused:
                    raise ValueError(f"{name} does not have a row of rewards for each training seed")
                rows += attempt.rewards
        if any(len(row) != len(self.seeds) for row in rows):
            raise ValueError(f"a row does not have a number for each of the {len(self.seeds)} episodes")
        return self

    def first(self, episodes: int) -> "Scorecard":
        """Returns a copy that has only the first episodes of each task."""
        cut = self.model_copy(deep=True)
        attempts = [attempt for learner in cut.learners.values() for attempt in learner.attempts.values()]
        anchors = [row for task in cut.anchors.values() for row in (task.naive, task.reference)]
        rows: list[list[Any]] = [cut.seeds, *anchors, *(row for attempt in attempts for row in attempt.rewards)]
        for row in rows:
            del row[episodes:]
        return cut

    def to_json(self) -> str:
        """Returns the file's text, with each list of numbers on one line."""
        text = json.dumps(self.model_dump(exclude_defaults=True) | {"format_version": FORMAT_VERSION}, indent=1)
        return re.sub(r"\[\n[-+\d.,enul\s]+\]", lambda found: "".join(found[0].split()), text) + "\n"


def read_scorecard(path: Path) -> Scorecard:
    require_file(path, limits.FILE_BYTES)
    try:
        data = json.loads(path.read_bytes())
        version = data["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(f"{path} is damaged: run its command again to write it anew") from None
    if version == 1:  # there was one suite, and `suite` was its version
        version, data = 2, data | {"format_version": 2, "suite": "classic", "suite_version": data.get("suite")}
    require_version(f"scorecard ({path})", version, FORMAT_VERSION)
    try:
        return parse(Scorecard, data)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def leaderboard_path(suite: str) -> Path:
    return Path(__file__).with_name("leaderboards") / f"{suite}.json"


def shipped_scorecard(suite: str) -> Scorecard:
    """Returns the built-in learners' rewards on a suite's public worlds."""
    return read_scorecard(leaderboard_path(suite))


def scorecard_in(folder: Path) -> Scorecard:
    folders.read_record(folder, KIND)
    if not (folder / SCORECARD).is_file():
        raise ValueError(f"the benchmark in {folder} has no {SCORECARD}: run its command again to finish it")
    card = read_scorecard(folder / SCORECARD)
    if OutputFolder(folder).has_changed(SCORECARD):
        raise ValueError(f"{folder / SCORECARD} was edited: run its command again to write it anew")
    return card
