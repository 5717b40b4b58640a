"""The native vector environment behind every threshold id."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from strat_env import checks
from strat_env.arrays import Array
from strat_env.envs.batch import StrategicVectorEnv, _masked
from strat_env.envs.errors import NoEpisode
from strat_env.envs.observation import ObservationView
from strat_env.envs.settings import EpisodeSettings, Settings
from strat_env.envs.threshold_worlds import ThresholdWorlds
from strat_env.envs.viewer import Viewer, viewer_for
from strat_env.model.scenario import Scenario

_ALL = slice(None)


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


class BatchEnv(VectorEnv[Any, Array, Array]):
    """Seeding, autoreset and the masks of info, around a core that steps any rows of a batch.

    The core has a `count`, and a `readout` with each environment's `rounds` and last `rewards`.
    """

    settings: EpisodeSettings
    _core: Any

    def __init__(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **keywords: Any,
    ) -> None:
        modes = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name, mode.name.lower())}
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = modes[checks.choice("autoreset_mode", autoreset_mode, modes)]
        self.autoreset_mode = autoreset_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 10, "autoreset_mode": autoreset_mode}
        if render_mode is not None:
            checks.choice("render_mode of a vector environment", render_mode, ["rgb_array"])
        self.render_mode = render_mode
        self._time_limit = (
            np.inf if max_episode_steps in (None, -1) else checks.count("max_episode_steps", max_episode_steps)
        )
        self.single_observation_space, self.single_action_space = self._build(
            num_envs, keywords, ["autoreset_mode", "render_mode"]
        )
        self.num_envs = self._core.count
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._world_seeds: list[Any] = [None] * self.num_envs
        self._viewers = [self._viewer_for(row) for row in range(self.num_envs)] if render_mode else []
        self._started = False
        self._ended = np.zeros(self.num_envs, dtype=bool)

    def _build(self, count: int, keywords: dict[str, Any], others: list[str]) -> tuple[Any, Any]:
        """Sets `settings` and `_core`, and returns one environment's spaces. `others` are keywords already taken."""
        raise NotImplementedError

    def _viewer_for(self, row: int) -> Any:
        raise NotImplementedError

    def _start(self, rows: Array) -> None:
        raise NotImplementedError

    def _play(self, actions: Any, rows: Array) -> tuple[list[str], Array]:
        """Steps these rows, or raises before anything has changed. Returns info's keys, and each one's figures."""
        raise NotImplementedError

    def _observed(self, rows: int | slice) -> Any:
        """A copy of their observations."""
        raise NotImplementedError

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool))
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,)):
            raise ValueError(f"reset_mask must be a boolean array of shape ({self.num_envs},), not {mask!r}")
        if not self._started and not mask.all():
            raise NoEpisode("the first reset must be of all environments, without a reset_mask")
        self._seed(seed, np.flatnonzero(mask).tolist())
        self._restart(mask)
        self._started = True
        return self._observed(_ALL), {}

    def _seed(self, seed: int | Sequence[int | None] | None, rows: list[int]) -> None:
        if seed is None:
            if not self._started:
                self._world_seeds = np.random.SeedSequence(self.np_random.integers(2**63)).spawn(len(rows))
            return
        seeds: Any = seed if np.iterable(seed) else checks.count("a seed", seed, at_least=0)
        seeds = range(seeds, seeds + self.num_envs) if isinstance(seeds, int) else seeds
        if len(seeds) != self.num_envs:
            raise ValueError(f"{self.num_envs} environments need one seed or {self.num_envs}, not {len(seeds)}")
        given = {row: checks.count("a seed", seeds[row], at_least=0) for row in rows if seeds[row] is not None}
        self._world_seeds = [given.get(row, former) for row, former in enumerate(self._world_seeds)]
        if given:
            # Not default_rng(seed): that is the stream from which the first scenario is drawn.
            self._np_random = np.random.default_rng(np.random.SeedSequence(list(given.values()), spawn_key=(1,)))
            self._np_random_seed = next(iter(given.values()))

    def _restart(self, mask: Array) -> None:
        rows = np.flatnonzero(mask)
        if len(rows):
            self._start(rows)
            self._ended[rows] = False
            for row in rows if self._viewers else ():
                self._viewers[row].start()

    def _own_generators(self, rows: Array) -> list[np.random.Generator]:
        """Each environment has its own, and so draws from it what a lone one with its seed would."""
        for row in rows.tolist():
            self._world_seeds[row] = np.random.default_rng(self._world_seeds[row])
        return [self._world_seeds[row] for row in rows.tolist()]

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise NoEpisode.before_reset()
        readout, waiting = self._core.readout, self._ended.copy()
        if self.autoreset_mode is AutoresetMode.DISABLED and waiting.any():
            raise NoEpisode(
                f"the episodes of environments {np.flatnonzero(waiting)[:10].tolist()} have ended: "
                'call reset(options={"reset_mask": ...}) before the next step()'
            )
        stepping = ~waiting
        rows = np.flatnonzero(stepping)
        keys, figures = self._play(actions, rows)
        rewards = np.where(stepping, readout.rewards, 0.0)
        for row in rows if self._viewers else ():
            self._viewers[row].record()
        self._restart(waiting)
        terminated, truncated = readout.rounds == self.settings.horizon, readout.rounds >= self._time_limit
        ended = terminated | truncated
        self._ended[:] = ended
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final = np.full(self.num_envs, None, dtype=object)
            final[ended] = np.fromiter(map(self._observed, np.flatnonzero(ended).tolist()), dtype=object)
            info = _masked(keys, figures, ~ended) | {"final_obs": final, "_final_obs": ended.copy()}
            info |= {"final_info": _masked(keys, figures, ended), "_final_info": ended.copy()}
            self._restart(ended)
        else:
            info = _masked(keys, figures, stepping)
        return self._observed(_ALL), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        if not self._started:
            raise NoEpisode.before_reset()
        return tuple(viewer.picture(None) for viewer in self._viewers) or None
