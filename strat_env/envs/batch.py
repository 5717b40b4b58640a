"""The native Gymnasium vector environment around the one step: seeding, autoreset and the masks of info."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from strat_env import checks, limits
from strat_env.arrays import Array
from strat_env.envs.canvas import Canvas
from strat_env.envs.env import require_known_options
from strat_env.envs.errors import NoEpisode
from strat_env.envs.step import Step
from strat_env.envs.worlds import Worlds

_ALL = slice(None)
_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name, mode.name.lower())}


class StrategicVectorEnv(VectorEnv[Any, Array, Array]):
    """It equals `SyncVectorEnv` step for step, samples included. A subclass makes the worlds and their viewers."""

    def __init__(
        self,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            autoreset_mode = _MODES[checks.choice("autoreset_mode", autoreset_mode, _MODES)]
        if render_mode not in (None, "rgb_array"):
            raise ValueError(
                f'the render_mode of a native vector environment is "rgb_array", not {render_mode!r}. '
                'For a window, give make_vec vectorization_mode="sync".'
            )
        self.autoreset_mode, self.render_mode = autoreset_mode, render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 10, "autoreset_mode": autoreset_mode}
        self._time_limit = np.inf
        if max_episode_steps not in (None, -1):
            self._time_limit = checks.count("max_episode_steps", max_episode_steps)
        self.num_envs = checks.count("num_envs", num_envs, limit=limits.ENVIRONMENTS)
        self.worlds = worlds = self.make_worlds(self.num_envs, keywords)
        self.settings = worlds.settings
        self.single_observation_space, self.single_action_space = worlds.observation_space, worlds.action_space
        self.observation_space = batch_space(worlds.observation_space, self.num_envs)
        self.action_space = batch_space(worlds.action_space, self.num_envs)
        self._step = Step(worlds)
        self._viewers = [self.make_viewer(row) for row in range(self.num_envs)] if render_mode else []
        self._started = False
        self._ended = np.zeros(self.num_envs, dtype=bool)

    def make_worlds(self, count: int, keywords: dict[str, Any]) -> Worlds:
        """Returns so many worlds with these keywords."""
        raise NotImplementedError

    def make_viewer(self, row: int) -> Canvas:
        """Returns what draws this row of the worlds."""
        raise NotImplementedError

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        require_known_options(options)
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool))
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,)):
            raise ValueError(f"reset_mask must be a boolean array of shape ({self.num_envs},), not {mask!r}")
        if not self._started and not mask.all():
            raise NoEpisode("the first reset must be of all environments, without a reset_mask")
        seeds = self._seeds(seed)
        for row in np.flatnonzero(mask).tolist():
            if seeds[row] is not None:
                self._step.seed(row, np.random.default_rng(seeds[row]))
            elif not self._started:
                self._step.seed(row, self.np_random.spawn(1)[0])
        self._restart(mask)
        self._started = True
        return self._step.observed(_ALL), {}

    def _seeds(self, seed: Any) -> list[int | None]:
        """Returns each environment's seed, if it has one. The first also seeds `np_random`, for wrappers."""
        if seed is None:
            return [None] * self.num_envs
        if not np.iterable(seed):
            first = checks.count("a seed", seed, at_least=0)
            seed = range(first, first + self.num_envs)
        if len(seed) != self.num_envs:
            raise ValueError(f"{self.num_envs} environments need one seed or {self.num_envs}, not {len(seed)}")
        seeds = [None if own is None else checks.count("a seed", own, at_least=0) for own in seed]
        super().reset(seed=next((own for own in seeds if own is not None), None))
        return seeds

    def _restart(self, mask: Array) -> None:
        rows = np.flatnonzero(mask)
        if len(rows):
            self._step.start(rows)
            self._ended[rows] = False
            for viewer in self._viewers_of(rows):
                viewer.start()

    def step(self, actions: Array) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        self._require_episode()
        readout, waiting = self._step.readout, self._ended.copy()
        if self.autoreset_mode is AutoresetMode.DISABLED and waiting.any():
            raise NoEpisode(
                f"the episodes of environments {np.flatnonzero(waiting)[:10].tolist()} have ended: "
                'call reset(options={"reset_mask": ...}) before the next step()'
            )
        stepping = ~waiting
        rows = np.flatnonzero(stepping)
        self.worlds.deploy_batch(actions, rows)
        self._step.play(rows)
        rewards = np.where(stepping, readout.rewards, 0.0)
        for viewer in self._viewers_of(rows):
            viewer.record()
        self._restart(waiting)
        terminated, truncated = readout.rounds == self.settings.horizon, readout.rounds >= self._time_limit
        ended = terminated | truncated
        self._ended[:] = ended
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final = np.full(self.num_envs, None, dtype=object)
            final[ended] = np.fromiter(map(self._step.observed, np.flatnonzero(ended).tolist()), dtype=object)
            info = _masked(readout.keys, readout.info.T, ~ended) | {"final_obs": final, "_final_obs": ended.copy()}
            info |= {"final_info": _masked(readout.keys, readout.info.T, ended), "_final_info": ended.copy()}
            self._restart(ended)
        else:
            info = _masked(readout.keys, readout.info.T, stepping)
        return self._step.observed(_ALL), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        self._require_episode()
        return tuple(viewer.picture() for viewer in self._viewers) or None

    def _viewers_of(self, rows: Array) -> list[Canvas]:
        return [self._viewers[row] for row in rows] if self._viewers else []

    def _require_episode(self) -> None:
        if not self._started:
            raise NoEpisode.before_reset()


def _masked(keys: list[str], figures: Array, mask: Array) -> dict[str, Any]:
    """Returns a batch's info. As in Gymnasium's own vector environments, a key that no environment has is left out."""
    info = {}
    if mask.any():
        values = np.ascontiguousarray(np.where(mask, figures, 0.0))
        for key, own, has_it in zip(keys, values, np.tile(mask, (len(keys), 1)), strict=True):
            info[key], info[f"_{key}"] = own, has_it
    return info
