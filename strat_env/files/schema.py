"""Checks plain data against a pydantic model, with messages that name the key."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from strat_env import checks

# pydantic's kinds of value, in the words of someone who writes a TOML file.
_KINDS = {
    "model": "a table of keys",
    "dict": "a table of keys",
    "string": "text",
    "path": "the name of a file",
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "tuple": "a list",
}


class TomlSection(BaseModel):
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
        faults = [(_keys_to(fault, data), fault) for fault in error.errors()]
    # A value that fits no member of a union has a fault for each. The deepest ones say most.
    keys = max((keys for keys, _ in faults if keys[: len(faults[0][0])] == faults[0][0]), key=len)
    alike = [fault for others, fault in faults if others == keys]
    where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)[1:]
    raise ValueError(f"{where}: {_problem(alike)}" if where else _problem(alike))


def _keys_to(fault: Any, data: Any) -> list[Any]:
    """Returns the keys that lead to a fault, without the names that pydantic gives to the members of a union."""
    keys = []
    for key in fault["loc"]:
        if (isinstance(data, Mapping) and key in data) or (isinstance(data, list | tuple) and isinstance(key, int)):
            data = data[key]
            keys.append(key)
    return [*keys, fault["loc"][-1]] if fault["type"] == "missing" else keys


def _problem(faults: list[Any]) -> str:
    first = faults[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "missing":
        return "this is missing"
    if all(fault["type"].endswith(("_type", "_parsing")) for fault in faults):
        kinds = [fault["type"].rpartition("_")[0] for fault in faults]
        wanted = dict.fromkeys(_KINDS.get(kind, f"a {kind}") for kind in kinds)
        return f"this must be {' or '.join(wanted)}, not {first['input']!r}"
    return f"{first['msg'].lower()}, not {first['input']!r}"


def require_version(kind: str, found: Any, known: int) -> None:
    if checks.count(f"the format version of this {kind}", found) != known:
        raise ValueError(
            f"this {kind} has format version {found!r}, and this strat-env reads version {known}: upgrade strat-env"
        )
