"""A batch of threshold environments as arrays. The single, the vector and the SB3 environment share it."""

from typing import Any

import numpy as np

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.draw import draw
from strat_env.envs.kernel import Rows
from strat_env.envs.lag import Lag
from strat_env.envs.observation import observation_space
from strat_env.envs.settings import Settings
from strat_env.envs.sources import source_for
from strat_env.envs.streams import Streams
from strat_env.model.outcome import named_figures


class Core:
    def __init__(self, scenario: Any, count: int, settings: Settings) -> None:
        self.count = checks.count("num_envs", count, limit=limits.ENVIRONMENTS)
        checks.count("num_envs × bins", self.count * settings.bins, limit=limits.VECTOR_CELLS)
        self.settings = settings
        self.source = source = source_for(scenario, self.count, settings)
        self.axis = source.axis
        self.observation_space = observation_space(settings.bins, source.loss)
        self.rounds = np.zeros(self.count, dtype=np.int64)
        self._all = np.arange(self.count)
        self._lag = Lag(source, settings) if source.lagged else None

    def reset(self, rows: Rows, streams: Streams, rng: np.random.Generator) -> Array:
        """The first observations: samples of the base populations."""
        chosen = self._all[rows]
        self.source.draw(chosen, streams)
        self.rounds[rows] = 0
        base = self.source.kernel.base(rows)
        if self._lag is not None:
            self._lag.reset(rows, base)
        below = np.broadcast_to(base, (len(chosen), *base.shape[1:]))
        at_the_bottom = np.ones(len(chosen), dtype=np.intp)
        shares, _ = draw(below, below[..., 1], at_the_bottom, at_the_bottom > 0, self.settings.sample_size, rng)
        return self._observations(shares)

    def step(self, rows: Rows, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, dict[str, Array]]:
        """Observations, rewards and info."""
        source, settings = self.source, self.settings
        positions, thresholds, cells, on_edge = self.axis.locate(actions)
        thresholds = source.kernel.snap(rows, thresholds, on_edge)
        below, columns = source.kernel.deploy(rows, thresholds, cells)
        if self._lag is not None:
            self._lag.advance(rows, self.rounds[rows], thresholds, below, columns)
        self.rounds[rows] += 1
        shares, rejected = draw(below, columns[..., :2].sum(axis=1), cells, on_edge, settings.sample_size, rng)
        errors = source.loss.risk(rejected, shares[:, :1].sum(axis=-1))
        observations = self._observations(shares)
        observations[:, -3], observations[:, -2] = positions, errors
        observations[:, -1] = self.rounds[rows] / settings.horizon

        figures = named_figures(columns, source.group_shares[rows], source.loss, source.group_names)
        risks = figures.pop("risk")
        info = {
            "threshold": source.sign * thresholds,
            "risk": risks,
            "regret": risks - source.optimal_risk[rows],
        }
        info |= figures
        if not source.exact:
            info["standard_error"] = source.standard_error(self._all[rows], thresholds)
        return observations, -errors - settings.burden_weight * info["burden"], info

    def _observations(self, shares: Array) -> Array:
        count, _, cells = shares.shape
        observations = np.zeros((count, 2 * cells + 3), dtype=np.float32)
        observations[:, :cells], observations[:, cells:-3] = shares[:, 0], shares[:, 1]
        return observations
