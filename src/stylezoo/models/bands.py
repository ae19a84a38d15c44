"""Running layers on a CPU some rows at a time, with the same result.

A large tensor comes fresh from the kernel, and touching it costs as much as the layer that fills
it. A band's tensors reuse the memory of the band before.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

BAND_BYTES = 2**23
ROWS_PER_REACH = 8  # or too many rows would be computed twice


def in_bands(
    work: Callable[..., Tensor],
    x: Tensor,
    *others: Tensor,
    reach: int = 0,
    step: int = 1,
    overwrite: bool = False,
) -> Tensor:
    """`work(x, *others)`, where all tensors cover the same picture, at any resolutions.

    reach: how many rows of `x` the work sees beyond a row of its result.
    step: so many rows of `x` are a whole number of rows in every tensor. It divides `reach`.
    overwrite: the result is like `x`, and may take its place.
    """
    if torch.is_grad_enabled() or torch.compiler.is_exporting() or not x.is_cpu:
        return work(x, *others)
    height = x.shape[2]
    count = min(x.nbytes // BAND_BYTES, height // max(step, ROWS_PER_REACH * reach))
    if count < 2:
        return work(x, *others)
    rows = step * math.ceil(height / count / step)

    def cut(tensor: Tensor, start: int, stop: int, length: int = height) -> Tensor:
        return tensor[:, :, start * tensor.shape[2] // length : stop * tensor.shape[2] // length]

    def band(start: int) -> Tensor:
        top, bottom = max(0, start - reach), min(height, start + rows + reach)
        result = work(*(cut(each, top, bottom) for each in (x, *others)))
        return cut(result, start - top, start - top + rows, bottom - top)

    ready = band(0)
    shape = (*ready.shape[:2], ready.shape[2] * height // rows, ready.shape[3])
    layout = torch.channels_last
    out = x if overwrite else torch.empty(shape, dtype=ready.dtype, memory_format=layout)
    for start in range(rows, height, rows):
        # A band is written only after the next has read the rows that they share.
        before, ready = ready, band(start)
        cut(out, start - rows, start).copy_(before)
    cut(out, start, height).copy_(ready)
    return out
