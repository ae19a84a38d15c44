"""Muon on hidden kernels and Adam on the rest, with all state on the device."""

from collections import defaultdict

import torch
from torch import Tensor, nn

MUON_RATE_FACTOR = 4  # Muon's 0.02 goes with Adam's 5e-3
MOMENTUM = 0.95
BETAS = (0.9, 0.99)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push each matrix's singular values towards 1 by Jordan et al.'s quintic iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        square = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT if tall else x


def rate_at(step: int, steps: int) -> float:
    """The share of the peak rate: a short warm-up, then a linear decay to zero."""
    warm_up = min(50, 1 + steps // 20)
    return min((step + 1) / warm_up, 1.0) * (1 - step / steps)


def _is_wide(parameter: Tensor) -> bool:
    """A kernel that reads features, and not an image or noise."""
    return parameter.ndim == 4 and parameter.shape[1] >= 8


class Optimizer:
    """torch's own Muon takes only matrices, one at a time; this takes kernels, batched by shape.

    `state` holds tensors only, and they are updated in place, so a CUDA graph can replay `step`
    and a checkpoint needs no pickle.

    A `centered` step leaves the sum of each wide filter's taps alone. After a ReLU all inputs are
    positive, so that sum acts as a bias with hundreds of times the rate, and kills units.
    """

    def __init__(
        self,
        network: nn.Module,
        muon: bool,
        dtype: torch.dtype,
        weight_decay: float = 0,
        betas: tuple[float, float] = BETAS,
        centered: bool = False,
    ) -> None:
        self.centered = centered
        self.dtype, self.weight_decay, self.betas = dtype, weight_decay, betas
        trained = {name: x for name, x in network.named_parameters() if x.requires_grad}
        self.parameters: list[Tensor] = list(trained.values())
        self.kernels: dict[str, list[Tensor]] = defaultdict(list)
        self.others: list[Tensor] = []
        for name, parameter in trained.items():
            hidden = _is_wide(parameter) and not name.startswith("out.")
            group = self.kernels[str(tuple(parameter.shape))] if muon and hidden else self.others
            group.append(parameter)
        flat = self.others[0].new_zeros(sum(parameter.numel() for parameter in self.others))
        self.state = {"step": flat.new_zeros(()), "mean": flat, "square": flat.clone()}
        for shape, group in self.kernels.items():
            self.state[shape] = flat.new_zeros(len(group), *group[0].flatten(1).shape)

    @torch.no_grad()
    def step(self, gradient: Tensor, rate: Tensor) -> None:
        """`gradient` is that of all `parameters`, flattened and joined."""
        grads = dict(zip(self.parameters, _pieces(gradient, self.parameters), strict=True))
        self._adam(torch.cat([grads[parameter].flatten() for parameter in self.others]), rate)
        for shape, group in self.kernels.items():
            grad = torch.stack([grads[parameter].flatten(1) for parameter in group])
            momentum = self.state[shape].lerp_(grad, 1 - MOMENTUM)
            update = orthogonalize(grad.lerp(momentum, MOMENTUM).to(self.dtype)).float()
            step_size = MUON_RATE_FACTOR * rate
            if self.weight_decay:
                torch._foreach_mul_(group, 1 - step_size * self.weight_decay)
            gain = max(1, grad.shape[1] / grad.shape[2]) ** 0.5
            self._subtract(group, (update * (step_size * gain)).flatten())

    def _adam(self, grad: Tensor, rate: Tensor) -> None:
        step = self.state["step"].add_(1)
        mean = self.state["mean"].lerp_(grad, 1 - self.betas[0]) / (
            1 - torch.pow(self.betas[0], step)
        )
        square = self.state["square"].lerp_(grad**2, 1 - self.betas[1]) / (
            1 - torch.pow(self.betas[1], step)
        )
        # 1e-6, not 1e-8: a bias before a norm has rounding noise for a gradient, and must rest.
        self._subtract(self.others, rate * mean / (square.sqrt() + 1e-6))

    def _subtract(self, parameters: list[Tensor], flat: Tensor) -> None:
        steps = _pieces(flat, parameters)
        if self.centered:
            for step in filter(_is_wide, steps):
                step -= step.mean((1, 2, 3), keepdim=True)
        torch._foreach_sub_(parameters, steps)


def _pieces(flat: Tensor, parameters: list[Tensor]) -> list[Tensor]:
    pieces = flat.split([parameter.numel() for parameter in parameters])
    return [piece.view(each.shape) for piece, each in zip(pieces, parameters, strict=True)]
