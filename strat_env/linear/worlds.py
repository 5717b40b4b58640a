"""A batch of worlds with a linear rule, for the one step. Each environment has a problem and a state of its own."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.worlds import EXACT, REJECTED, SAMPLED, Generators, Round, Worlds
from strat_env.linear import observation, population
from strat_env.linear.moves import Deployed, answer, inner
from strat_env.linear.population import Agents, Sums
from strat_env.linear.problem import LinearProblem, write_totals
from strat_env.linear.rules import UNLABELLED, checked_rule, deployed_by
from strat_env.linear.sampling import respond, tally
from strat_env.linear.sources import LinearEpisode, source_and_settings
from strat_env.model.lag import rounds_remembered
from strat_env.model.outcome import TOTALS
from strat_env.numerics.compiled import compiled, directly

IN_ORIGINAL_UNITS = (
    "this rule makes sense of the table in its original units, but an action is on the standardised features. "
    'Convert it with action_for(rule, units="original")'
)
# So many of an environment's first actions are checked for their units, which takes a pass over the rows.
_ACTIONS_CHECKED = 3


class LinearWorlds(Worlds):
    """The problems, and the arrays that all environments work in by turns."""

    settings: LinearEpisode

    def __init__(self, count: int, keywords: Mapping[str, Any]) -> None:
        self._source, self.settings = source, settings = source_and_settings(keywords)
        self.example = example = source if isinstance(source, LinearProblem) else source.example
        self.count, self.problems, self.group_names = count, [example] * count, example.groups
        self.varies = example is not source
        self.has_regret, self.has_standard_error = not self.varies, example.own is not None
        self.regret_is_in_cost = bool(example.effects.any()) or settings.objective == "logistic"
        self.holds_agents_out = example.scored is not example.sampled
        self.scale_matters = example.scale_matters or settings.objective == "logistic"
        self._hides_labels, self._is_logistic = settings.labels == "accepted", settings.objective == "logistic"

        features, groups, lists_agents = len(example.columns), len(example.shares), settings.observation == "sample"
        agents = settings.sample_size or (example.sampled.count if lists_agents else 0)
        if agents is None:
            raise ValueError('a Gaussian population has no rows to list: observation="sample" needs a sample_size')
        checks.count("sample_size × features", (settings.sample_size or 1) * features, limit=limits.LINEAR_SAMPLE_CELLS)
        if lists_agents:
            checks.count("num_envs × features × the agents listed", count * features * agents, limit=limits.CELLS)
        self._agents = Agents.empty(agents, features)
        self._sums = Sums.empty(groups, 0, self._is_logistic)
        self._with_reports = Sums.empty(groups, features, self._is_logistic)
        self._scratch = np.empty((6, 0))
        self._rules, self._errors = np.zeros((count, features + 1)), np.zeros(count)
        self._unchecked = 0 if example.table is None else _ACTIONS_CHECKED
        self._knows_optimum = not self.has_regret
        self.deployed = [self._new_state(example)] * count

        self.action_space = spaces.Box(-1, 1, (features + 1,), np.float32)
        self._summary = observation.summary_space(features, example.loss, settings)
        self.observation_space, self._listed = self._summary, {}
        if lists_agents:
            has_weights = example.sampled.is_weighted and not settings.sample_size
            self.observation_space = space = observation.sample_space(agents, features, self._hides_labels, has_weights)
            self._listed = {name: np.zeros((count, *part.shape), part.dtype) for name, part in space.items()}  # type: ignore[misc]
        losses = np.tile(np.array([example.loss.false_accept, example.loss.false_reject], float), (count, 1))
        actions, thresholds = np.zeros((count, features + 1)), np.zeros((count, 1))
        columns = observation.REPORTS + (0 if lists_agents else features)
        self.round = Round.around(
            actions, thresholds, np.zeros((count, groups, TOTALS)), losses, np.zeros(count), columns
        )

    def _new_state(self, problem: LinearProblem) -> Deployed:
        settings, size = self.settings, max(problem.sampled.scratch_size, problem.scored.scratch_size)
        if self._scratch.shape[1] < size:
            self._scratch = np.empty((6, size))
        slowest = min(behaviour.adaptation_rate or settings.adaptation_rate for behaviour in problem.behaviours)
        slots = rounds_remembered(slowest, settings.horizon)
        held = self.count * (len(problem.columns) + 10) * slots * problem.responders.segments.size
        checks.count("num_envs × features × the moves that answer past rules", held, at_least=0, limit=limits.CELLS)
        deployed = problem.deployment(settings.adaptation_rate, slots, is_lagged=True)
        deployed.rule[-1] = -self._hides_labels  # nobody is accepted at a reset, so that no label shows
        return deployed

    def choose(self, rows: Array, generators: Generators) -> None:
        for row, rng in zip(rows.tolist(), generators, strict=True):
            self.problems[row] = problem = self._source(rng)  # type: ignore[operator]
            if not self.settings.sample_size and self._listed and problem.sampled.count != len(self._agents.masses):
                raise ValueError("to list every row, a scenario function must always give the same number of rows")

    def start(self, rows: Array) -> None:
        for row in rows.tolist():
            self.deployed[row] = self._new_state(self.problems[row])

    def deploy(self, action: Any) -> None:
        rules = self._rules
        if type(action) is np.ndarray and action.dtype.kind == "f" and action.shape == rules.shape[1:]:
            rules[0] = action
            if not self._unchecked and _is_in_the_box(rules):  # the usual action needs nothing more
                return
        rule = checked_rule(action, rules.shape[1] - 1)
        rules[0] = deployed_by(rule, self.scale_matters)
        if self._unchecked:
            self._check_units(rule)

    def deploy_batch(self, actions: Any, rows: Array) -> None:
        given, shape = np.asarray(actions), self._rules.shape
        if given.shape != shape:
            raise ValueError(f"{self.count} environments need actions of shape {shape}, not {given.shape}")
        rules = checked_rule(given[rows], shape[1] - 1, len(rows))
        self._rules[rows] = deployed_by(rules, self.scale_matters)
        if self._unchecked and len(rows):
            self._check_units(rules[0])

    def _check_units(self, rule: Array) -> None:
        self._unchecked -= 1
        if self.problems[0].people.is_in_original_units(rule):
            self._unchecked = 0
            warnings.warn(IN_ORIGINAL_UNITS, stacklevel=4)

    def transition(self, rows: Array, rounds: Array) -> None:
        played, sums = self.round, self._sums
        if not self._knows_optimum:
            best = self.example.best(self.settings.objective)
            played.optimal_risks[:], self._knows_optimum = -best.reward if self.regret_is_in_cost else best.risk, True
        for row in rows.tolist():
            problem, deployed = self.problems[row], self.deployed[row]
            deployed.rule[:] = self._rules[row]
            answer(problem.responders, deployed, rounds.item(row) % len(deployed.past))
            self._errors[row] = problem.measure(problem.scored, deployed, sums, self._scratch)
            _write_exact(row, deployed.rule, sums, played)

    def draw(self, rows: Array, streams: Array) -> None:
        for row in rows.tolist():
            if len(self._agents.masses):
                self._draw_sample(row, streams[row : row + 1])
            else:
                problem = self.problems[row]
                problem.measure(problem.sampled, self.deployed[row], self._with_reports, self._scratch)
                self._write_everybody(row, self._with_reports)

    def _draw_sample(self, row: int, stream: Array) -> None:
        problem, deployed, agents = self.problems[row], self.deployed[row], self._agents
        if self.settings.sample_size:
            problem.sampled.draw(stream, agents)
        else:
            problem.sampled.list_rows(stream, agents, self._hides_labels)
        respond(deployed, problem.shares, stream, agents)
        if problem.own:
            problem.own.respond(deployed, agents, np.random.default_rng(stream.item()))
        tally(row, agents, self._is_logistic, self.round)
        if self._listed:
            self._listed["features"][row] = agents.features.T
            self._listed["labels"][row] = agents.indices >= 0
            if self._hides_labels:
                self._listed["labels"][row, agents.scores < 0] = UNLABELLED
            if "weights" in self._listed:
                self._listed["weights"][row] = agents.masses

    def _write_everybody(self, row: int, sums: Sums) -> None:
        """Writes the tallies of an endless sample."""
        cells, tallies = sums.cells.sum(axis=0), self.round.tallies[row, 0]
        self.round.decided[row] = tallies[..., observation.SHARE] = cells[..., population.SHARE]
        tallies[REJECTED, :, observation.REJECTED_SHARE] = cells[REJECTED, :, population.SHARE]
        tallies[..., observation.REPORTS :] = cells[..., population.REPORTS :]
        self.round.logistic_losses[row, SAMPLED] = sums.logistic_loss.sum()

    def standard_error(self, row: int) -> float:
        return float(self._errors[row])

    def observed(self, shown: Array, rows: int | slice) -> Any:
        if self._listed:
            return {name: part[rows].copy() for name, part in self._listed.items()}
        space, is_batch = self._summary, isinstance(rows, slice)
        own = shown[rows] if is_batch else shown[rows, None]
        summaries = np.empty((len(own), len(space.low)), np.float32)
        observation.summarise(own, self._rules.shape[1] - 1, space.low, space.high, summaries)
        return summaries if is_batch else summaries[0]


@directly
@compiled
def _is_in_the_box(rules: Array) -> bool:
    is_inside = True
    for value in rules[0]:
        is_inside &= abs(value) <= 1
    return is_inside


@directly
@compiled
def _write_exact(row: int, rule: Array, sums: Sums, played: Round) -> None:
    """Writes the exact figures, the boundary's offset, and the rule as the observation shows it, within the box."""
    write_totals(sums, played.totals[row])
    if len(sums.logistic_loss):
        played.logistic_losses[row, EXACT] = sums.logistic_loss[0]
    length, largest = math.sqrt(inner(rule[:-1], rule)), 1.0
    played.thresholds[row, 0] = -rule[-1] / length if length > 0 else 0.0
    for value in rule:
        largest = max(largest, abs(value))
    for at in range(len(rule)):
        played.actions[row, at] = rule[at] / largest
