"""Updating MLflow beside other work, which its failures never reach."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stylezoo.config.workspace import Workspace
from stylezoo.errors import reason
from stylezoo.progress import say
from stylezoo.tracking.store import Store, is_local, tracking_uri

MIRROR_SECONDS = 10
SERVER_PATIENCE_SECONDS = 15


def may_track(workspace: Workspace) -> bool:
    """Slurm jobs leave a SQLite store alone: its locks don't hold between nodes."""
    shared_file = "SLURM_JOB_ID" in os.environ and is_local(tracking_uri(workspace.home))
    return workspace.params.launch.tracking and not shared_file


@contextmanager
def in_background(workspace: Workspace, work: Callable[[Store], None]) -> Iterator[None]:
    """Repeat `work` during the block and once after it, waiting only briefly for a server."""
    if not may_track(workspace):
        yield
        return
    over, failure = threading.Event(), ["it did not answer in time"]

    def repeat() -> None:
        store, last = None, False
        while not last:
            last = over.is_set()
            try:
                store = store or Store(workspace.home)
                work(store)
                if last:
                    failure.clear()
            except Exception as error:  # whatever MLflow, its database or the network raises
                failure[:] = [reason(error)[:160]]
            over.wait(MIRROR_SECONDS)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join(None if is_local(tracking_uri(workspace.home)) else SERVER_PATIENCE_SECONDS)
        if failure:
            say(f"MLflow is behind ({failure[0]}); nothing is lost: run `stylezoo sync` later")
