"""The tuned step of a single environment with a fixed scenario and no lag.

It is `Core.step` for a batch of one, with Python numbers wherever an array of one would cost a call.
Tests hold the two together.
"""

from typing import Any

import numpy as np

from strat_env.arrays import Array
from strat_env.envs.core import Core
from strat_env.envs.draw import LoneDraw
from strat_env.envs.kernel import ScenarioKernel
from strat_env.model.curves import column_count
from strat_env.model.outcome import naming_map


class LoneStep:
    def __init__(self, core: Core, kernel: ScenarioKernel) -> None:
        source, settings = core.source, core.settings
        self._axis, self._kernel, self._settings = core.axis, kernel, settings
        self._draw = LoneDraw(settings.bins, settings.sample_size)
        self._sign, self._loss = source.sign, source.loss
        self._optimal_risk = float(source.optimal_risk[0])
        self._negatives, self._positives = source.group_shares[0].sum(axis=0).tolist()
        self._by_group = bool(source.group_names)
        if self._by_group:
            keys, matrix, offset = naming_map(
                source.group_shares[0], source.loss, source.group_names, column_count(False)
            )
            own = [at for at, key in enumerate(keys) if "/" in key]
            self._group_keys, self._matrix, self._offset = [keys[at] for at in own], matrix[:, own], offset[own]

    @classmethod
    def of(cls, core: Core) -> "LoneStep | None":
        kernel = core.source.kernel
        if isinstance(kernel, ScenarioKernel) and kernel.is_tabulated and not core.source.lagged:
            return cls(core, kernel)
        return None

    def reset(self, rng: np.random.Generator) -> Array:
        observation, _, _ = self._draw(self._kernel.base(slice(None)), [0.0, 0.0], 1, True, rng)
        observation[-3:] = 0
        return observation

    def __call__(self, action: Any, number: int, rng: np.random.Generator) -> tuple[Array, float, dict[str, float]]:
        position, threshold, cell, on_edge = self._axis.locate_one(action)
        threshold = self._kernel.snap_one(threshold, on_edge)
        below, by_group = self._kernel.deploy_one(threshold, cell)
        whole = sum(by_group[1:], by_group[0]).tolist()
        rejected_0, rejected_1, burden, spent, wasted, _, _ = whole
        loss = self._loss
        observation, accepted, rejected = self._draw(below, whole, cell, on_edge, rng)
        error = loss.false_accept * accepted + loss.false_reject * rejected
        observation[-3], observation[-2], observation[-1] = position, error, number / self._settings.horizon

        risk = loss.false_reject * rejected_1 - loss.false_accept * rejected_0 + loss.false_accept * self._negatives
        risk = risk if risk > 0 else 0.0
        burden = burden / self._positives if burden > 0 else 0.0
        info = {
            "threshold": self._sign * threshold,
            "risk": risk,
            "regret": risk - self._optimal_risk,
            "burden": burden,
            "spent": spent if spent > 0 else 0.0,
            "wasted": wasted if wasted > 0 else 0.0,
        }
        if self._by_group:
            named = np.maximum(np.concatenate(by_group).dot(self._matrix) + self._offset, 0)
            info.update(zip(self._group_keys, named.tolist(), strict=True))
        return observation, -error - self._settings.burden_weight * burden, info
