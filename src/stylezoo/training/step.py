"""Updates of any network on any objective, on one rank of any number, with no host sync."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from stylezoo.config.recipe import Recipe
from stylezoo.data.stream import Photos, Stream
from stylezoo.errors import StylezooError
from stylezoo.hardware import pick_dtype
from stylezoo.images.color import color_moments
from stylezoo.images.tensors import to_float
from stylezoo.losses.objective import Objective
from stylezoo.losses.terms import Lesson
from stylezoo.models import ARCHITECTURES, inherit
from stylezoo.models.biscale import ColorLayer
from stylezoo.models.layers import Network
from stylezoo.parallel import own_cores
from stylezoo.training.crops import PAINTING_CROPS, jittered, painting_crops
from stylezoo.training.graph import Graphed, Update
from stylezoo.training.optimizer import Optimizer, rate_at
from stylezoo.training.ranks import shield_worker
from stylezoo.training.sharing import Team, mean_over_ranks, synchronize_batch_norm

CALIBRATION_CROPS = 16
# For terms that learn. With momentum, a critic and a generator chase each other in circles.
LEARNER_RATE_FACTOR, LEARNER_BETAS = 0.2, (0.0, 0.99)
ALONE = Team()


def new_network(recipe: Recipe, style: Tensor, parent: bytes | None = None) -> Network:
    """The starting weights, which are the same on every rank."""
    torch.manual_seed(recipe.seed)
    network = ARCHITECTURES[recipe.architecture]()
    if parent:
        inherit(network, parent)
    for layer in network.modules():
        if isinstance(layer, ColorLayer):
            layer.mean, layer.covariance = color_moments(style)
    return network.train().to(style.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def batches(
    stream: Stream, steps: range, device: torch.device
) -> DataLoader[tuple[Tensor, Tensor]]:
    """Not prepared by Accelerate, which would split each rank's part a second time."""
    cuda = device.type == "cuda"
    workers = min(8, max(1, own_cores() - 1)) if cuda else 0
    return DataLoader(
        stream,
        None,
        sampler=steps,
        num_workers=workers,
        pin_memory=cuda,
        worker_init_fn=shield_worker,
        # A fork server would die of the signal that asks a rank to save, and its workers with it.
        multiprocessing_context="fork" if workers else None,
    )


def _reported(objective: Objective) -> list[str]:
    own = (f"{name}_own" for name in objective.learners)
    return [*objective.weights, "total", *own, "gradient_norm"]


class Trainer:
    """Takes steps, and sums their loss terms on the device until someone asks.

    Ranks exchange their gradients as one flat tensor: for networks this small that is all that
    DistributedDataParallel would do, and here their shares of the batch may differ.
    """

    def __init__(
        self,
        recipe: Recipe,
        style: Tensor,
        photos: Photos,
        parent: bytes | None = None,
        team: Team = ALONE,
        objective: Objective | None = None,
    ) -> None:
        self.recipe, self.team, self.device = recipe, team, style.device
        self.dtype = pick_dtype(self.device, recipe.precision)
        self.network = new_network(recipe, style, parent)
        self.stream = Stream(
            photos,
            batch=recipe.batch,
            crop=recipe.crop + recipe.jitter,
            seed=recipe.seed,
            noisy=self.network.uses_noise or bool(recipe.loss.steady),
            zoom=recipe.zoom,
            flat=recipe.flat,
            rank=team.rank,
            ranks=team.ranks,
        )
        self.overall = partial(mean_over_ranks, share=self.stream.share, team=team)
        if team.ranks > 1:
            normed = any(isinstance(x, nn.BatchNorm2d) for x in self.network.modules())
            if normed and recipe.loss.steady:  # only some ranks paint twice, and would wait forever
                raise StylezooError("with batch norm and several ranks, set loss.steady to 0")
            synchronize_batch_norm(self.network, recipe.batch, self.overall)
        self.objective = objective or self._new_objective(style)
        muon = recipe.optimizer == "muon"
        self.optimizer = Optimizer(
            self.network, muon, self.dtype, recipe.weight_decay, centered=recipe.centered
        )
        self.learners = {
            name: Optimizer(term, False, self.dtype, betas=LEARNER_BETAS)
            for name, term in self.objective.learners.items()
        }
        self.names = _reported(self.objective)
        self.sums = torch.zeros(len(self.names), device=self.device)
        self._counts: Counter[str] = Counter()
        self.rate = torch.zeros((), device=self.device)
        self.dice = torch.zeros(1 + PAINTING_CROPS, 4, device=self.device)
        self._draft = self.objective.draft() if recipe.draft_steps else self.objective
        self._teach_by(self._draft)

    def _teach_by(self, objective: Objective) -> None:
        self._teacher = objective
        cuda = self.device.type == "cuda"
        self._run: Update = Graphed(self._update, self.device) if cuda else self._update

    def _new_objective(self, style: Tensor) -> Objective:
        """The recipe's objective, normalised on the stream's first crops whatever the rank."""
        side, positions = self.recipe.crop, range(CALIBRATION_CROPS)
        crops = torch.cat([self.stream.sample(position)[0] for position in positions])
        photos = to_float(crops[..., :side, :side].to(self.device)).split(4)
        return Objective(self.recipe.loss, style, photos, self.dtype, training=True)

    def steps(self, start: int = 0) -> Iterator[int]:
        """Train on from step `start`, yielding the number done. A GPU's loader starts at once."""
        loader = iter(batches(self.stream, range(start, self.recipe.steps), self.device))
        return (self.step(index, *batch) for index, batch in enumerate(loader, start))

    def step(self, index: int, pixels: Tensor, noise: Tensor) -> int:
        self.rate.fill_(self.recipe.learning_rate * rate_at(index, self.recipe.steps))
        dice = np.random.default_rng([self.recipe.seed, 3, index]).random(self.dice.shape, "f")
        self.dice.copy_(torch.from_numpy(dice), non_blocking=True)
        teacher = self._draft if index < self.recipe.draft_steps else self.objective
        if teacher is not self._teacher:
            self._teach_by(teacher)
        self._run(*(x.to(self.device, non_blocking=True) for x in (pixels, noise)))
        self._counts.update(_reported(teacher))
        return index + 1

    def take_means(self) -> dict[str, float]:
        """Each value's mean over the steps since the last call that had it."""
        sums, counts = zip(self.names, self.sums.tolist(), strict=True), self._counts
        self.sums.zero_()
        self._counts = Counter()
        return {name: total / counts[name] for name, total in sums if counts[name]}

    @property
    def graphed(self) -> bool:
        return isinstance(self._run, Graphed) and self._run.graph is not None

    def release(self) -> None:
        """Drop the CUDA graph: NCCL can't shut down while one holds its all-reduces."""
        self._run = self._update

    def _cut(self, images: Tensor) -> Tensor:
        return jittered(images, self.recipe.crop, self.dice[0, :2])

    def _paint(self, photos: Tensor, noise: Tensor) -> Tensor:
        mixed = self.dtype != torch.float32
        with (
            torch.autocast(self.device.type, self.dtype, cache_enabled=False)
            if mixed
            else nullcontext()
        ):
            pictures = self.network.paint(photos, noise)
        return self._cut(pictures)

    def _update(self, pixels: Tensor, noise: Tensor) -> None:
        photos = to_float(pixels).contiguous(memory_format=torch.channels_last)
        objective, share = self._teacher, self.stream.share
        seen = self._cut(photos)
        crops = objective.view_of_painting(
            partial(painting_crops, side=seen.shape[2], dice=self.dice[1:])
        )
        slots, batch = self.stream.slots, self.recipe.batch
        lesson = Lesson(photos, noise, self._paint, slots, batch, self.overall, crops)
        targets = objective.targets(seen)
        terms, own = objective.teach(self._paint(photos, noise), targets, lesson)

        parts = [share * torch.stack([*terms.values(), *own.values()]).detach()]
        learners = [self.learners[name] for name in own]
        optimizers = [*learners, self.optimizer]
        for loss, optimizer in zip([*own.values(), terms["total"]], optimizers, strict=True):
            grads = torch.autograd.grad(share * loss, optimizer.parameters)
            parts.append(torch.cat([grad.flatten() for grad in grads]))
        flat = self.team.sum(torch.cat(parts))
        values, *theirs, gradient = flat.split([len(part) for part in parts])

        norm = gradient.norm()
        reported, zero = dict(zip(_reported(objective), [*values, norm], strict=True)), 0 * norm
        self.sums += torch.stack([reported.get(name, zero) for name in self.names])
        self.optimizer.step(gradient / norm.clamp_min(1), self.rate)
        for optimizer, their_gradient in zip(learners, theirs, strict=True):
            optimizer.step(their_gradient, LEARNER_RATE_FACTOR * self.rate)

    def state(self) -> dict[str, Tensor]:
        """Every tensor that the next step depends on, by reference."""
        groups = {
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state,
            "terms": self.objective.learners.state_dict(),
        } | {f"optimizer.{name}": optimizer.state for name, optimizer in self.learners.items()}
        return {f"{name}.{key}": x for name, group in groups.items() for key, x in group.items()}
