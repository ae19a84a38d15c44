"""The papers' equations that several terms share."""

from typing import Any

import torch
from torch import Tensor


class _Gram(torch.autograd.Function):
    """One matrix product each way, in the features' layout. Autograd takes two, and a copy."""

    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        pixels = features.permute(0, 2, 3, 1).flatten(1, 2)
        ctx.save_for_backward(pixels)
        ctx.size = features.shape[2:]
        return (pixels.mT @ pixels).float()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (pixels,) = ctx.saved_tensors
        product = pixels @ (grad + grad.mT).to(pixels.dtype)
        return product.unflatten(1, ctx.size).permute(0, 3, 1, 2)


def gram(features: Tensor) -> Tensor:
    """Cheng, Eq. 5: inner products of feature maps, divided by C·H·W."""
    return _Gram.apply(features) / features.shape[1:].numel()


def distance(a: Tensor, b: Tensor) -> Tensor:
    """Mean squared difference: Cheng's Eq. 3 on features, Eq. 4 on Grams, Eq. 6 on structure."""
    return (a - b).float().square().mean()
