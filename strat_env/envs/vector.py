"""The native vector environment behind every threshold id."""

from typing import Any

import numpy as np

from strat_env.envs.batch import StrategicVectorEnv
from strat_env.envs.observation import ObservationView
from strat_env.envs.settings import Settings
from strat_env.envs.threshold_worlds import ThresholdWorlds
from strat_env.envs.viewer import Viewer, viewer_for
from strat_env.model.scenario import Scenario


class ThresholdVectorEnv(StrategicVectorEnv):
    """A batch of threshold environments."""

    settings: Settings
    worlds: ThresholdWorlds

    def make_worlds(self, count: int, keywords: dict[str, Any]) -> ThresholdWorlds:
        return ThresholdWorlds(keywords.pop("scenario", None), count, keywords)

    def make_viewer(self, row: int) -> Viewer:
        return viewer_for(self.worlds, self._step.readout, row)

    def scenario(self, index: int) -> Scenario:
        """Returns the scenario in force in one environment."""
        self._require_episode()
        return self.worlds.source.scenario(index)

    def action_for(self, threshold: Any) -> Any:
        """Returns one environment's action or, given a threshold for each environment, the batch's actions.

        With `per_group`, that takes a row of thresholds for each environment.
        """
        axis, sign = self.worlds.axis, self.worlds.sign
        for_each = (self.num_envs, axis.groups) if axis.groups else (self.num_envs,)
        if np.shape(threshold) == for_each != (1,):
            return np.array([axis.action_for(own, sign) for own in threshold])
        return axis.action_for(threshold, sign)

    def view(self, observations: Any) -> ObservationView:
        """Names the parts of this environment's observations."""
        return self.worlds.view(observations)
