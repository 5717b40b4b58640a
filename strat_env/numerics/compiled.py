"""How hot loops are compiled by numba. The machine code on disk is only a cache, and nothing depends on having it.

A `compiled` function is compiled as a part of whichever compiled function calls it, and is plain Python otherwise.
`directly` or `dispatched` on top of it makes an entry point, which runs machine code when Python calls it.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# What numba raises when it has nowhere to keep a cache, cannot write it, or finds it damaged.
_CACHE_ERRORS = (RuntimeError, OSError, EOFError, pickle.UnpicklingError)


def compiled(function: Function) -> Function:
    """Marks a loop over arrays that the caller owns. It cannot allocate, and so it counts no references to them."""
    return _register(function, _nrt=False, fastmath=False)


def compiled_sum(function: Function) -> Function:
    """Marks a loop as `compiled` does, with leave to add in any order, and so several numbers at once."""
    return _register(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"})


def compiled_allocating(function: Function) -> Function:
    """Marks code that makes arrays of its own."""
    return _register(function, _nrt=True, fastmath=False)


def directly(function: Function) -> Function:
    """Makes an entry point that Python calls at every step, always with the same types.

    numba takes several microseconds to find out the types of a named tuple. This looks at the first call's only,
    so every later array must have the dtype and layout of the first: pass buffers of your own, never a user's.
    """
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = _machine_code(function, tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return _standing_for(function, call)


def dispatched(function: Function) -> Function:
    """Makes an entry point that looks at its arguments' types in every call, and so takes any arrays."""
    entries: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def call(*arguments: Any) -> Any:
        types = tuple(map(numba.typeof, arguments))
        if types not in entries:
            entries[types] = _machine_code(function, types)
        return entries[types](*arguments)

    return _standing_for(function, call)


def _register(function: Any, **options: Any) -> Any:
    function.jit_options = {"error_model": "numpy", "no_cfunc_wrapper": True, **options}
    return _standing_for(function, function)


def _standing_for(function: Any, stand_in: Any) -> Any:
    """Lets compiled code call `function` under the name of `stand_in`."""
    overload(stand_in, jit_options=function.jit_options, strict=False)(lambda *arguments: function)
    stand_in.source_function, stand_in.__doc__ = function, function.__doc__
    return stand_in


def _machine_code(function: Any, types: tuple[Any, ...]) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(function)
    # numba names a cache file after the function, and watches only the function's own source file. So the name
    # gets a digest of all that goes into the machine code, and other code can never be found under it.
    ingredients = repr([numba.__version__, types]).encode() + b"".join(_ingredients(function, set()))
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ = f"{function.__name__}_{hashlib.sha256(ingredients).hexdigest()[:16]}"
    with suppress(*_CACHE_ERRORS):
        dispatcher: Any = numba.njit(cache=True, **function.jit_options)(named)
        with suppress(*_CACHE_ERRORS):
            return cast(Callable[..., Any], dispatcher.compile(types))
        if not dispatcher.signatures:
            dispatcher.recompile()  # this empties the damaged cache
        return cast(Callable[..., Any], dispatcher.compile(types))
    uncached: Any = numba.njit(**function.jit_options)(named)
    return cast(Callable[..., Any], uncached.compile(types))


def _ingredients(function: Any, seen: set[Any]) -> Iterator[bytes]:
    """Yields a function's source, and the functions and the values of the globals that numba freezes into it."""
    seen.add(function)
    yield f"{inspect.getsource(function)} {bool(function.jit_options['fastmath'])}".encode()
    names = function.__code__.co_names
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in values if isinstance(value, ModuleType)]
    values += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    for value in values:
        called = getattr(value, "source_function", None) if isinstance(value, FunctionType) else None
        if called is not None and called not in seen:
            yield from _ingredients(called, seen)
        elif isinstance(value, int | float | tuple | slice | np.ndarray | np.generic | np.dtype):
            yield pickle.dumps(value)
        elif isinstance(value, type):
            yield repr(getattr(value, "_fields", None)).encode()
