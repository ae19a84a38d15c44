"""One rank's share of a batch, and averages over all of it that gradients pass through."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

SumOverRanks = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Team:
    """The ranks that share each batch. The default is one, alone."""

    rank: int = 0
    ranks: int = 1
    sum: SumOverRanks = lambda x: x


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, sum_over_ranks: SumOverRanks) -> Tensor:
        ctx.sum_over_ranks = sum_over_ranks
        return sum_over_ranks(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.sum_over_ranks(grad.contiguous()), None


def mean_over_ranks(own_mean: Tensor, share: float, team: Team) -> Tensor:
    return _Sum.apply(share * own_mean, team.sum)


class _GlobalBatchNorm(nn.BatchNorm2d):
    """Batch norm over all ranks. Unlike torch's, it runs on CPUs and weighs a spare rank at 0."""

    def __init__(self, width: int, batch: int, overall: Callable[[Tensor], Tensor]) -> None:
        super().__init__(width)
        self.batch, self.overall = batch, overall

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        own_variance, own_mean = torch.var_mean(x.float(), (0, 2, 3), correction=0)
        own = torch.stack([own_mean.double(), own_variance + own_mean.double() ** 2])
        mean, square = self.overall(own)
        mean, variance = mean.float(), (square - mean**2).float()
        count = self.batch * x.shape[2:].numel()
        buffers = dict(self.named_buffers())
        buffers["running_mean"].lerp_(mean.detach(), 0.1)
        buffers["running_var"].lerp_(variance.detach() * count / (count - 1), 0.1)
        buffers["num_batches_tracked"].add_(1)
        scale = self.weight * (variance + self.eps).rsqrt()
        return ((x - mean[:, None, None]) * scale[:, None, None] + self.bias[:, None, None]).to(
            x.dtype
        )


def synchronize_batch_norm(
    network: nn.Module, batch: int, overall: Callable[[Tensor], Tensor]
) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.BatchNorm2d):
            shared = _GlobalBatchNorm(layer.num_features, batch, overall)
            shared.load_state_dict(layer.state_dict())
            network.set_submodule(name, shared.to(layer.weight.device))
