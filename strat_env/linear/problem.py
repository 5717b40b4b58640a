"""One world with several features: its people, how each group behaves, and what errors cost."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.worlds import ACCEPTED, REJECTED
from strat_env.linear import people, search
from strat_env.linear.behaviour import FeatureBehaviour, Shift, is_own, parsed_groups
from strat_env.linear.moves import Deployed, Responders, answer
from strat_env.linear.own import OwnResponses
from strat_env.linear.population import PAID, SHARE, FeaturePopulation, Sums
from strat_env.linear.rules import LinearMobility, ReadableRule, as_action, checked_rule
from strat_env.linear.tables import RowPopulation
from strat_env.model.game import BURDEN, REJECTED_0, SPENT, WASTED
from strat_env.model.loss import Loss
from strat_env.model.outcome import FIGURES, SHARE_0, SHARE_1, TOTALS, name_totals, named_figures
from strat_env.model.responses import NonStrategic, Rational
from strat_env.model.shares import require_whole
from strat_env.numerics.compiled import compiled, directly

OBJECTIVES = ("error", "profit", "logistic")
_BEHAVIOUR = ("mutable", "cost", "benefit", "benefit_spread", "responses", "effects", "groups", "loss")
KEYWORDS = [*people.KEYWORDS, *_BEHAVIOUR]
_RISK, _BURDEN, _PROFIT = map(FIGURES.index, ("risk", "burden", "profit"))


@dataclass(frozen=True)
class Reference:
    """The best rule to hold, as an action, with its risk and its mean reward. Unless it is `exact`, one may beat it."""

    rule: Array
    risk: float
    exact: bool
    method: str
    reward: float


class LinearProblem:
    """It takes the keywords of docs/linear.md that say who the agents are. Environments can share one.

    Attributes:
        behaviours: Each group's behaviour, or everybody's. `behaviour` is that of a group without an entry.
        shares: Each group's share of the agents, or 1 where a table's rows name their groups.
        effects: What a move of 1 in each feature adds to the label's index.
    """

    def __init__(self, features: Any = None, label: Any = None, **keywords: Any) -> None:
        keywords |= {"features": features, "label": label}
        checks.keys("keyword", keywords, KEYWORDS)
        own = people.People.of({name: keywords.get(name) for name in people.KEYWORDS})
        self._set_up(own, {name: keywords[name] for name in _BEHAVIOUR if keywords.get(name) is not None})

    @classmethod
    def of_people(cls, own: people.People, keywords: Mapping[str, Any]) -> "LinearProblem":
        """Returns the problem of people who have been read already, with these keywords for their behaviour."""
        checks.keys("keyword", keywords, _BEHAVIOUR)
        problem = cls.__new__(cls)
        problem._set_up(own, {name: value for name, value in keywords.items() if value is not None})
        return problem

    def with_behaviour(self, **changes: Any) -> "LinearProblem":
        """Returns the problem of the same people with some other keywords, such as `cost` or `responses`."""
        return self.of_people(self.people, self._keywords | changes)

    def reweighted(self, weights: Array) -> "LinearProblem":
        """Returns the same problem with these weights, which may be 0, on the rows of `table`."""
        return self.of_people(self.people.reweighted(weights), self._keywords)

    def _set_up(self, own: people.People, keywords: dict[str, Any]) -> None:
        self.people, self._keywords, self.table, columns = own, keywords, own.table, own.columns
        self.columns, self.centres, self.scales = columns.names, columns.centres, columns.scales
        self.rows_left_out = 0 if own.table is None else own.table.left_out
        self.loss = _parsed_loss(keywords.get("loss", Loss()))
        self.effects = np.zeros(len(self.columns))
        if "effects" in keywords:
            self.effects = columns.values("effects", keywords["effects"])
        self.sampled, self.scored = own.sampled, own.scored
        if self.effects.any():
            self.sampled, self.scored = own.sampled.with_effects(), own.scored.with_effects()

        mutable, entries = keywords.get("mutable"), parsed_groups(keywords.get("groups"))
        self.behaviour = FeatureBehaviour.of(
            columns,
            mutable,
            checks.number("benefit", keywords.get("benefit", 1.0), above=0),
            keywords.get("cost", {}),
            keywords.get("responses", [Rational()]),
            keywords.get("benefit_spread", 0.0),
        )
        self.groups, self.shares = _groups_and_shares(own.table, entries)
        self.behaviours = [self.behaviour.changed(entries.get(name, {}), columns, mutable) for name in self.groups]
        self.behaviours = self.behaviours or [self.behaviour]
        self.responders = Responders.of(self.behaviours, self.effects)
        self._references: dict[tuple[str, float], Reference] = {}

        self.own: OwnResponses | None = None
        self.scale_matters = any(behaviour.scale_matters for behaviour in self.behaviours)
        if any(is_own(response) for behaviour in self.behaviours for response, _ in behaviour.responses):
            self.own = OwnResponses(self.behaviours, self.effects, self.sampled)
            self.risk(np.append(np.ones(len(self.columns)), 0))  # a faulty response fails before any episode

    @property
    def mobility(self) -> LinearMobility:
        """The groups' mean reach, which is what a learner that knows the cost is told."""
        sizes = self.shares * self.sampled.group_shares
        by_group = self.responders.reaches
        reaches = by_group[0] + sizes @ (by_group - by_group[0])
        mutable = 1.0 * (reaches > 0)
        return LinearMobility(float(reaches.max()) if len(set(reaches[reaches > 0])) <= 1 else reaches, mutable)

    def deployment(self, rate: float = 1.0, slots: int = 1, is_lagged: bool = False) -> Deployed:
        """Returns the state before any rule. If it is lagged, groups adapt at their own rates, or else at this one."""
        rates = [(behaviour.adaptation_rate if is_lagged else None) or rate for behaviour in self.behaviours]
        return Deployed.empty(self.responders, np.array(rates), slots)

    def measure(self, population: FeaturePopulation, deployed: Deployed, sums: Sums, scratch: Array) -> float:
        """Writes the exact sums, and returns the standard error of the risk, which is 0 without a user's response."""
        population.measure(self.shares, deployed, sums, scratch)
        return self.own.measure(population, self.shares, deployed, self.loss, sums) if self.own else 0.0

    def _meter(self, logistic: bool) -> Callable[[Array], Sums]:
        """Returns the function from a rule to its sums once all have answered it. A call overwrites the last one's."""
        deployed, sums = self.deployment(), Sums.empty(len(self.shares), logistic=logistic)
        scratch = np.empty((6, self.scored.scratch_size))

        def sums_of(rule: Array) -> Sums:
            deployed.rule[:] = rule
            answer(self.responders, deployed, 0)
            self.measure(self.scored, deployed, sums, scratch)
            return sums

        return sums_of

    def figures(self, rule: Any, logistic: bool = False) -> dict[str, float]:
        """Returns the figures of info, each group's too, once everyone has answered this rule."""
        sums, totals = (
            self._meter(logistic)(checked_rule(rule, len(self.columns))),
            np.zeros((len(self.shares), TOTALS)),
        )
        write_totals(sums, totals)
        with np.errstate(all="ignore"):  # new weights can leave a group empty
            named = named_figures(totals[None], totals[:, SHARE_0 : SHARE_1 + 1], self.loss, self.groups)
        figures = {key: value.item() for key, value in named.items()}
        return figures | ({"logistic_loss": sums.logistic_loss.item()} if logistic else {})

    def risk(self, rule: Any) -> float:
        """Returns the weighted error rate once everyone has answered this rule."""
        return -self.reward(rule)

    def reward(self, rule: Any, objective: str = "error", burden_weight: float = 0.0) -> float:
        """Returns the mean reward of a round once everyone has answered this rule."""
        return self.reward_function(objective, burden_weight)(checked_rule(rule, len(self.columns)))

    def reward_function(self, objective: str = "error", burden_weight: float = 0.0) -> Callable[[Array], float]:
        """Returns `reward` as a quick function of the rule alone, which checks nothing."""
        sums_of = self._meter(checks.choice("objective", objective, OBJECTIVES) == "logistic")
        weights = np.zeros(len(FIGURES))
        weights[[_RISK, _PROFIT, _BURDEN]] = -(objective == "error"), objective == "profit", -burden_weight
        losses, scratch = np.array([self.loss.false_accept, self.loss.false_reject], float), np.zeros(len(FIGURES))
        totals = np.zeros((len(self.shares), TOTALS))
        return lambda rule: _reward(sums_of(rule), losses, weights, totals, scratch)

    def chances(self, rule: Any) -> Array:
        """Returns the chance that each scored row ends with each decision and label, once all have answered a rule."""
        if not isinstance(self.scored, RowPopulation) or self.own:
            raise ValueError("each row's chances need a table, and the built-in responses")
        deployed = self.deployment()
        deployed.rule[:] = checked_rule(rule, len(self.columns))
        answer(self.responders, deployed, 0)
        return self.scored.chances(self.shares, deployed)

    @property
    def reference(self) -> Reference:
        """The rule with the least risk."""
        return self.best()

    def best(self, objective: str = "error", burden_weight: float = 0.0, start: Any = None) -> Reference:
        """Returns the rule with the highest `reward`. With a `start`, the search is one climb from that rule."""
        if start is not None:
            return self._searched(objective, burden_weight, [checked_rule(start, len(self.columns))])
        if self.shares.max() < 1 and all(own.identity() == self.behaviour.identity() for own in self.behaviours):
            return self._pooled.best(objective, burden_weight)  # so merely naming groups changes no regret
        key = objective, float(burden_weight)
        if key not in self._references:
            known = None if objective == "logistic" or burden_weight else self._closed_form()
            if known is None:
                self._references[key] = self._searched(objective, burden_weight, self._starts(objective))
            else:
                self._references[key] = self._as_reference(known, objective, 0.0, search.CLOSED_FORM)
        return self._references[key]

    @cached_property
    def _pooled(self) -> "LinearProblem":
        return self.with_behaviour(groups=None)

    def _searched(self, objective: str, burden_weight: float, starts: list[Array]) -> Reference:
        responses = [response for behaviour in self.behaviours for response, _ in behaviour.responses]
        # On rows the reward has steps, unless no row's loss and no row's move depend on its side of the boundary.
        is_stepless = objective == "logistic" and all(isinstance(own, Shift | NonStrategic) for own in responses)
        is_smooth = (self.scored.is_smooth or is_stepless) and not self.own
        reward = self.reward_function(objective, burden_weight)
        rule = search.best_rule(reward, starts, is_smooth, self.scale_matters or objective == "logistic")
        return self._as_reference(rule, objective, burden_weight, search.SEARCH)

    def _as_reference(self, rule: Array, objective: str, burden_weight: float, method: str) -> Reference:
        action = as_action(rule, len(self.columns), self.scale_matters or objective == "logistic").astype(float)
        reward = self.reward(action, objective, burden_weight)
        return Reference(action, self.risk(action), method == search.CLOSED_FORM, method, reward)

    def _starts(self, objective: str) -> list[Array]:
        """Returns fits on all features, on those that cannot change and on those that cannot be gamed, and so on."""
        reaches, loss = self.mobility.reaches, Loss() if objective == "logistic" else self.loss
        masks = dict.fromkeys(map(tuple, (reaches >= 0, reaches == 0, (reaches == 0) | (self.effects != 0))))
        starts = [self.scored.fit(loss, np.array(mask, float)) for mask in masks]
        if self.effects.any():
            starts += [np.append(self.effects, 0), starts[0] / np.append(1 + reaches**2, 1)]
        return starts

    def _closed_form(self) -> Array | None:
        """Returns the optimum if everyone's score can rise by the same amount, which a stricter intercept undoes."""
        if not self.scored.is_smooth or self.effects.any() or self.own:
            return None
        rule = self.scored.fit(self.loss, np.ones(len(self.columns)))
        rule /= np.abs(rule).max() or 1
        rises = set()
        for behaviour in self.behaviours:
            for response, _ in behaviour.responses:
                if isinstance(response, NonStrategic) or not behaviour.reaches.any():
                    rises.add(0.0)
                elif isinstance(response, Shift):
                    rises.add(response.epsilon * float(np.square(rule[:-1]) @ (behaviour.reaches > 0)))
                elif isinstance(response, Rational) and not behaviour.benefit_spread:
                    rises.add(float(np.sqrt(rule[:-1] @ behaviour.metric @ rule[:-1])))
                else:
                    return None
        return np.append(rule[:-1], rule[-1] - rises.pop()) if len(rises) == 1 else None

    def in_original_units(self, rule: Array) -> ReadableRule:
        """Returns a rule on the standardised features as the same rule on the original columns."""
        return self.people.columns.in_original_units(rule)

    def from_original_units(self, rule: Any) -> Array:
        """Returns a rule on the original columns as the same rule on the standardised features."""
        return self.people.columns.from_original_units(rule)

    def identity(self) -> dict[str, Any]:
        """Returns data that is equal for equal problems."""
        return {
            **self.people.identity(),
            "groups": dict(zip(self.groups, self.shares.tolist(), strict=False)),
            "behaviours": [behaviour.identity() for behaviour in self.behaviours],
            "effects": self.effects.tolist(),
            "loss": asdict(self.loss),
        }

    def __deepcopy__(self, memo: Any) -> "LinearProblem":
        return self  # Gymnasium copies keywords, and a value that never changes can be shared


def _parsed_loss(loss: Any) -> Loss:
    if isinstance(loss, Mapping):
        checks.keys("key of loss", loss, ["false_accept", "false_reject"])
        return Loss(**loss)
    if not isinstance(loss, Loss):
        raise ValueError(f"loss must be a Loss or a dict of its two weights, not {loss!r}")
    return loss


def _groups_and_shares(table: Any, entries: dict[str, dict[str, Any]]) -> tuple[tuple[str, ...], Array]:
    if table is not None and table.group_names:
        checks.count("the number of groups", len(table.group_names), limit=limits.GROUPS)
        checks.keys("group", entries, table.group_names)
        for name, entry in entries.items():
            if "share" in entry:
                raise ValueError(f"the group {name!r} has its share from the table")
        return tuple(table.group_names), np.ones(len(table.group_names))
    for name, entry in entries.items():
        if "share" not in entry:
            way_out = "" if table is None else ", unless you say which group each row is in, with group"
            raise ValueError(f"the group {name!r} needs a share{way_out}")
    shares = [float(entry["share"]) for entry in entries.values()] or [1.0]
    return tuple(entries), np.array(shares) / require_whole("groups", shares)


@directly
@compiled
def write_totals(sums: Sums, totals: Array) -> None:
    """Writes each group's totals, in the columns of the threshold game."""
    for group in range(len(totals)):
        cells, own = sums.cells[group], totals[group]
        for label in range(2):
            own[REJECTED_0 + label] = cells[REJECTED, label, SHARE]
            own[SHARE_0 + label] = cells[REJECTED, label, SHARE] + cells[ACCEPTED, label, SHARE]
        own[BURDEN] = sums.burdens[group] * own[SHARE_1]
        own[WASTED] = cells[REJECTED, 0, PAID] + cells[REJECTED, 1, PAID]
        own[SPENT] = own[WASTED] + cells[ACCEPTED, 0, PAID] + cells[ACCEPTED, 1, PAID]


@directly
@compiled
def _reward(sums: Sums, losses: Array, weights: Array, totals: Array, figures: Array) -> float:
    """Returns a weighted sum of everybody's figures, less any logistic loss."""
    write_totals(sums, totals)
    for group in range(1, len(totals)):
        for column in range(TOTALS):
            totals[0, column] += totals[group, column]
    name_totals(totals[0], losses[0], losses[1], figures)
    reward = -sums.logistic_loss[0] if len(sums.logistic_loss) else 0.0
    for figure in range(len(figures)):
        reward += weights[figure] * figures[figure]
    return float(reward)
