"""Averages over a whole picture, which must hold even when it is processed in tiles.

Any code that averages over the picture does so through `spatial_mean`. That is the only thing
the tiler needs to know about a network.
"""

from collections.abc import Callable
from contextvars import ContextVar

from torch import Tensor

Statistic = Callable[[Tensor], Tensor]

tiler: ContextVar[Callable[[Statistic, Tensor], Tensor] | None] = ContextVar("tiler", default=None)


def spatial_mean(statistic: Statistic, x: Tensor) -> Tensor:
    """`statistic(x)`, a mean over the pixels of `x`; under the tiler, over all tiles' pixels."""
    across_tiles = tiler.get()
    return statistic(x) if across_tiles is None else across_tiles(statistic, x)
