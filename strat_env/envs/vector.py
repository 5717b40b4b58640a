"""The native vector environment: one batch of array operations per step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from strat_env import checks
from strat_env.arrays import Array
from strat_env.envs.core import Core
from strat_env.envs.errors import NoEpisode
from strat_env.envs.kernel import Rows
from strat_env.envs.settings import Settings
from strat_env.envs.streams import Streams
from strat_env.envs.viewer import Viewer
from strat_env.model.scenario import Scenario

_EPISODES_AHEAD = 32


class ThresholdVectorEnv(VectorEnv[Array, Array, Array]):
    """With exact shares it equals `SyncVectorEnv` step for step. Samples come from one shared stream."""

    def __init__(
        self,
        num_envs: int,
        scenario: Any,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,
        **keywords: Any,
    ) -> None:
        self.settings = Settings.from_keywords(keywords, ["scenario", "autoreset_mode", "render_mode"])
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
        self._core = core = Core(scenario, num_envs, self.settings)
        self.num_envs = core.count
        self.single_observation_space, self.single_action_space = (
            core.observation_space,
            core.axis.action_space(),
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._streams = Streams(self.num_envs, _EPISODES_AHEAD)
        self._viewers = [Viewer(core.source) for _ in range(self.num_envs)] if render_mode else []
        self._observations: Array | None = None
        self._ended = np.zeros(self.num_envs, dtype=bool)

    def scenario(self, index: int) -> Scenario:
        """The current episode's, of one environment."""
        if self._observations is None:
            raise NoEpisode.before_reset()
        return self._core.source.scenario(index)

    def action_for(self, threshold: float) -> Any:
        """One environment's action."""
        return self._core.axis.action_for(self._core.source.sign * threshold)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, dtype=bool))
        if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.shape == (self.num_envs,)):
            raise ValueError(f"reset_mask must be a boolean array of shape ({self.num_envs},), not {mask!r}")
        if self._observations is None and not mask.all():
            raise NoEpisode("the first reset must be of all environments, without a reset_mask")
        self._seed(seed, np.flatnonzero(mask).tolist())
        if self._observations is None:
            self._observations = np.empty(self.observation_space.shape or (), dtype=np.float32)
        self._restart(mask)
        return self._observations.copy(), {}

    def _seed(self, seed: int | Sequence[int | None] | None, rows: list[int]) -> None:
        if seed is None:
            if self._observations is None:
                self._streams.seed(rows, np.random.SeedSequence(self.np_random.integers(2**63)).spawn(len(rows)))
            return
        seeds: Any = seed if np.iterable(seed) else checks.count("a seed", seed, at_least=0)
        seeds = range(seeds, seeds + self.num_envs) if isinstance(seeds, int) else seeds
        if len(seeds) != self.num_envs:
            raise ValueError(f"{self.num_envs} environments need one seed or {self.num_envs}, not {len(seeds)}")
        given = {row: checks.count("a seed", seeds[row], at_least=0) for row in rows if seeds[row] is not None}
        self._streams.seed(list(given), list(given.values()))
        if given:
            # Not default_rng(seed): that is the stream from which the first scenario is drawn.
            self._np_random = np.random.default_rng(np.random.SeedSequence(list(given.values()), spawn_key=(1,)))
            self._np_random_seed = next(iter(given.values()))

    def _restart(self, mask: Array) -> None:
        assert self._observations is not None
        if mask.any():
            self._observations[_rows(mask)] = self._core.reset(_rows(mask), self._streams, self.np_random)
            self._ended[mask] = False
            for row in np.flatnonzero(mask) if self._viewers else ():
                self._viewers[row].start(self._observations[row])

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._observations is None:
            raise NoEpisode.before_reset()
        values = self._core.axis.batch(actions, self.num_envs)
        waiting = self._ended.copy()
        if self.autoreset_mode is AutoresetMode.DISABLED and waiting.any():
            raise NoEpisode(
                f"the episodes of environments {np.flatnonzero(waiting)[:10].tolist()} have ended: "
                'call reset(options={"reset_mask": ...}) before the next step()'
            )
        stepping, rewards, figures = ~waiting, np.zeros(self.num_envs), {}
        if stepping.any():
            rows = _rows(stepping)
            self._observations[rows], rewards[rows], found = self._core.step(rows, values[rows], self.np_random)
            for key, column in found.items():
                figures[key] = np.zeros(self.num_envs)
                figures[key][rows] = column
            for row in np.flatnonzero(stepping) if self._viewers else ():
                self._viewers[row].record(self._observations[row], figures["threshold"][row], figures["risk"][row])
        self._restart(waiting)
        terminated, truncated = (
            self._core.rounds == self.settings.horizon,
            self._core.rounds >= self._time_limit,
        )
        ended = terminated | truncated
        self._ended[:] = ended
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            final = np.full(self.num_envs, None, dtype=object)
            final[ended] = np.fromiter(self._observations[ended], dtype=object)
            info = _masked(figures, ~ended) | {"final_obs": final, "_final_obs": ended.copy()}
            info |= {"final_info": _masked(figures, ended), "_final_info": ended.copy()}
            self._restart(ended)
        else:
            info = _masked(figures, stepping)
        return self._observations.copy(), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        if self._observations is None:
            raise NoEpisode.before_reset()
        return tuple(viewer.picture(row) for row, viewer in enumerate(self._viewers)) or None


def _rows(mask: Array) -> Rows:
    return slice(None) if mask.all() else np.flatnonzero(mask)


def _masked(figures: dict[str, Array], mask: Array) -> dict[str, Any]:
    """As in Gymnasium's own vector environments, a key that no environment has is left out."""
    info = {}
    for key, values in figures.items() if mask.any() else ():
        info[key], info[f"_{key}"] = np.where(mask, values, 0.0), mask.copy()
    return info
