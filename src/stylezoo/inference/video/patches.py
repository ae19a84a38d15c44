"""A few rectangles that cover the parts of a frame that need paint."""

import numpy as np

from stylezoo.inference.video.fields import Array, Box

CELL = 32  # pixels; a patch is whole cells, and the network sees one more all round


def _bounds(cells: Array, box: Box) -> Box:
    found = (np.flatnonzero(cells[box].any(axis)) for axis in (1, 0))
    rows, columns = (
        slice(span.start + int(at[0]), span.start + int(at[-1]) + 1)
        for span, at in zip(box, found, strict=True)
    )
    return rows, columns


def cost(boxes: list[Box]) -> int:
    """In cells: the boxes with their surroundings, and what it takes to start the network."""
    return sum(
        (rows.stop - rows.start + 2) * (columns.stop - columns.start + 2) + 16
        for rows, columns in boxes
    )


def _divided(cells: Array, box: Box) -> list[Box]:
    """Cut a box in two where that saves most, and each half again, while anything is saved."""
    rows, columns = box
    cuts = [
        [(slice(rows.start, at), columns), (slice(at, rows.stop), columns)]
        for at in range(rows.start + 1, rows.stop)
    ] + [
        [(rows, slice(columns.start, at)), (rows, slice(at, columns.stop))]
        for at in range(columns.start + 1, columns.stop)
    ]
    best = min([[box], *([_bounds(cells, half) for half in cut] for cut in cuts)], key=cost)
    return best if len(best) == 1 else [part for half in best for part in _divided(cells, half)]


def cover(cells: Array) -> list[Box]:
    """Boxes, in cells, that hold every true cell once."""
    if not cells.any():
        return []
    return _divided(cells, _bounds(cells, (slice(0, len(cells)), slice(0, cells.shape[1]))))


def in_pixels(box: Box, border: int = 0) -> Box:
    rows, columns = (
        slice(max(0, span.start - border) * CELL, (span.stop + border) * CELL) for span in box
    )
    return rows, columns
