"""A few rectangles that cover the parts of a frame that need paint."""

import numpy as np

from stylezoo.inference.video.fields import Array, Box

CELL = 32  # pixels; a patch is whole cells
START_UP = 16  # cells that could be painted in the time that it takes to start the network
Cells = tuple[int, int, int, int]  # top, bottom, left, right


def _bounds(cells: Array, top: int, bottom: int, left: int, right: int) -> Cells:
    rows, columns = cells[top:bottom, left:right].nonzero()
    return top + rows[0], top + rows[-1] + 1, left + columns.min(), left + columns.max() + 1


def cover(needed: Array, context: int) -> list[tuple[Box, Box]] | None:
    """Patches that hold each needed pixel once, each with its window of `context` more cells.

    It is None if painting the whole frame would take hardly longer.
    """
    starts = [np.arange(0, side, CELL) for side in needed.shape]
    cells = np.logical_or.reduceat(np.logical_or.reduceat(needed, starts[1], 1), starts[0])
    height, width = cells.shape

    def grown(box: Cells, by: int) -> Cells:
        top, bottom, left, right = box
        return max(0, top - by), min(bottom + by, height), max(0, left - by), min(right + by, width)

    def cost(boxes: list[Cells]) -> int:
        windows = (grown(box, context) for box in boxes)
        return sum(
            (bottom - top) * (right - left) + START_UP for top, bottom, left, right in windows
        )

    def divided(box: Cells) -> list[Cells]:
        """Cut a box in two where that saves most, and each half again, while anything is saved."""
        top, bottom, left, right = box
        cuts = [
            ((top, at, left, right), (at, bottom, left, right)) for at in range(top + 1, bottom)
        ]
        cuts += [
            ((top, bottom, left, at), (top, bottom, at, right)) for at in range(left + 1, right)
        ]
        best = min([[box], *([_bounds(cells, *half) for half in cut] for cut in cuts)], key=cost)
        return best if len(best) == 1 else [part for half in best for part in divided(half)]

    def in_pixels(box: Cells) -> Box:
        return slice(box[0] * CELL, box[1] * CELL), slice(box[2] * CELL, box[3] * CELL)

    boxes = divided(_bounds(cells, 0, height, 0, width)) if cells.any() else []
    if cost(boxes) > 0.8 * cells.size:
        return None
    return [(in_pixels(box), in_pixels(grown(box, context))) for box in boxes]
