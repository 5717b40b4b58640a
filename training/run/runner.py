"""Does the work of a plan that its folder does not hold yet.

Each part and each policy is named by a digest of all that decides it, the version of strat-env too. So work is never
done twice, and when a user's code changes, just what depends on it is done again.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import strat_env
from strat_env.agents.tasks import Task
from strat_env.training.plan.plan import Plan
from strat_env.training.plan.plugins import import_plugins
from strat_env.training.progress import progress_bar
from strat_env.training.rl.recipe import Recipe
from strat_env.training.run import workers
from strat_env.training.run.parallel import as_finished, runs_here
from strat_env.training.run.parcels import Parcel
from strat_env.training.run.shelf import Shelf
from strat_env.training.store.fingerprints import Fingerprint, digest, environment_parts, fingerprint
from strat_env.training.store.folders import PARTS
from strat_env.training.store.outputs import OutputFolder
from strat_env.training.store.parts import Part

_POLICIES = "policies"


@dataclass(frozen=True, eq=False)
class _Match:
    """An entrant in a task, with the fingerprints of the two."""

    task: Task
    entrant: Any
    task_code: Fingerprint
    entrant_code: Fingerprint

    def parts(self, seeds: list[int]) -> dict[str, list[int]]:
        """Returns the seeds of each of its parts, by the part's name."""
        size = max(1, min(10 if len(seeds) <= 200 else 50, 5000 // self.task.horizon))
        batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        key = [strat_env.__version__, self.task_code.digest, self.entrant_code.digest]
        return {f"{PARTS}/{digest([key, batch])}.npz": batch for batch in batches}

    @property
    def policy(self) -> str | None:
        """The name of its policy's folder, if the entrant is a recipe."""
        recipe = self.entrant
        if not isinstance(recipe, Recipe):
            return None
        key = digest([strat_env.__version__, self.entrant_code.digest])
        return f"{_POLICIES}/{recipe.algorithm}-{recipe.environment.spec.name}-{recipe.seed}-{key[:8]}"


# Parts that are to be played: the match and the seeds of each, by its name.
_Work = dict[str, tuple[_Match, list[int]]]


def _as_failed(name: str) -> str:
    """Returns the name under which a part with a failure is kept for the report, and not taken for finished."""
    return name.removesuffix(".npz") + ".failed"


class Runner:
    """Plays and trains what a plan lacks, and then hands out its parts."""

    def __init__(self, plan: Plan, folder: OutputFolder, reuse: Path | None, plugins: Sequence[str]) -> None:
        self._seeds, self._folder, self._shelf = plan.seeds, folder, Shelf(folder, reuse)
        self._plugins = import_plugins(plugins)
        self._has_earlier_work = reuse is not None or (folder.path / PARTS).exists()
        self._failed_trainings: dict[str | None, dict[str, Any]] = {}
        self._failed_parts: set[str] = set()
        # All fingerprints are taken now, since playing may change what a user's objects hold.
        task_code = cache(lambda task: fingerprint(environment_parts(task.spec, task.keywords), self._plugins))
        self._matches: dict[tuple[int, int], _Match] = {}
        for cell in plan.cells:
            task = cell.environment
            for entrant in (entrant for entry in cell.entries for entrant in entry.entrants):
                code = entrant.fingerprint(self._plugins) if isinstance(entrant, Recipe) else fingerprint(entrant)
                self._matches[id(task), id(entrant)] = _Match(task, entrant, task_code(task), code)

    def parts(self, task: Task, entrant: Any) -> Iterator[Part]:
        """Yields an entrant's parts in the order of the seeds, so that only one need be in memory."""
        match = self._matches[id(task), id(entrant)]
        failure = self._failed_trainings.get(match.policy)
        for name, seeds in match.parts(self._seeds).items():
            if failure:
                error = f"in training, {failure['error']}"
                yield Part(failures=[failure | {"seed": seed, "error": error} for seed in seeds])
            else:
                yield Part.read(self._folder.path / (_as_failed(name) if name in self._failed_parts else name))

    def run(self, jobs: int | None, progress: bool) -> None:
        every = {
            name: (match, seeds) for match in self._matches.values() for name, seeds in match.parts(self._seeds).items()
        }
        missing = {name for name, (_, seeds) in every.items() if not self._shelf.has_part(name, seeds)}
        untrained = self._untrained(wanted={every[name][0].policy for name in missing})
        # All the episodes of a policy that is trained again are played again, so that they are those of one policy.
        work = {name: part for name, part in every.items() if name in missing or part[0].policy in untrained}
        if self._has_earlier_work:
            total, left = _episodes_in(every), _episodes_in(work)
            print(f"Reused {total - left:,} of {total:,} episodes.", file=sys.stderr)
        for name in work:
            self._folder.remove(name)  # now, so that an interruption leaves no outdated part beside a new policy
        self._train(untrained, jobs, progress)
        playable = {name: part for name, part in work.items() if part[0].policy not in self._failed_trainings}
        self._play(playable, jobs, progress)
        # Parts of code that has since been edited go, and so do failures that have since been mended.
        self._folder.remove_all(PARTS, but={*every, *map(_as_failed, self._failed_parts)})

    def _untrained(self, wanted: set[str | None]) -> dict[str, _Match]:
        """Returns, by name, the policies that are lacking and `wanted`, and those that are damaged or outdated."""
        recipes = {match.policy: match for match in self._matches.values() if match.policy}
        return {
            name: match
            for name, match in recipes.items()
            if (name in wanted or self._shelf.lists_policy(name)) and not self._shelf.has_policy(name)
        }

    def _train(self, untrained: dict[str, _Match], jobs: int | None, progress: bool) -> None:
        own_bar = progress and len(untrained) == 1 and runs_here(1, jobs)
        calls = [
            partial(workers.train, name, Parcel(match.entrant, match.entrant_code, self._plugins), own_bar)
            for name, match in untrained.items()
        ]
        with (
            progress_bar("Training policies", len(calls), progress and not own_bar) as advance,
            closing(as_finished(calls, jobs)) as results,
        ):
            for name, files, failure in results:
                if failure:
                    self._failed_trainings[name] = failure
                else:
                    self._shelf.store_policy(name, files)
                advance(1)

    def _play(self, work: _Work, jobs: int | None, progress: bool) -> None:
        tasks: dict[str, Parcel] = {}
        learners: dict[str, Parcel] = {}
        calls = []
        for name, (match, seeds) in work.items():
            where, who = match.task_code.digest, match.entrant_code.digest
            if where not in tasks:
                tasks[where] = Parcel(match.task, match.task_code, self._plugins)
            if who not in learners:
                learner = match.entrant.load(self._folder.path / match.policy) if match.policy else match.entrant
                learners[who] = Parcel(learner, match.entrant_code, ())
            calls.append(partial(workers.play, name, tasks[where], learners[who], seeds))
        with (
            progress_bar("Playing episodes", _episodes_in(work), progress) as advance,
            closing(as_finished(calls, jobs)) as results,
        ):
            for name, part in results:
                if part.failures:
                    self._failed_parts.add(name)
                self._folder.write(_as_failed(name) if part.failures else name, part.to_bytes())
                advance(len(part.episodes) + len(part.failures))


def _episodes_in(work: _Work) -> int:
    return sum(len(seeds) for _, seeds in work.values())
