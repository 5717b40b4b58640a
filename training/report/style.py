"""One look for all plots. Lines differ in dashes and markers as well as in Okabe and Ito's colours."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from strat_env import checks

BLUE, ORANGE, GREEN, PINK, YELLOW, SKY, BLACK = COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
)
GREY = "#666666"
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^vP*Xh"
FORMATS = ("png", "svg", "pdf")
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    # Users' names stay text: no $…$ is parsed, and an SVG keeps letters that this font lacks.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "strat-env",
}


def line(index: int) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4,
    }


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure(figsize=(width, height))


def format_of(path: Path) -> str:
    return checks.choice("picture format", path.suffix.lower().lstrip("."), FORMATS)


def rendered(figure: Figure, file_format: str) -> bytes:
    """Returns the file's bytes. They hold no date, so that the same figure gives the same bytes."""
    stream = io.BytesIO()
    undated: Any = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    figure.savefig(stream, format=file_format, dpi=130, metadata=undated)
    return stream.getvalue()


def short(name: str, length: int = 28) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    return printable if len(printable) <= length else printable[: length - 1] + "…"
