"""One update of any network on any objective, on one rank of any number, with no host sync."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from stylezoo.config.recipe import Recipe
from stylezoo.data.stream import Stream
from stylezoo.images.color import color_moments
from stylezoo.images.tensors import to_float
from stylezoo.losses.objective import Objective
from stylezoo.models import ARCHITECTURES, load_network
from stylezoo.models.biscale import ColorLayer
from stylezoo.models.layers import Network
from stylezoo.training.optimizer import Optimizer, rate_at

CALIBRATION_CROPS = 16
GRAPH_WARM_UP_STEPS = 3
SumOverRanks = Callable[[Tensor], Tensor]


def new_network(recipe: Recipe, style: Tensor, parent: bytes | None = None) -> Network:
    """The starting weights, which are the same on every rank."""
    torch.manual_seed(recipe.seed)
    name = recipe.architecture
    network = load_network(name, parent) if parent else ARCHITECTURES[name]()
    for layer in network.modules():
        if isinstance(layer, ColorLayer):
            layer.mean, layer.covariance = color_moments(style)
    return network.train().to(style.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def new_objective(recipe: Recipe, style: Tensor, stream: Stream, dtype: torch.dtype) -> Objective:
    """The recipe's objective, normalised on the stream's first crops whatever the rank."""
    crops = torch.cat([stream.sample(position)[0] for position in range(CALIBRATION_CROPS)])
    return Objective(recipe.loss, style, to_float(crops.to(style.device)).split(4), dtype)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, sum_over_ranks: SumOverRanks) -> Tensor:
        ctx.sum_over_ranks = sum_over_ranks
        return sum_over_ranks(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return ctx.sum_over_ranks(grad.contiguous()), None


class _GlobalBatchNorm(nn.BatchNorm2d):
    """Batch norm over all ranks. Unlike torch's, it runs on CPUs and weighs a spare rank at 0."""

    def __init__(self, width: int, stream: Stream, sum_over_ranks: SumOverRanks) -> None:
        super().__init__(width)
        self.share, self.batch, self.sum_over_ranks = stream.share, stream.batch, sum_over_ranks

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        own_variance, own_mean = torch.var_mean(x.float(), (0, 2, 3), correction=0)
        own = torch.stack([own_mean.double(), own_variance + own_mean.double() ** 2])
        mean, square = _Sum.apply(self.share * own, self.sum_over_ranks)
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


def _synchronize_batch_norm(network: Network, stream: Stream, sum_over_ranks: SumOverRanks) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.BatchNorm2d):
            shared = _GlobalBatchNorm(layer.num_features, stream, sum_over_ranks)
            shared.load_state_dict(layer.state_dict())
            network.set_submodule(name, shared.to(layer.weight.device))


class Trainer:
    """Takes steps, and sums their loss terms on the device until someone asks.

    Ranks exchange one flat tensor a step: for networks this small that is all that
    DistributedDataParallel would do, and here their shares of the batch may differ.
    """

    def __init__(
        self,
        network: Network,
        objective: Objective,
        recipe: Recipe,
        stream: Stream,
        dtype: torch.dtype,
        sum_over_ranks: SumOverRanks | None = None,
    ) -> None:
        if sum_over_ranks:
            _synchronize_batch_norm(network, stream, sum_over_ranks)
        self.network, self.objective, self.recipe, self.dtype = network, objective, recipe, dtype
        self.share, self.sum_over_ranks = stream.share, sum_over_ranks
        self.parameters: list[Tensor] = list(network.parameters())
        self.device = self.parameters[0].device
        self.optimizer = Optimizer(network, recipe.optimizer == "muon", dtype)
        self.names = [*objective.weights, "total"]
        self.sums = torch.zeros(len(self.names) + 1, device=self.device)  # then the gradient norm
        self.rate = torch.zeros((), device=self.device)
        self._run: Callable[[Tensor, Tensor], None] = self._update
        if self.device.type == "cuda" and not sum_over_ranks:
            self._run = _Graphed(self._update, self.device)

    def step(self, index: int, pixels: Tensor, noise: Tensor) -> None:
        self.rate.fill_(self.recipe.learning_rate * rate_at(index, self.recipe.steps))
        self._run(*(x.to(self.device, non_blocking=True) for x in (pixels, noise)))

    def _update(self, pixels: Tensor, noise: Tensor) -> None:
        photos = to_float(pixels).contiguous(memory_format=torch.channels_last)
        mixed = self.dtype != torch.float32
        with (
            torch.autocast(self.device.type, self.dtype, cache_enabled=False)
            if mixed
            else nullcontext()
        ):
            pictures = self.network.paint(photos, noise)
        terms = self.objective(pictures, self.objective.targets(photos))
        grads = torch.autograd.grad(self.share * terms["total"], self.parameters)
        values = self.share * torch.stack([terms[name].detach() for name in self.names])
        flat = torch.cat([values, *(grad.flatten() for grad in grads)])
        if self.sum_over_ranks:
            flat = self.sum_over_ranks(flat)
        values, gradient = flat[: len(values)], flat[len(values) :]
        norm = gradient.norm()
        self.sums += torch.cat([values, norm[None]])
        pieces = (gradient / norm.clamp_min(1)).split([each.numel() for each in self.parameters])
        pairs = zip(self.parameters, pieces, strict=True)
        self.optimizer.step({each: piece.view(each.shape) for each, piece in pairs}, self.rate)

    def state(self) -> dict[str, Tensor]:
        """Every tensor that the next step depends on, by reference."""
        network = {f"network.{key}": x for key, x in self.network.state_dict().items()}
        return network | {f"optimizer.{key}": x for key, x in self.optimizer.state.items()}


class _Graphed:
    """Runs a few steps eagerly, so that cuDNN can pick its kernels, then replays one CUDA graph."""

    def __init__(self, update: Callable[[Tensor, Tensor], None], device: torch.device) -> None:
        self.update, self.calls = update, 0
        self.graph, self.side = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)

    def __call__(self, pixels: Tensor, noise: Tensor) -> None:
        self.calls += 1
        if self.calls <= GRAPH_WARM_UP_STEPS:
            self.side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side):
                self.update(pixels, noise)
            torch.cuda.current_stream().wait_stream(self.side)
            return
        if self.calls == GRAPH_WARM_UP_STEPS + 1:
            self.pixels, self.noise = pixels.clone(), noise.clone()
            # The loader's pinning thread calls CUDA meanwhile, which the default mode forbids.
            with torch.cuda.graph(self.graph, stream=self.side, capture_error_mode="thread_local"):
                self.update(self.pixels, self.noise)
        self.pixels.copy_(pixels)
        self.noise.copy_(noise)
        self.graph.replay()
