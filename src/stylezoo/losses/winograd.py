"""Frozen 3×3 convolutions with a quarter of the multiplications: Lavin and Gray's F(4×4, 3×3).

cuDNN does this by itself, but torch's CPU kernels don't. It needs float32: in bfloat16 the
transforms would magnify the rounding.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _along_both_axes(rows: list[list[float]]) -> Tensor:
    return torch.kron(torch.tensor(rows), torch.tensor(rows))


_POINTS = (0.0, 1.0, -1.0, 2.0, -2.0)  # and infinity, which has the last row or column
_FROM_TILES = _along_both_axes(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_FROM_KERNELS = _along_both_axes(
    [[1 / d, x / d, x * x / d] for x, d in zip(_POINTS, (4, -6, -6, 24, 24), strict=True)]
    + [[0, 0, 1]]
)
_TO_TILES = _along_both_axes([[x**power for x in _POINTS] + [power == 3] for power in range(4)])


def _transformed(weight: Tensor) -> Tensor:
    """From out×in×3×3 to 36×in×out."""
    return torch.tensordot(_FROM_KERNELS, weight.permute(2, 3, 1, 0).flatten(0, 1), 1)


def _convolve(x: Tensor, kernels: Tensor) -> Tensor:
    count, channels, height, width = x.shape
    rows, columns = -(-height // 4), -(-width // 4)
    padding = (0, 0, 1, 4 * columns - width + 1, 1, 4 * rows - height + 1)
    tiles = F.pad(x.permute(0, 2, 3, 1), padding).unfold(1, 6, 4).unfold(2, 6, 4)
    spectra = _FROM_TILES @ tiles.permute(4, 5, 0, 1, 2, 3).reshape(36, -1)
    tiles = _TO_TILES @ (spectra.view(36, -1, channels) @ kernels).view(36, -1)
    y = tiles.view(4, 4, count, rows, columns, -1).permute(2, 3, 0, 4, 1, 5)
    return y.reshape(count, 4 * rows, 4 * columns, -1)[:, :height, :width].permute(0, 3, 1, 2)


class _Convolution(torch.autograd.Function):
    """Its gradient is another convolution, which is faster than undoing the tiling."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: Winograd) -> Tensor:
        ctx.layer = layer
        return _convolve(x, layer.kernels) + layer.bias

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _convolve(gradient, ctx.layer.mirrored), None


class Winograd(nn.Module):
    """Stands in for a `Conv2d` on the CPU that pads by one zero and no longer learns."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        assert conv.bias is not None
        weight, self.bias = conv.weight.detach(), conv.bias.detach()[:, None, None]
        self.kernels = _transformed(weight)
        self.mirrored = _transformed(weight.flip(2, 3).transpose(0, 1))

    def forward(self, x: Tensor) -> Tensor:
        return _Convolution.apply(x, self)
