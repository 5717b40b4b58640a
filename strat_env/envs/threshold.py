"""The environment behind every threshold id."""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.env import StrategicEnv
from strat_env.envs.observation import ObservationView
from strat_env.envs.settings import Settings
from strat_env.envs.threshold_worlds import ThresholdWorlds
from strat_env.envs.viewer import Viewer, viewer_for
from strat_env.envs.worlds import ONLY_ROW
from strat_env.model.loss import Loss
from strat_env.model.scenario import Scenario
from strat_env.model.simulator import Oracle


class ThresholdEnv(StrategicEnv):
    """Deploy a threshold, see the reports that it induces, and pay for its errors. See docs/environments.md."""

    settings: Settings
    worlds: ThresholdWorlds

    def __init__(self, scenario: Any, render_mode: str | None = None, **keywords: Any) -> None:
        super().__init__(ThresholdWorlds(scenario, 1, keywords), render_mode)
        self.axis, self.sign, self.group_names = self.worlds.axis, self.worlds.sign, self.worlds.group_names
        self.exact = self.worlds.source.example.game.exact
        self._oracle: tuple[Scenario, Oracle] | None = None

    def make_viewer(self, row: int) -> Viewer:
        return viewer_for(self.worlds, self._step.readout, row)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        started = super().reset(seed=seed, options=options)
        self._oracle, self._first_scenario = None, self.worlds.source.kept(0)
        return started

    @property
    def scenario(self) -> Scenario:
        """The scenario in force. It is the truth, which is for scoring and not for learners."""
        if self.worlds.varies:
            self._require_episode()
        return self.worlds.source.scenario(0)

    def scenarios_ahead(self) -> list[tuple[int, Scenario]]:
        """Returns each of this episode's scenarios, with its first round counted from 0. They are the truth too."""
        self._require_episode()
        return [(0, self._first_scenario()), *self.worlds.changes_ahead(0)]

    @property
    def loss(self) -> Loss:
        """The weights of the two errors in the episode in force."""
        return Loss(*self.worlds.round.losses[0].tolist())

    @property
    def oracle(self) -> Oracle:
        """The oracle of the scenario in force. It has a stream of its own, so asking it does not change the episode."""
        if self._oracle is None or self._oracle[0] is not self.scenario:
            self._oracle = self.scenario, Oracle(self.scenario, np.random.default_rng(self._step.streams.item(0)))
        return self._oracle[1]

    @property
    def optimal_risk(self) -> float:
        """The least risk of a threshold that is held in the scenario in force. With dynamics it is NaN."""
        return float(self.worlds.source.optimal_risks[0])

    def deployed_by(self, action: Any) -> Any:
        """Returns the threshold that an action deploys, or each group's, on the axis where higher is stricter."""
        deployed = self.axis.deployment(action)
        self.worlds.source.dynamics.snap(ONLY_ROW, deployed)
        return deployed.thresholds[0] if self.settings.per_group else deployed.thresholds.item()

    def action_for(self, threshold: Any) -> Any:
        """Returns the action for a threshold in the score's own units. With `per_group` it may be one for each."""
        return self.axis.action_for(threshold, self.sign)

    def view(self, observation: Any) -> ObservationView:
        """Names the parts of an observation of this environment."""
        return self.worlds.view(observation)
