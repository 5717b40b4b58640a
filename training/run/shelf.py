"""The finished work of a comparison: which of its parts and policies are there, whole and up to date."""

import warnings
from pathlib import Path

from strat_env.training.rl.policy import FINISHED
from strat_env.training.rl.trainers import load_or_warn
from strat_env.training.run.workers import read_policy_files
from strat_env.training.store.outputs import OutputFolder
from strat_env.training.store.parts import Part
from strat_env.training.store.sources import are_unchanged


class Shelf:
    """The run's own folder, and behind it the one that is being reused. What is taken from that one is copied."""

    def __init__(self, folder: OutputFolder, reuse: Path | None) -> None:
        self._own = folder
        self._folders = [folder] if reuse is None or reuse == folder.path else [folder, OutputFolder(reuse)]

    def has_part(self, name: str, seeds: list[int]) -> bool:
        for folder in self._folders:
            part = self._whole_part(folder, name, seeds)
            if part is not None and are_unchanged(part.late_files):
                if folder is not self._own:
                    self._own.write(name, part.to_bytes())
                return True
        return False

    def _whole_part(self, folder: OutputFolder, name: str, seeds: list[int]) -> Part | None:
        path = folder.path / name
        if not path.exists():
            return None
        try:
            part = Part.read(path)
            is_readable = [episode["seed"] for episode in part.episodes] == seeds and len(part.steps) == len(seeds)
        except Exception:  # zipfile, zlib, numpy and json each have their own
            is_readable = False
        if is_readable and not folder.has_changed(name):
            return part
        warnings.warn(f"{path} is damaged, so its episodes are played again", stacklevel=2)
        if folder is self._own and not is_readable:  # one that can be read moves to kept/
            folder.remove_damaged(name)
        return None

    def lists_policy(self, name: str) -> bool:
        """Tells whether either folder has this policy, whole or not."""
        return any((folder.path / name / FINISHED).exists() for folder in self._folders)

    def has_policy(self, name: str) -> bool:
        for folder in self._folders:
            path = folder.path / name
            policy = load_or_warn(path, "This policy is trained again.") if (path / FINISHED).exists() else None
            if policy is not None and are_unchanged(policy.late_files):
                if folder is not self._own:
                    self.store_policy(name, read_policy_files(path))
                return True
        return False

    def store_policy(self, name: str, files: dict[str, bytes]) -> None:
        """Writes a policy's folder. The mark that it is finished comes last."""
        self._own.remove(f"{name}/{FINISHED}")
        for file in sorted(files, key=lambda file: file == FINISHED):
            self._own.write(f"{name}/{file}", files[file])
