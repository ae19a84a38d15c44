"""Word of long work: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LINE_SECONDS = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int | None, quiet: bool = False) -> Iterator[Callable[..., None]]:
    """Yield `report(done, note="")`."""
    if sys.stderr.isatty() and not quiet:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        text = TextColumn("{task.description}", markup=False)
        columns = (BarColumn(), TimeRemainingColumn(), text)
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda done, note="": bar.update(
                task, completed=done, description=f"{title} {done}/{total or '?'} {note}"
            )
        return
    last = time.monotonic()

    def report(done: int, note: str = "") -> None:
        nonlocal last
        if not quiet and time.monotonic() - last >= LINE_SECONDS:
            last = time.monotonic()
            say(f"{title}: {done}/{total or '?'} {note}".rstrip())

    yield report
