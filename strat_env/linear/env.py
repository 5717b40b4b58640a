"""The environment behind every id with a linear rule. See docs/linear.md."""

import warnings
from typing import Any

from strat_env import checks
from strat_env.arrays import Array
from strat_env.envs.env import StrategicEnv
from strat_env.linear import estimators
from strat_env.linear.columns import is_by_name
from strat_env.linear.problem import LinearProblem, Reference
from strat_env.linear.rules import ReadableRule, as_action, checked_rule, deployed_by
from strat_env.linear.viewer import LinearViewer
from strat_env.linear.worlds import IN_ORIGINAL_UNITS, LinearWorlds
from strat_env.model.loss import Loss


class AboutRules:
    """What the lone and the vector environment both tell of a rule. An action here is one environment's."""

    worlds: LinearWorlds
    _step: Any

    @property
    def problem(self) -> LinearProblem:
        """The world in force. It is the truth, which is for scoring and not for learners."""
        raise NotImplementedError

    @property
    def columns(self) -> tuple[str, ...]:
        """The features, in the order of a rule's weights."""
        return tuple(self.worlds.example.columns)

    @property
    def group_names(self) -> tuple[str, ...]:
        """The groups' names, which end some keys of info."""
        return self.worlds.group_names

    @property
    def loss(self) -> Loss:
        """The weights of the two errors."""
        return self.worlds.example.loss

    @property
    def varies(self) -> bool:
        """Whether each episode draws a world of its own."""
        return self.worlds.varies

    @property
    def scale_matters(self) -> bool:
        """Whether a multiple of a rule is another game. If so, no action is scaled or clipped."""
        return self.worlds.scale_matters

    @property
    def reference(self) -> Reference:
        """The best rule under the objective, against which regret is measured. It is found when first asked for."""
        return self.problem.best(self.worlds.settings.objective)

    @property
    def best_fixed(self) -> Reference:
        """The best rule under the objective and the `burden_weight`."""
        return self.problem.best(self.worlds.settings.objective, self.worlds.settings.burden_weight)

    def risk(self, action: Any) -> float:
        """Returns the exact risk of keeping this action deployed."""
        if self.problem.people.is_in_original_units(checked_rule(action, len(self.columns))):
            warnings.warn(IN_ORIGINAL_UNITS, stacklevel=2)
        return self.problem.risk(self._rule(action))

    def expected_reward(self, action: Any) -> float:
        """Returns the exact mean reward of keeping this action deployed."""
        settings = self.worlds.settings
        return self.problem.reward(self._rule(action), settings.objective, settings.burden_weight)

    def regret(self, action: Any) -> float:
        """Returns by how much keeping this action deployed falls short of the reference."""
        return self.reference.reward - self.problem.reward(self._rule(action), self.worlds.settings.objective)

    def action_for(self, rule: Any, units: str | None = None) -> Array:
        """Returns the action that deploys a rule, which is the weights and then the intercept.

        `units` is "original" or "standardised". A rule that names its columns is in their original units.
        """
        is_named = isinstance(rule, ReadableRule) or is_by_name(rule)
        if units is not None:
            checks.choice("units", units, ["original"] if is_named else ["original", "standardised"])
        if is_named or units == "original":
            rule = self._units.from_original_units(rule)
        elif units is None and self._units.people.is_in_original_units(checked_rule(rule, len(self.columns))):
            raise ValueError(f'{IN_ORIGINAL_UNITS}, or say units="standardised"')
        return as_action(rule, len(self.columns), self.scale_matters)

    def rule_of(self, model: Any, min_score: float = 0.0) -> Array:
        """Returns the rule, on the standardised features, of a fitted scikit-learn linear model or its pipeline."""
        return estimators.rule_of(model, self._units, min_score)

    def in_original_units(self, action: Any) -> ReadableRule:
        """Returns the rule that an action deploys, on the original columns."""
        return self._units.in_original_units(self._rule(action))

    @property
    def _units(self) -> LinearProblem:
        return self.worlds.problems[0]

    def _rule(self, action: Any) -> Array:
        return deployed_by(checked_rule(action, len(self.columns)), self.scale_matters)

    def make_viewer(self, row: int) -> LinearViewer:
        return LinearViewer(self.worlds, self._step.readout, row)


class LinearEnv(AboutRules, StrategicEnv):
    """Deploy a linear rule on standardised features, some of which can be gamed."""

    worlds: LinearWorlds

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(LinearWorlds(1, keywords), render_mode)

    @property
    def problem(self) -> LinearProblem:
        """The world in force. It is the truth, which is for scoring and not for learners."""
        if self.varies:
            self._require_episode()
        return self.worlds.problems[0]
