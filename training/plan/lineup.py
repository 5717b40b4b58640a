"""From what a user lists as learners to the ones that play: names, folders, `module:Class` and objects."""

import inspect
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

from strat_env import checks
from strat_env.agents import make_learner
from strat_env.agents.catalogue import METHODS
from strat_env.agents.policies import PolicyLearner
from strat_env.agents.tasks import Refused, Task, name_of
from strat_env.training.plan.plugins import import_user_module
from strat_env.training.rl.policy import FINISHED, StoredPolicy
from strat_env.training.rl.recipe import Recipe
from strat_env.training.rl.trainers import TRAINERS, load_policy, recipe_for
from strat_env.training.store.scorecards import REFERENCE, TOLD, TRAINED, UNTRAINED
from strat_env.training.store.sources import late_files


@dataclass(frozen=True)
class Entry:
    """One learner of a comparison. It has an entrant for each training seed: a learner, or a recipe for one."""

    name: str
    entrants: list[Any]

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(sorted(getattr(self.entrants[0], "needs", ())))

    @property
    def track(self) -> str:
        """The kind of competitor. Training on a world is knowledge of it, as much as being told."""
        if self.needs:
            return REFERENCE if "truth" in self.needs else TOLD
        first = self.entrants[0]
        return TRAINED if isinstance(first, Recipe) or getattr(first, "training_steps", None) else UNTRAINED


def training_seed_of(entrant: Any) -> int | None:
    return entrant.seed if isinstance(entrant, Recipe) else getattr(entrant, "training_seed", None)


def load_learners(learners: Sequence[Any] | Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Returns names with what they stand for. Built-in names stay strings, since they depend on the environment."""
    late_files.watch()
    if isinstance(learners, Mapping):
        return [(str(name), _loaded(given)) for name, given in learners.items()]
    loaded = [_loaded(given) for given in learners]
    if not loaded:
        raise ValueError("there are no learners to compare")
    return [
        (_policy_name(learner, loaded) if isinstance(learner, StoredPolicy) else _default_name(learner), learner)
        for learner in loaded
    ]


def _policy_name(policy: StoredPolicy, listed: Sequence[Any]) -> str:
    """Returns its algorithm's name if the folders of that algorithm differ in the seed alone, and else its folder's."""
    siblings = [other for other in listed if isinstance(other, StoredPolicy) and other.name == policy.name]
    are_alike = all(
        other.recipe | {"seed": None} == policy.recipe | {"seed": None}
        and other.training_steps == policy.training_steps
        for other in siblings
    )
    have_own_seeds = len({other.training_seed for other in siblings}) == len(siblings)
    return str(policy.name) if are_alike and have_own_seeds and policy.name not in listed else policy.folder.as_posix()


def _default_name(loaded: Any) -> str:
    if isinstance(loaded, type):
        return str(getattr(loaded, "name", loaded.__name__))
    return loaded if isinstance(loaded, str) else name_of(loaded)


def _loaded(given: Any) -> Any:
    """Returns the policy in a folder, the class that "module:Class" names, or else what was given."""
    if not isinstance(given, str | Path):
        return given
    text = str(given).strip()
    if isinstance(given, str) and (text in METHODS or text in TRAINERS):
        if Path(text, FINISHED).exists():
            warnings.warn(
                f"{text} is the built-in learner. For the policy in that folder, write ./{text}", stacklevel=2
            )
        return text
    if Path(text).is_dir():
        return load_policy(text)
    if ":" in text:
        module_name, _, attribute = text.rpartition(":")
        module = import_user_module(module_name)
        public = [name for name in vars(module) if not name.startswith("_")]
        return getattr(module, checks.choice(f"learner in {module_name}:", attribute, public))
    if isinstance(given, Path) or "/" in text:
        raise ValueError(f"there is no such folder: {text}")
    raise checks.unknown("learner", text, [*METHODS, *TRAINERS])


def entries_for(
    named: Sequence[tuple[str, Any]],
    task: Task,
    settings: Mapping[str, Mapping[str, Any]],
    training_seeds: Sequence[int],
) -> tuple[list[Entry], list[Refused]]:
    """Returns the entries of those that can play, and why the others cannot."""
    by_name: dict[str, list[Any]] = {}
    refusals = []
    for name, given in named:
        try:
            entrants = _entrants(name, given, task, dict(settings.get(name, {})), training_seeds)
        except Refused as refusal:
            refusals.append(Refused(name, refusal.reason, task.id))
        else:
            by_name.setdefault(name, []).extend(entrants)
    for name, entrants in by_name.items():
        seeds = Counter(map(training_seed_of, entrants))
        if len(entrants) > 1 and (None in seeds or len(seeds) < len(entrants)):
            raise ValueError(f"the learner {name!r} is listed twice: give each a name, or a training seed, of its own")
    return [Entry(name, entrants) for name, entrants in by_name.items()], refusals


def _entrants(name: str, given: Any, task: Task, settings: dict[str, Any], training_seeds: Sequence[int]) -> list[Any]:
    if isinstance(given, str) and given in TRAINERS:
        steps = settings.pop("steps", None)
        recipes = [recipe_for(task, given, steps, seed, settings) for seed in training_seeds]
        if settings:
            recipes[0].check()
        return recipes
    if isinstance(given, str):
        learner = make_learner(given, task.id, kind=task.kind, **settings)
    elif isinstance(given, type):
        learner = _constructed(name, given, settings)
    else:
        learner = _changed(name, given, settings) if settings else given
    task.for_learner(learner).require_learner(learner)
    for attribute in ("training_steps", "training_seed"):
        if getattr(learner, attribute, None) is not None:
            checks.count(f"the {attribute} of {name}", getattr(learner, attribute), at_least=0)
    return [learner]


def _constructed(name: str, cls: type, settings: dict[str, Any]) -> Any:
    parameters = inspect.signature(cls).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        checks.keys(f"setting of {name}", settings, parameters)
    try:
        return cls(**settings)
    except Exception as error:
        raise ValueError(f"cannot build the learner {name}: {type(error).__name__}: {error}") from error


def _changed(name: str, learner: Any, settings: dict[str, Any]) -> Any:
    """Returns a copy, with these fields of its dataclass of settings changed, or else these attributes."""
    changed = copy(learner)
    if is_dataclass(getattr(learner, "settings", None)):
        checks.keys(f"setting of {name}", settings, vars(learner.settings))
        changed.settings = replace(learner.settings, **settings)
    else:
        checks.keys(f"setting of {name}", settings, [] if isinstance(learner, PolicyLearner) else vars(learner))
        vars(changed).update(settings)
    return changed
