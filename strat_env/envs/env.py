"""The lone Gymnasium environment around the one step: the order of calls, seeding and rendering."""

from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np

from strat_env import checks
from strat_env.envs.canvas import Canvas
from strat_env.envs.errors import NoEpisode
from strat_env.envs.settings import RENDER_MODES, checked_render_mode
from strat_env.envs.step import Step
from strat_env.envs.worlds import ONLY_ROW, Worlds


class StrategicEnv(gym.Env[Any, Any]):
    """A batch of one world. A subclass makes the worlds and their viewer, and adds what users may ask of them."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012 (Gymnasium's convention)

    def __init__(self, worlds: Worlds, render_mode: str | None = None) -> None:
        self.render_mode = checked_render_mode(render_mode)
        self.worlds, self.settings = worlds, worlds.settings
        self.action_space, self.observation_space = worlds.action_space, worlds.observation_space
        self._step = Step(worlds)
        self._viewer = None if render_mode is None else self.make_viewer(0)
        self._round: int | None = None
        self._seeded: np.random.Generator | None = None
        self._blank_info = dict.fromkeys(self._step.readout.keys, 0.0)

    def make_viewer(self, row: int) -> Canvas:
        """Returns what draws this row of the worlds."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        require_known_options(options)
        super().reset(seed=seed)
        if self.np_random is not self._seeded:
            self._seeded = self.np_random
            # Worlds come from a copy, so that a wrapper which draws from `np_random` cannot change them.
            self._step.seed(0, deepcopy(self.np_random) if self.worlds.varies else self.np_random)
        self._round = None
        self._step.start(ONLY_ROW)
        self._round = 0
        if self._viewer is not None:
            self._viewer.start()
            self._show()
        return self._step.observed(0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        horizon, worlds, readout = self.settings.horizon, self.worlds, self._step.readout
        if self._round is None:
            raise NoEpisode.before_reset()
        if self._round == horizon:
            raise NoEpisode.after_the_end(horizon)
        worlds.deploy(action)
        self._step.play(ONLY_ROW)
        self._round += 1
        info = self._blank_info.copy()
        info.update(zip(readout.keys, readout.info.tolist()[0]))  # noqa: B905 (the keyword costs a twentieth of a step)
        if self._viewer is not None:
            self._viewer.record()
            self._show()
        return worlds.observed(readout.shown, 0), readout.rewards.item(), self._round == horizon, False, info

    def render(self) -> Any:
        if self._viewer is None:
            raise ValueError('to render, make the environment with render_mode="rgb_array" or "human"')
        self._require_episode()
        return self._viewer.show() if self.render_mode == "human" else self._viewer.picture()

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()

    def _require_episode(self) -> None:
        if self._round is None:
            raise NoEpisode.before_reset()

    def _show(self) -> None:
        if self.render_mode == "human":
            self.render()


def require_known_options(options: dict[str, Any] | None) -> None:
    """Refuses a reset's options, but for the mask that Gymnasium's vector environments hand on to their members."""
    for option in options or {}:
        if option != "reset_mask":
            error = checks.unknown("option of reset", option, [])
            raise ValueError(f"{error} A vector environment takes reset_mask, and all else is a keyword of gym.make.")
