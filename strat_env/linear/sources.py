"""The keywords of an environment with a linear rule: its settings, and where each episode's problem comes from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from strat_env import checks
from strat_env.envs.settings import LABELS, EpisodeSettings
from strat_env.linear import people
from strat_env.linear.priors import PRIORS, draw_from
from strat_env.linear.problem import KEYWORDS, OBJECTIVES, LinearProblem


@dataclass(frozen=True, kw_only=True)
class LinearEpisode(EpisodeSettings):
    """The keywords that say how an episode runs."""

    OBJECTIVES: ClassVar[tuple[str, ...]] = OBJECTIVES

    observation: str = "summary"

    def __post_init__(self) -> None:
        if not (isinstance(self.labels, str) and self.labels in LABELS):
            raise ValueError('the value of labels can only be "all" or "accepted": give the outcome with label')
        super().__post_init__()
        checks.choice("kind of observation", self.observation, ["summary", "sample"])
        if self.outcome_delay and self.observation == "sample":
            raise ValueError('outcome_delay needs observation="summary": a sample lists this round\'s agents alone')


class DrawnProblems:
    """A function of a generator that returns keywords, beside the keywords that every episode has."""

    def __init__(self, scenario: Any, fixed: dict[str, Any]) -> None:
        if not (callable(scenario) or (isinstance(scenario, str) and scenario in PRIORS)):
            raise ValueError(
                f"with a linear rule, scenario must be a function that draws keywords, or a dict, not {scenario!r}"
            )
        self._draw, self._fixed = scenario if callable(scenario) else partial(draw_from, scenario), fixed
        self._people: people.People | None = None
        self.example = self._problem(np.random.default_rng(0))

    def __call__(self, rng: np.random.Generator) -> LinearProblem:
        problem = self._problem(rng)
        for (name, first), now in zip(_constants(self.example).items(), _constants(problem).values(), strict=True):
            if first != now:
                raise ValueError(f"a scenario function must always give the same {name}: {first}, then {now}")
        return problem

    def _problem(self, rng: np.random.Generator) -> LinearProblem:
        with checks.users_code("a scenario function must take a random generator and return keywords"):
            drawn = self._draw(rng)
        keywords = _joined(drawn, self._fixed)
        if not drawn.keys().isdisjoint(people.KEYWORDS):
            return LinearProblem(**keywords)
        self._people = self._people or people.People.of({name: keywords.get(name) for name in people.KEYWORDS})
        return LinearProblem.of_people(self._people, {key: keywords[key] for key in keywords.keys() - people.KEYWORDS})

    def __deepcopy__(self, memo: Any) -> "DrawnProblems":
        return self


def _joined(scenario: Any, fixed: dict[str, Any]) -> dict[str, Any]:
    """Returns a scenario's keywords with the others, none of which it may override."""
    if not isinstance(scenario, Mapping):
        raise ValueError(f"a scenario function must return a dict of keywords, not {scenario!r}")
    checks.keys("keyword of a scenario", scenario, KEYWORDS)
    groups = scenario.get("groups")
    are_dicts = isinstance(groups, list) and groups and all(isinstance(group, Mapping) for group in groups)
    for name in fixed:
        if name in scenario or (are_dicts and all(name in group and "share" in group for group in groups)):  # type: ignore[union-attr]
            raise ValueError(f"the scenario sets {name} itself, so leave that keyword out")
    return {**fixed, **scenario}


def _constants(problem: LinearProblem) -> dict[str, Any]:
    return {
        "columns": problem.columns,
        "groups": problem.groups,
        "loss": problem.loss,
        "use of a rule's scale": problem.scale_matters,
        "presence of your own responses": problem.own is not None,
        "presence of held-out rows": problem.scored is not problem.sampled,
    }


def source_and_settings(keywords: Mapping[str, Any]) -> tuple[LinearProblem | DrawnProblems, LinearEpisode]:
    """Returns the problem, or what draws one, and the settings."""
    rest = dict(keywords)
    problem, scenario = rest.pop("problem", None), rest.pop("scenario", None)
    about_agents = {name: value for name in KEYWORDS if (value := rest.pop(name, None)) is not None}
    settings = LinearEpisode.from_keywords(rest, [*KEYWORDS, "scenario", "render_mode"])
    if problem is None:
        if scenario is None or isinstance(scenario, Mapping):
            return LinearProblem(**_joined(scenario or {}, about_agents)), settings
        return DrawnProblems(scenario, about_agents), settings
    if not isinstance(problem, LinearProblem):
        raise ValueError(f"problem must be another linear environment's problem, not {type(problem).__name__}")
    if given := [*about_agents, *(["scenario"] if scenario else [])]:
        raise ValueError(f"a problem already says who the agents are: leave out {', '.join(given)}")
    return problem, settings
