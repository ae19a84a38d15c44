"""Word of long work: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

LINE_SECONDS = 15


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(
    title: str, total: int | None, quiet: bool = False, work: Callable[[int], float] = float
) -> Iterator[Callable[..., None]]:
    """Yield `report(done, note="")`. Where items differ, `work(n)` is what the first n cost."""
    if sys.stderr.isatty() and not quiet:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        text = TextColumn("{task.description}", markup=False)
        columns = (BarColumn(), TimeRemainingColumn(), text)
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=total and work(total))
            yield lambda done, note="": bar.update(
                task, completed=work(done), description=f"{title} {done}/{total or '?'} {note}"
            )
        return
    last = time.monotonic()
    first: tuple[float, int] | None = None

    def report(done: int, note: str = "") -> None:
        nonlocal last, first
        now = time.monotonic()
        began, skipped = first = first or (now, done)  # resumed work doesn't begin at 0
        if not quiet and now - last >= LINE_SECONDS:
            last, left = now, ""
            if total and skipped < done < total:
                seconds = round(
                    (work(total) - work(done)) * (now - began) / (work(done) - work(skipped))
                )
                left = f" ({timedelta(seconds=seconds)} left)"
            say(f"{title}: {done}/{total or '?'} {note}".rstrip() + left)

    yield report
