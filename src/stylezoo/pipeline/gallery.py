"""Keeping a zoo's gallery true to its index."""

import re
from pathlib import Path

from stylezoo.zoo.pages import grid_cells, write_gallery
from stylezoo.zoo.writing import locked

_CELL = re.compile(r"photo|[0-9a-f]{12}(-[0-9a-f]{12})?")


def refresh_gallery(folder: Path) -> None:
    with locked(folder) as index:
        cells = {folder / path: style for path, style in grid_cells(index).items()}
        if missing := {path: style for path, style in cells.items() if not path.exists()}:
            from stylezoo.evaluation.previews import draw_cells

            draw_cells(folder, missing)
        write_gallery(folder, index)
        for stale in set(folder.glob("_grid/*.jpg")) - set(cells):
            if _CELL.fullmatch(stale.stem):
                stale.unlink()
