"""The table that comes with the package, for a first try. strat_env/data/README.md describes it."""

from importlib.resources import files
from pathlib import Path
from typing import Any

_NEW_YORK = "nyc-restaurants"
_CREDIT = "Data: New York City Department of Health and Mental Hygiene, through the R package mdsr (CC0)."


def _is_named(source: Any) -> bool:
    """A user's own file of that name comes first."""
    return isinstance(source, str | Path) and str(source) == _NEW_YORK and not Path(source).is_file()


def resolved(source: Any) -> Any:
    return Path(str(files("strat_env.data") / f"{_NEW_YORK}.csv")) if _is_named(source) else source


def options(source: Any) -> dict[str, Any]:
    """Returns what the table says of itself: a restaurant lacks an outcome if the records end before its next visit."""
    return {"unknown_outcomes": "random"} if _is_named(source) else {}


def credit(source: Any) -> list[str]:
    return [_CREDIT] if _is_named(source) else []
