"""What the viewers share. Until a picture is asked for, matplotlib stays unloaded."""

from io import BytesIO
from typing import Any

import lazy_loader
import numpy as np

from strat_env.arrays import Array

_matplotlib = lazy_loader.attach("matplotlib", submodules=["figure", "pyplot"])[0]

LABEL_COLOURS = ("#D55E00", "#0072B2")
_DOTS_PER_INCH = 100
_BEST_LINE = {"color": "grey", "linestyle": "--", "linewidth": 1.5, "label": "best fixed"}


def widen(axes: Any, least: float = 0.01) -> None:
    """Keeps a rounding error from filling the plot of a figure that does not change."""
    low, high = axes.get_ylim()
    margin = max(least - (high - low), 0) / 2
    axes.set_ylim(low - margin, high + margin)


class Canvas:
    """Draws one environment's episode: its scores on the left, and the risk so far on the right."""

    size = (8, 3.2)

    def __init__(self) -> None:
        self._window: Any = None
        self._risks: list[float] = []

    def start(self) -> None:
        """Forgets the last episode."""
        raise NotImplementedError

    def record(self) -> None:
        """Notes the round that was just played."""
        raise NotImplementedError

    def _draw_scores(self, axes: Any) -> float | list[float]:
        """Returns the risk against which regret is measured, or each round's."""
        raise NotImplementedError

    @staticmethod
    def _draw_label(axes: Any, edges: Array, base: Array, reported: Array, label: int) -> None:
        colour = LABEL_COLOURS[label]
        axes.stairs(reported, edges, fill=True, alpha=0.45, color=colour, label=f"label {label}, reported")
        axes.stairs(base, edges, color=colour, label=f"label {label}, base")

    def _draw(self, figure: Any) -> None:
        scores, risks = figure.subplots(1, 2, width_ratios=[3, 2])
        figure.subplots_adjust(left=0.1, right=0.98, bottom=0.16, top=0.88, wspace=0.34)
        self._draw_history(risks, self._draw_scores(scores))
        scores.set(xlabel="score", ylabel="share of agents")
        if scores.has_data():
            scores.legend(fontsize=7)

    def _draw_history(self, risks: Any, best: float | list[float]) -> None:
        rounds = np.arange(1, len(self._risks) + 1)
        risks.plot(rounds, self._risks, ".-", color="black", markersize=3)
        risks.stairs(np.broadcast_to(best, len(rounds)), np.append(0, rounds) + 0.5, baseline=None, **_BEST_LINE)
        risks.set(xlabel="round", ylabel="risk", xlim=(0, max(len(self._risks), 10)))
        risks.legend(fontsize=7)
        widen(risks)

    def picture(self) -> Array:
        """Returns the episode so far as an RGB array."""
        figure, pixels = _matplotlib("figure").Figure(figsize=self.size), BytesIO()
        self._draw(figure)
        figure.savefig(pixels, format="rgba", dpi=_DOTS_PER_INCH, bbox_inches=figure.bbox_inches)
        width, height = (round(inches * _DOTS_PER_INCH) for inches in self.size)
        return np.frombuffer(pixels.getvalue(), np.uint8).reshape(height, width, 4)[..., :3].copy()

    def show(self) -> None:
        """Draws the episode so far in a window."""
        self._window = self._window or _matplotlib("pyplot").figure(figsize=self.size)
        self._window.clear()
        self._draw(self._window)
        if self._window.canvas.required_interactive_framework:
            _matplotlib("pyplot").pause(0.05)
        else:
            self._window.canvas.draw()

    def close(self) -> None:
        """Closes the window, if there is one."""
        if self._window is not None:
            _matplotlib("pyplot").close(self._window)
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}
