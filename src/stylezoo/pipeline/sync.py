"""Bringing what is derived from the records up to date: the gallery, and MLflow."""

from pathlib import Path

from stylezoo.config.workspace import Workspace
from stylezoo.training.run import Run
from stylezoo.training.tracking import Store
from stylezoo.zoo.index import INDEX
from stylezoo.zoo.pages import grid_cells, write_gallery
from stylezoo.zoo.registry import mirror_zoo
from stylezoo.zoo.writing import locked


def refresh_gallery(folder: Path) -> None:
    with locked(folder) as index:
        cells = {folder / path: style for path, style in grid_cells(index).items()}
        if missing := {path: style for path, style in cells.items() if not path.exists()}:
            from stylezoo.evaluation.previews import draw_cells

            draw_cells(folder, missing)
        write_gallery(folder, index)
        for stale in set(folder.glob("_grid/*.jpg")) - set(cells):
            stale.unlink()


def sync(
    workspace: Workspace, store: Store, runs: list[Run], names: list[str] | None = None
) -> None:
    """Replay these runs into MLflow, and mirror these models of the zoo, or all of them."""
    for run in runs:
        store.replay(run)
    if (workspace.zoo / INDEX).exists():
        with store.lock:
            mirror_zoo(workspace.zoo, store.client, store.run_for, names)
