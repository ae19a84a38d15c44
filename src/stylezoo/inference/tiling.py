"""Running a function over a large picture in tiles, with the result that it gives untiled.

Tiles overlap by the function's reach. Each whole-picture average that it asks for, through
`spatial_mean`, costs one more pass over the tiles, which stops at that average.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from torch import Tensor

from stylezoo.images.statistics import Statistic, tiler


@dataclass(frozen=True)
class Tile:
    window: tuple[slice, slice]  # the rows and columns that the function sees
    core: tuple[slice, slice]  # the ones that are kept

    def inner(self, x: Tensor) -> Tensor:
        """The core's part of `x`, which covers the window at some power-of-two stride."""
        longest = max(window.stop - window.start for window in self.window)
        stride = 2 ** round(math.log2(longest / max(x.shape[2:])))
        rows, columns = (
            slice(
                (core.start - window.start) // stride,
                None if core.stop == window.stop else (core.stop - window.start) // stride,
            )
            for window, core in zip(self.window, self.core, strict=True)
        )
        return x[:, :, rows, columns]


def _spans(length: int, side: int, margin: int, multiple: int) -> Iterator[tuple[slice, slice]]:
    count = math.ceil(length / side)
    step = math.ceil(length / count / multiple) * multiple
    for start in range(0, length, step):
        stop = min(start + step, length)
        yield slice(max(0, start - margin), min(stop + margin, length)), slice(start, stop)


def split(height: int, width: int, side: int, reach: int, multiple: int) -> list[Tile]:
    """Tiles of about `side`, which start where the networks' strides do."""
    margin = math.ceil(reach / multiple) * multiple
    return [
        Tile((window_rows, window_columns), (rows, columns))
        for window_rows, rows in _spans(height, side, margin, multiple)
        for window_columns, columns in _spans(width, side, margin, multiple)
    ]


class _UnknownAverageError(Exception):
    """Ends a tile's run at the first average that is not known yet, with the tile's part of it."""

    def __init__(self, mean: Tensor, pixels: int) -> None:
        self.total, self.pixels = mean.double() * pixels, pixels


def _run(work: Callable[[Tile], Tensor], tile: Tile, known: list[Tensor]) -> Tensor:
    averages = iter(known)

    def average(statistic: Statistic, x: Tensor) -> Tensor:
        if (value := next(averages, None)) is not None:
            return value
        core = tile.inner(x)
        raise _UnknownAverageError(statistic(core), core.shape[2:].numel())

    token = tiler.set(average)
    try:
        return tile.inner(work(tile))
    finally:
        tiler.reset(token)


def run_tiled(work: Callable[[Tile], Tensor], tiles: list[Tile], out: Tensor) -> None:
    """Fill `out` with each tile's core of `work(tile)`."""
    if len(tiles) == 1:
        out.copy_(work(tiles[0]))
        return
    known: list[Tensor] = []
    while True:
        totals, pixels = [], 0
        for tile in tiles:
            try:
                out[(..., *tile.core)] = _run(work, tile, known)
            except _UnknownAverageError as part:
                totals.append(part.total)
                pixels += part.pixels
        if not totals:
            return
        known.append((sum(totals[1:], totals[0]) / pixels).float())
