"""A batch of worlds whose rule is a threshold on one score, and whose sample is a histogram."""

from typing import Any

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.changes import Changes
from strat_env.envs.draw import HistogramDraw
from strat_env.envs.dynamics.protocol import Deployment, Outcome
from strat_env.envs.observation import ObservationView, observation_space
from strat_env.envs.settings import Settings
from strat_env.envs.sources import source_for
from strat_env.envs.worlds import Generators, Round, Worlds
from strat_env.model.scenario import Scenario


class ThresholdWorlds(Worlds):
    """The source gives each episode's scenario and its dynamics, and the axis turns an action into a threshold."""

    settings: Settings

    def __init__(self, scenario: Any, count: int, keywords: dict[str, Any]) -> None:
        self.source = source = source_for(scenario, count, keywords)
        self.count, self.settings, self.axis = count, source.settings, source.axis
        game, blocks, bins = source.example.game, source.axis.blocks, source.axis.bins
        checks.count("num_envs × groups × bins", count * blocks * bins, limit=limits.VECTOR_CELLS)
        self.group_names, self.sign, self.varies = game.group_names, source.example.sign, source.varies
        self.has_regret, self.has_mean_score = not game.has_dynamics, game.has_dynamics
        self.has_standard_error = not (game.exact or game.has_dynamics)
        self.action_space = source.axis.action_space()
        self.observation_space = observation_space(self.settings, game.loss, blocks)
        self._deployed = deployed = Deployment.empty(count, blocks)
        self._outcome = outcome = Outcome.empty(count, blocks, len(game.cohorts), bins)
        self.round = Round.around(
            deployed.actions, deployed.thresholds, outcome.totals, source.losses, source.optimal_risks, bins + 2
        )
        self._draw = HistogramDraw.of(
            self.settings.sample_size, outcome.shares, deployed.cells, self.round.tallies, self.round.decided
        )
        rate = self.settings.change_rate
        self._changes = Changes(count, rate, self.settings.horizon) if rate else None

    def choose(self, rows: Array, generators: Generators) -> None:
        self.source.draw(rows, generators)
        if self._changes:
            self._changes.start(rows, generators)

    def start(self, rows: Array) -> None:
        self.source.dynamics.start(rows, self._outcome)
        self._deployed.cells[rows] = self.axis.bins + 2  # past the last cell, so that nobody is accepted

    def deploy(self, action: Any) -> None:
        self._deployed.actions[0] = self.axis.checked_action(action)

    def deploy_batch(self, actions: Any, rows: Array) -> None:
        self._deployed.actions[:] = self.axis.checked_actions(actions, self.count)

    def transition(self, rows: Array, rounds: Array) -> None:
        source = self.source
        self.axis.locate(rows, self._deployed)
        due = self._changes.due(rows, rounds) if self._changes else None
        if due is not None:
            changing, generators = due
            source.draw(changing, generators)
            source.dynamics.start(changing, self._outcome)
        source.dynamics.transition(rows, self._deployed, self._outcome)

    def draw(self, rows: Array, streams: Array) -> None:
        self._draw(rows, streams)

    def standard_error(self, row: int) -> float:
        game, thresholds = self.source.scenario(row).game, self._deployed.thresholds[row]
        if not self.settings.per_group:
            return float(game.standard_error(thresholds)[0])
        by_group = [
            cohort.share * game.of_group(group).standard_error(thresholds[[group]])
            for group, cohort in enumerate(game.cohorts)
        ]
        return float(np.linalg.norm(by_group))

    def changes_ahead(self, row: int) -> list[tuple[int, Scenario]]:
        """Returns the later scenarios of one environment's episode, each with its first round."""
        if not self._changes:
            return []
        return [(first, self.source.sample(generator)) for first, generator in self._changes.foreseen(row)]

    def view(self, observation: Any) -> ObservationView:
        """Names the parts of an observation, or of a batch of them."""
        return ObservationView.of(observation, self.settings.labels, self.axis.groups, self.settings.objective)
