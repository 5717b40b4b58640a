"""Runs calls in this process, in worker processes, or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from itertools import islice
from multiprocessing import resource_tracker
from typing import Any

import joblib
import psutil
from joblib.parallel import get_active_backend

from strat_env.training.extras import from_extra

Call = Callable[[], Any]
_PARENT_POLL_SECONDS = 0.25


@contextmanager
def using_dask(address: str | None) -> Iterator[None]:
    """Sends the block's work to the Dask scheduler at this address, if there is one."""
    if address is None:
        yield
        return
    client_class = from_extra("distributed:Client", "dask", "--dask")
    with client_class(address, timeout=10), joblib.parallel_config(backend="dask"):
        yield


def _dask_client() -> Any:
    return getattr(get_active_backend()[0], "client", None)


def runs_here(calls: int, jobs: int | None) -> bool:
    """Tells whether this many calls are made in this very process."""
    return _dask_client() is None and (calls == 1 or joblib.effective_n_jobs(jobs) == 1)


def as_finished(calls: Sequence[Call], jobs: int | None) -> Generator[Any, None, None]:
    """Yields the result of each call, in any order. Closing the generator stops the work."""
    if not calls or runs_here(len(calls), jobs):
        yield from (call() for call in calls)
    elif _dask_client() is None:
        yield from _in_processes(calls, jobs)
    else:
        yield from _on_cluster(calls, _dask_client())


def _in_processes(calls: Sequence[Call], jobs: int | None) -> Iterator[Any]:
    with joblib.Parallel(
        n_jobs=jobs,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with_parent,
        initargs=(os.getpid(),),
    ) as parallel:
        with _ctrl_c_held_back():
            results = parallel(joblib.delayed(call)() for call in calls)
        yield from results


def _end_with_parent(parent_id: int) -> None:
    """Starts, in a worker, a thread that ends it when the command is gone. A command that is killed cannot."""

    def watch() -> None:
        while parent_id in [ancestor.pid for ancestor in psutil.Process().parents()]:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Keeps Ctrl-C from the workers that start in this block. This process hears it, and stops them."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    resource_tracker.ensure_running()  # it would let Ctrl-C through again if it started in the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _on_cluster(calls: Sequence[Call], client: Any) -> Iterator[Any]:
    """Goes to Dask directly, since joblib would keep for itself the work of a cluster that has one thread."""
    if not client.nthreads():
        warnings.warn("the Dask cluster has no workers yet, so the run waits for one", stacklevel=2)
    executor, waiting = client.get_executor(pure=False), iter(calls)
    running: set[Future[Any]] = set()
    try:
        while True:
            # Each call carries its tables, so only a few wait at the scheduler.
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            running |= {executor.submit(call) for call in islice(waiting, max(room, 0))}
            if not running:
                return
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in finished)
    finally:
        executor.shutdown(wait=False)
