"""Ctrl-C in the `strat-env` command gives one line and status 130. A program that imports us is left alone.

Once the command runs, that is an `except KeyboardInterrupt`. This module covers the imports before it, which take a
second or two. So the package imports it first, and it needs the standard library alone.
"""

import os
import signal
import sys
from pathlib import Path
from typing import Any

STATUS = 130
MESSAGE = "Interrupted. Finished work is kept, and the same command goes on from there."


def _exit_at_once(*details: Any) -> None:
    os.write(2, f"{MESSAGE}\n".encode())
    os._exit(STATUS)


def end_of_imports() -> None:
    """Makes Ctrl-C a KeyboardInterrupt again, since from now on there may be files and workers to tidy."""
    if signal.getsignal(signal.SIGINT) is _exit_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_the_command() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # `python -m` is still importing the package
        return sys.orig_argv[-len(sys.argv) :][0].removeprefix("-m") == "strat_env"
    return Path(program).name in ("strat-env", "strat-env.exe")


# A background job starts with Ctrl-C ignored, and stays so.
if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _exit_at_once)
