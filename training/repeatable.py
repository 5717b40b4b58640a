"""Keeps results independent of the machine's cores, of other threads and of the global random generators."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

# The threads of a Dask worker share the global generators, the filters of warnings and our unpickled environments.
ONE_AT_A_TIME = threading.RLock()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def repeatable() -> Iterator[None]:
    """Runs the block alone and on one thread, since sums depend on the number, then restores the global generators."""
    with ONE_AT_A_TIME, ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        stack.enter_context(_thread_pools().limit(limits=1))
        torch = sys.modules.get("torch")
        if torch:
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield


def seed_global_generators(seed: int) -> None:
    """Seeds those that users' policies may draw from. A policy can read this seed, so it must give nothing away."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch = sys.modules.get("torch")
    if torch:
        torch.default_generator.manual_seed(seed % 2**64)
