"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

Advance = Callable[[int], None]


@contextmanager
def progress_bar(description: str, total: int, shown: bool) -> Iterator[Advance]:
    """Shows a bar, and yields a function that takes the amount of work just done."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    if not (shown and total):
        yield lambda amount: None
        return
    progress = Progress(*columns, console=Console(stderr=True), redirect_stdout=False)
    task = progress.add_task(escape(description), total=total)
    try:
        progress.start()
        yield lambda amount: progress.advance(task, amount)
    except BaseException:
        progress.live.transient = True  # what stopped the work is all that is left to read
        progress.live.stop()
        raise
    progress.stop()
