"""A progress bar that only shows on a terminal, and only once there is something to wait for."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[[float], None] | None]:
    """Yields a function to call with how much is done, or None off a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, began = bar.add_task(label, total=total), time.monotonic()

    def report(done: float) -> None:
        bar.update(task, completed=done)
        if time.monotonic() - began > 0.5:
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
