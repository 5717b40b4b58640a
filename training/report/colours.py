"""A learner keeps one look in every plot, table and page."""

import zlib
from collections.abc import Iterable
from typing import Any

from strat_env.training.report import style

_BUILT_IN = {
    "naive": "#999933",
    "assume-rational": "#8c6d31",
    "rrm": "#CC6677",
    "gradient": "#44AA99",
    "oracle": "#7b4173",
    "oracle-adaptive": "#9c9ede",
    "zeroth-order": "#AA4499",
    "ucb": "#117733",
    "perfgd": "#882255",
    "confidence-bounds": "#6699CC",
    "plug-in": "#EE7733",
    "planner": "#332288",
    "serm": "#637939",
    "switch": "#CC3311",
    "blind": "#997700",
    "schedule-search": "#bd9e39",
    "ppo": "#004488",
    "recurrent-ppo": "#33BBEE",
    "a2c": "#009988",
    "sac": "#EE3377",
    "td3": "#663333",
    "dqn": "#225555",
    "edge-ppo": "#0099CC",
    "pretrained": "#5D3A00",
    "best-fixed": style.GREY,
    "best-schedule": style.BLACK,
}
_FOR_OTHERS = (*style.COLOURS[:-1], "#9400D3", "#66A61E", "#A6761D", "#E7298A")


def looks_of(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Returns the colour, dashes and marker of each learner on a page.

    A built-in learner has its own. Another's follows from its name, and moves on to the next if that is taken. A name
    that only adds its source to another, as "rrm (this run)" does, has that one's look.
    """
    looks: dict[str, dict[str, Any]] = {}
    taken = set()
    for name in sorted(set(names)):
        if (plain := name.partition(" (")[0]) in looks:
            looks[name] = looks[plain]
            continue
        if name in _BUILT_IN:
            looks[name] = style.line(list(_BUILT_IN).index(name)) | {"color": _BUILT_IN[name]}
            continue
        start = zlib.crc32(name.encode(errors="replace"))
        slots = [(start + step) % len(_FOR_OTHERS) for step in range(len(_FOR_OTHERS))]
        slot = next((slot for slot in slots if slot not in taken), slots[0])
        taken.add(slot)
        looks[name] = style.line(slot) | {"color": _FOR_OTHERS[slot]}
    return looks
