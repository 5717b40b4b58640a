"""Names for responses, costs and shares, by which scenario files refer to Python code.

A registered class is built from the file's other keys. A registered function receives them as keywords.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

from strat_env import checks
from strat_env.model.costs import PowerCost

Class = TypeVar("Class", bound=type)
Registered = TypeVar("Registered", bound=Callable[..., Any])


@dataclass(frozen=True)
class _WithKeywords:
    function: Callable[..., Any]
    keywords: dict[str, Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments, **self.keywords)

    def __hash__(self) -> int:
        return hash(self.function)


class Registry:
    def __init__(self, kind: str, arguments: int, built_in: Mapping[str, type]) -> None:
        self._kind, self._arguments = kind, arguments
        self.built_in = dict(built_in)
        self.entries: dict[str, Callable[..., Any]] = dict(built_in)

    def add_built_in(self, name: str) -> Callable[[Class], Class]:
        def register(entry: Class) -> Class:
            self.entries[name] = self.built_in[name] = entry
            return entry

        return register

    def built_in_name(self, value: object) -> str | None:
        return next((name for name, entry in self.built_in.items() if type(value) is entry), None)

    def add(self, name: str) -> Callable[[Registered], Registered]:
        if not isinstance(name, str):
            raise ValueError(f'give the {self._kind} a name, as in @register_{self._kind}("mine")')
        if name in self.built_in:
            raise ValueError(f"the {self._kind} {name!r} is built in: choose another name")

        def register(entry: Registered) -> Registered:
            self.entries[name] = entry
            return entry

        return register

    def build(self, name: str, keywords: Mapping[str, Any]) -> Any:
        if name not in self.entries:
            error = checks.unknown(f"{self._kind} type", name, self.entries)
            raise ValueError(f"{error} A type of your own must be registered first (--plugin MODULE).")
        entry = self.entries[name]
        parameters = list(inspect.signature(entry).parameters.values())
        if not isinstance(entry, type):
            parameters = parameters[self._arguments :]
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters):
            named = [parameter.name for parameter in parameters]
            for key in keywords.keys() - named:
                others = ["type", "share"] if self._kind == "response" else ["type"]
                raise checks.unknown(f"key of the {self._kind} {name!r}:", key, named + others)
        for parameter in parameters:
            takes_many = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
            if parameter.default is parameter.empty and not takes_many and parameter.name not in keywords:
                raise ValueError(f"the {self._kind} {name!r} needs the key {parameter.name!r}")
        if isinstance(entry, type):
            return entry(**keywords)
        return _WithKeywords(entry, dict(keywords)) if keywords else entry

    def describe(self, value: Any) -> dict[str, Any]:
        """Returns the plain data from which `build` makes this value."""
        for name, entry in self.entries.items():
            if value is entry:
                return {"type": name}
            if isinstance(value, _WithKeywords) and value.function is entry:
                return {"type": name, **value.keywords}
            if type(value) is entry:
                names = (
                    [field.name for field in fields(value) if field.init]
                    if is_dataclass(value)
                    else list(inspect.signature(entry).parameters)
                )
                if all(hasattr(value, key) for key in names):
                    return {"type": name} | {key: getattr(value, key) for key in names}
        raise ValueError(f"the {self._kind} {value!r} is not plain data: register it under a name")


RESPONSES = Registry("response", 4, {})
COSTS = Registry("cost", 2, {"power": PowerCost})
SHARES = Registry("share", 2, {})


def register_response(name: str) -> Callable[[Registered], Registered]:
    """Decorates a function (features, threshold, rng, context) -> reports, or a class of such callables."""
    return RESPONSES.add(name)


def register_cost(name: str) -> Callable[[Registered], Registered]:
    """Decorates a function (features, reports) -> costs, or a class of such callables."""
    return COSTS.add(name)


def register_share(name: str) -> Callable[[Registered], Registered]:
    """Decorates a function (features, labels) -> shares, or a class of such callables."""
    return SHARES.add(name)
