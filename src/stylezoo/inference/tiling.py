"""Running a function over a large picture in tiles, with the result that it gives untiled.

Tiles overlap by the function's reach. Each whole-picture average that it asks for, through
`spatial_mean`, costs one more pass over the tiles, which stops at that average.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from stylezoo.images.statistics import Statistic, spatial_mean, tiler
from stylezoo.images.tensors import to_dtype, to_float


@dataclass(frozen=True)
class Tile:
    window: tuple[slice, slice]  # the rows and columns that the function sees
    core: tuple[slice, slice]  # the ones that are kept

    def read(self, images: Tensor, device: torch.device) -> Tensor:
        """The window of float or uint8 images, as float32 on the device."""
        window = images[(..., *self.window)]
        if window.dtype == torch.float64:  # which Apple's GPUs lack
            window = window.float()
        return to_float(window.to(device)).contiguous(memory_format=torch.channels_last)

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


WHOLE = Tile((slice(0, None),) * 2, (slice(0, None),) * 2)
Work = Callable[[Tensor, Tile], Tensor]  # a window of some images and its tile, to the result there


class _UnknownAverageError(Exception):
    """Ends a tile's run at the first average that is not known yet, with the tile's part of it."""

    def __init__(self, mean: Tensor, pixels: int) -> None:
        self.total, self.pixels = mean * pixels, pixels


def _run(work: Work, images: Tensor, tile: Tile, known: list[Tensor]) -> Tensor:
    averages = iter(known)

    def average(statistic: Statistic, x: Tensor) -> Tensor:
        if (value := next(averages, None)) is not None:
            return value
        core = tile.inner(x)
        raise _UnknownAverageError(statistic(core), core.shape[2:].numel())

    token = tiler.set(average)
    try:
        return tile.inner(work(images, tile))
    finally:
        tiler.reset(token)


def _run_tiles(work: Work, images: Tensor, tiles: list[Tile]) -> Tensor:
    if len(tiles) == 1:
        return to_dtype(work(images, tiles[0]), images.dtype).to(images.device)
    out = torch.empty_like(images, memory_format=torch.channels_last)
    known: list[Tensor] = []
    while True:
        totals, pixels = [], 0
        for tile in tiles:
            try:
                out[(..., *tile.core)] = to_dtype(_run(work, images, tile, known), out.dtype)
            except _UnknownAverageError as part:
                totals.append(part.total)
                pixels += part.pixels
        if not totals:
            return out
        # Whoever asked for this picture may have a say in its averages, as video does.
        known.append(spatial_mean(torch.clone, torch.stack(totals).sum(0) / pixels))


@dataclass(frozen=True)
class Tiling:
    device: torch.device
    side: int
    reach: int
    multiple: int = 1  # tiles start where the network's strides do
    largest_untiled: int = 0

    def _spans(self, length: int, side: int) -> Iterator[tuple[slice, slice]]:
        margin = math.ceil(self.reach / self.multiple) * self.multiple
        step = math.ceil(length / math.ceil(length / side) / self.multiple) * self.multiple
        for start in range(0, length, step):
            stop = min(start + step, length)
            yield slice(max(0, start - margin), min(stop + margin, length)), slice(start, stop)

    def map(self, work: Work, images: Tensor) -> Tensor:
        """`work` over a batch, a few small images or one tile at a time, in the batch's dtype."""
        height, width = images.shape[2:]
        whole = height * width <= max(self.largest_untiled, self.side**2)
        side = max(height, width) if whole else self.side
        tiles = [
            Tile((window_rows, window_columns), (rows, columns))
            for window_rows, rows in self._spans(height, side)
            for window_columns, columns in self._spans(width, side)
        ]
        count = max(1, self.side**2 // (height * width))

        def on_window(some: Tensor, tile: Tile) -> Tensor:
            return work(tile.read(some, self.device), tile)

        results = [_run_tiles(on_window, some, tiles) for some in images.split(count)]
        return results[0] if len(results) == 1 else torch.cat(results)
