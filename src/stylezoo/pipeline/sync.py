"""Bringing MLflow up to date with the records: the runs, and the zoo."""

from stylezoo.config.workspace import Workspace
from stylezoo.tracking.record import Run
from stylezoo.tracking.registry import Mirror
from stylezoo.tracking.replay import replay
from stylezoo.tracking.store import Store
from stylezoo.zoo.index import INDEX


def sync(
    workspace: Workspace, store: Store, runs: list[Run], names: list[str] | None = None
) -> None:
    """Replay these runs into MLflow, and mirror these models of the zoo, or all of them."""
    for run in runs:
        replay(store, run)
    if (workspace.zoo / INDEX).exists():
        with store.lock, Mirror(workspace.zoo, store) as mirror:
            mirror.update(names)
