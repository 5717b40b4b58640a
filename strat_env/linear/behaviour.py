"""How each group of agents behaves: what a move costs, and which responses they have."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.linear.columns import FeatureColumns, checked_correlation
from strat_env.model.context import Response, Share
from strat_env.model.costs import PowerCost, checked_spread, is_power
from strat_env.model.group import Group
from strat_env.model.registry import RESPONSES, Registry
from strat_env.model.responses import law_of
from strat_env.model.scenario_files import cost_from, response_from
from strat_env.model.shares import constant_shares, with_shares

GROUP_KEYWORDS = ("cost", "responses", "benefit_spread", "adaptation_rate")


@dataclass(frozen=True)
class Shift:
    """Reports x + epsilon · w on the mutable features: the linear-utility agents of Perdomo et al. (2020)."""

    epsilon: float

    def __post_init__(self) -> None:
        checks.number("epsilon", self.epsilon, at_least=0)

    def __call__(self, *arguments: Any) -> Array:
        raise ValueError("the shift response follows a rule's weights, so it is for linear rules only")


@dataclass(frozen=True)
class FeatureCost:
    """A cost with a reach for each feature: the benefit times the move's length to the power `exponent`.

    The squared length is ΔᵀA⁻¹Δ, with A = R·coupling·R for the diagonal matrix R of the reaches.
    """

    reach: Any
    exponent: float = 1.0
    coupling: Any = None


def parsed_cost(cost: Any, benefit: float = 1.0) -> PowerCost | FeatureCost:
    """Returns the cost that the keyword `cost` describes."""
    if isinstance(cost, Mapping) and ("coupling" in cost or np.iterable(cost.get("reach"))):
        checks.keys("key of a cost with a reach for each feature:", cost, ["reach", "exponent", "coupling"])
        return FeatureCost(**{"reach": 1.0, **cost})
    parsed = cost_from(cost, benefit) if isinstance(cost, Mapping) else cost
    if not (is_power(parsed) or isinstance(parsed, FeatureCost)):
        raise ValueError(f"a linear rule needs a power cost, such as {{'scale': 1, 'exponent': 2}}, not {cost!r}")
    return parsed


def parsed_responses(responses: Any) -> list[tuple[Response, Share]]:
    """Returns each response with its share. The types are those of a scenario, and the shift."""
    if callable(responses):
        responses = [responses]
    if not isinstance(responses, list | tuple):
        raise ValueError(f"responses must be a list, such as [{{'type': 'rational'}}], not {responses!r}")
    types = Registry("response", 4, {"shift": Shift, **RESPONSES.entries})  # type: ignore[dict-item]
    return list(
        with_shares([response_from(entry, types) if isinstance(entry, Mapping) else entry for entry in responses])
    )


def answers_a_rule(response: Response) -> bool:
    """Says whether a user's response takes (features, labels, rule, rng), not (features, threshold, rng, context)."""
    names = list(inspect.signature(getattr(response, "function", response)).parameters)[:4]
    return not {"labels", "rule"}.isdisjoint(names) or names[3:] in (["rng"], ["generator"])


def is_own(response: Response) -> bool:
    """Says whether a response is a user's, of which nothing is known but what it returns."""
    return not isinstance(response, Shift) and RESPONSES.built_in_name(response) is None


@dataclass(frozen=True, eq=False)
class FeatureBehaviour:
    """One group's behaviour, with nothing left to inherit.

    Attributes:
        reaches: The longest affordable move in each feature alone, which is 0 if the feature cannot change.
        coupling: The matrix that couples the features' costs, or None.
        responses: Each response with its share, which is above 0.
        adaptation_rate: The group's own, or None if it is the environment's.
    """

    reaches: Array
    coupling: Array | None
    exponent: float
    benefit: float
    benefit_spread: float
    responses: tuple[tuple[Response, float], ...]
    adaptation_rate: float | None = None

    @classmethod
    def of(
        cls, columns: FeatureColumns, mutable: Any, benefit: float, cost: Any, responses: Any, benefit_spread: Any
    ) -> "FeatureBehaviour":
        """Returns the behaviour that these keywords of a problem describe."""
        return cls(
            **_cost_fields(cost, columns, mutable, benefit),
            benefit=benefit,
            benefit_spread=checked_spread("benefit_spread", benefit_spread),
            responses=_present(responses),
        )

    def __post_init__(self) -> None:
        if self.coupling is not None and any(isinstance(response, Shift) for response, _ in self.responses):
            raise ValueError("the shift ignores what a move costs, so it takes no cost with a coupling")

    def changed(self, entry: Mapping[str, Any], columns: FeatureColumns, mutable: Any) -> "FeatureBehaviour":
        """Returns this behaviour with what a group's entry sets."""
        own = _cost_fields(entry["cost"], columns, mutable, self.benefit) if "cost" in entry else {}
        if "responses" in entry:
            own["responses"] = _present(entry["responses"])
        if "benefit_spread" in entry:
            own["benefit_spread"] = checked_spread("benefit_spread", entry["benefit_spread"])
        if "adaptation_rate" in entry:
            own["adaptation_rate"] = checks.number("adaptation_rate", entry["adaptation_rate"], above=0, at_most=1)
        return replace(self, **own)

    @property
    def scale_matters(self) -> bool:
        """Whether a multiple of a rule can make these agents move otherwise than the rule does."""
        return any(
            isinstance(response, Shift) or (is_own(response) and answers_a_rule(response))
            for response, _ in self.responses
        )

    @property
    def metric(self) -> Array:
        """The matrix A. The cheapest move is along A·w, and a move Δ is affordable if ΔᵀA⁻¹Δ ≤ 1."""
        coupling = np.eye(len(self.reaches)) if self.coupling is None else self.coupling
        return np.asarray(self.reaches[:, None] * coupling * self.reaches)

    def identity(self) -> dict[str, Any]:
        """Returns data that is equal for equal behaviours."""
        coupling = None if self.coupling is None else self.coupling.tolist()
        return vars(self) | {"reaches": self.reaches.tolist(), "coupling": coupling}

    def description(self) -> str:
        """Returns a phrase, such as "a reach of 1 in standard deviations; 100% rational"."""
        reaches = [f"{reach:.4g}" for reach in self.reaches[self.reaches > 0]] or ["0"]
        reach = f"a reach of {reaches[0]}" if len(set(reaches)) == 1 else f"reaches of {', '.join(reaches)}"
        kinds = ", ".join(f"{share:.0%} {_described(response)}" for response, share in self.responses)
        return f"{reach} in standard deviations; {kinds}"


def _described(response: Response) -> str:
    if isinstance(response, Shift):
        return f"shift (epsilon {response.epsilon:g})"
    aim = law_of(response).aim
    if aim is None:
        return "with a response of your own"
    if aim.sigma:
        return f"noisy (sigma {aim.sigma:g}" + (f", margin {aim.margin:g})" if aim.margin else ")")
    return "rational" if aim.moves else "never move"


def _present(responses: Any) -> tuple[tuple[Response, float], ...]:
    pairs = parsed_responses(responses)
    shares = constant_shares(pairs)
    if shares is None:
        raise ValueError("with a linear rule the shares of the responses must be numbers, not functions")
    return tuple((response, share) for (response, _), share in zip(pairs, shares, strict=True) if share > 0)


def _cost_fields(given: Any, columns: FeatureColumns, mutable: Any, benefit: float) -> dict[str, Any]:
    cost = parsed_cost(given, benefit)
    if not isinstance(cost, FeatureCost):
        return {"reaches": cost.reach(benefit) * columns.mask(mutable), "coupling": None, "exponent": cost.exponent}
    if np.iterable(cost.reach):
        reaches = columns.reaches(cost.reach, mutable)
    else:
        reaches = checks.number("reach", cost.reach, above=0) * columns.mask(mutable)
    coupling = (
        None if cost.coupling is None else checked_correlation("the cost's coupling", cost.coupling, len(reaches))[0]
    )
    exponent = checks.number("the cost's exponent", cost.exponent, above=0)
    return {"reaches": reaches, "coupling": coupling, "exponent": exponent}


def parsed_groups(groups: Any) -> dict[str, dict[str, Any]]:
    """Returns what each entry of the keyword `groups` sets, by its name."""
    given = [] if groups is None else groups
    if not isinstance(given, list | tuple) or not all(isinstance(group, Mapping | Group) for group in given):
        raise ValueError(
            "groups must be a list of entries, such as [{'name': 'f', 'cost': {'reach': 0.5}}]. "
            "To say which group each row of a table is in, use group."
        )
    checks.count("the number of groups", len(given), at_least=0, limit=limits.GROUPS)
    entries: dict[str, dict[str, Any]] = {}
    for group in given:
        fields = vars(group) if isinstance(group, Group) else group
        entry = {key: value for key, value in fields.items() if value is not None}
        checks.keys("key of a group with a linear rule:", entry, ["name", "share", *GROUP_KEYWORDS])
        name = Group(entry.pop("name", ""), entry.get("share")).name
        if name in entries:
            raise ValueError(f"two groups are named {name!r}")
        entries[name] = entry
    return entries
