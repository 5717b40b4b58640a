"""Checks plain data against a pydantic model, with messages that name the key."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from strat_env import checks


class Section(BaseModel):
    """A table of a file, in which an unknown key is an error."""

    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and cls.model_config.get("extra") != "allow":
            checks.keys("key", data, cls.model_fields)
        return data


Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], data: Any) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])[1:]
        if first["type"] == "value_error":
            problem = str(first["ctx"]["error"])
        elif first["type"] == "missing":
            problem = "this is missing"
        elif first["type"] == "model_type":
            problem = f"this must be a table of keys, not {first['input']!r}"
        else:
            problem = f"{first['msg'].lower()}, not {first['input']!r}"
        raise ValueError(f"{where}: {problem}" if where else problem) from None


def require_version(kind: str, found: Any, known: int) -> None:
    if checks.count(f"the format version of this {kind}", found) != known:
        raise ValueError(
            f"this {kind} has format version {found!r}, and this strat-env reads version {known}: upgrade strat-env"
        )
