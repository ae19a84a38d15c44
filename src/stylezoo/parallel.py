"""Work in threads, in order and in bounded memory. The codecs release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

JOBS_VARIABLE = "STYLEZOO_JOBS"  # how many models train side by side on these cores


def cores() -> int:
    """The cores that this process may use, which under Slurm is not all of them."""
    return os.process_cpu_count() or 1


def own_cores() -> int:
    """This process's fair share, among the models and the ranks that train on this machine."""
    jobs, ranks = (int(os.environ.get(name, 1)) for name in (JOBS_VARIABLE, "LOCAL_WORLD_SIZE"))
    return max(1, cores() // (jobs * ranks))


def imap[A, B](
    work: Callable[[A], B], items: Iterable[A], workers: int, ahead: int
) -> Generator[B]:
    """`map`, at most `ahead` items ahead. Unlike `Executor.map`, it finishes what it was given."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[B]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
