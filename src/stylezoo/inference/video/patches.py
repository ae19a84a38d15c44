"""A few rectangles that cover the parts of a frame that need paint."""

import cv2
import numpy as np

from stylezoo.inference.video.fields import Array, Box

CELL = 16  # pixels; a patch is whole cells
START_UP = 40  # cells that could be painted in the time that it takes to start the network
MOST = 200  # separate parts; more would leave little to save
# A moving camera uncovers the frame's edges, which would join everything into one part.
_ZONES = np.s_[:2, :], np.s_[-2:, :], np.s_[:, :2], np.s_[:, -2:], np.s_[:, :]


def _parts(cells: Array) -> Array:
    """The connected parts' bounds, as rows of top, left, bottom and right."""
    parts = []
    for zone in _ZONES:
        alone = np.zeros(cells.shape, np.uint8)
        alone[zone], cells[zone] = cells[zone], False
        left, top, width, height, _ = cv2.connectedComponentsWithStats(alone)[2][1:].T
        parts.append(np.stack([top, left, top + height, left + width], 1))
    return np.concatenate(parts)


def _in_pixels(bounds: Array) -> Box:
    top, left, bottom, right = (CELL * bounds).tolist()
    return slice(top, bottom), slice(left, right)


def cover(needed: Array, context: int) -> list[tuple[Box, Box]] | None:
    """Patches that hold every needed pixel, each with its window of `context` pixels more.

    It is None if painting the whole frame would take hardly longer.
    """
    rows, columns = (np.arange(0, side, CELL) for side in needed.shape)
    cells = np.logical_or.reduceat(np.logical_or.reduceat(needed, columns, 1), rows)

    def window(bounds: Array) -> Array:
        return (bounds + context // CELL * np.array([-1, -1, 1, 1])).clip(0, 2 * cells.shape)

    def cost(bounds: Array) -> Array:
        return np.subtract(*np.split(window(bounds), 2, -1)).prod(-1) + START_UP

    if len(parts := _parts(cells)) > MOST:
        return None
    while len(parts) > 1:  # join the two that save most by it
        starts, ends = parts[:, :2], parts[:, 2:]
        joined = np.dstack([np.minimum(starts, starts[:, None]), np.maximum(ends, ends[:, None])])
        saved = np.triu(cost(parts) + cost(parts)[:, None] - cost(joined), 1)
        if saved.max() <= 0:
            break
        pair = np.unravel_index(saved.argmax(), saved.shape)
        parts = np.vstack([np.delete(parts, pair, 0), joined[pair]])
    if cost(parts).sum() > 0.85 * cells.size:
        return None
    return [(_in_pixels(each), _in_pixels(window(each))) for each in parts]
