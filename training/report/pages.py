"""Fills in the templates of this package. Users' text stays text."""

import base64
from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("strat_env.training.report", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template(template).render(values)


def svg_address(svg: bytes) -> str:
    """Returns an address that holds the picture, so that a page needs no other file."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
