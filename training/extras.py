"""Libraries that come with an extra, and so may not be installed."""

from pkgutil import resolve_name
from typing import Any


def from_extra(name: str, extra: str, needed_by: str) -> Any:
    """Returns the object that is named as "module:attribute", or raises a ValueError that says what to install."""
    try:
        return resolve_name(name)
    except ImportError as error:
        raise ValueError(
            f"{needed_by} needs the {extra} extra, strat-env[{extra}]. In a clone of strat-env: "
            f'pip install ".[{extra}]" ({error})'
        ) from None
