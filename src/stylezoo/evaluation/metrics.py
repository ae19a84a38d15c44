"""A model's scores on held-out photos, all at one size so that versions can be compared."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import torch
from PIL import Image
from torch import Tensor

from stylezoo.config.architectures import ARCHITECTURES
from stylezoo.config.recipe import COARSE_LOSS, FINE_LOSS, Loss, Recipe
from stylezoo.data.stream import Photos
from stylezoo.errors import StylezooError
from stylezoo.evaluation.judges import Judges
from stylezoo.evaluation.likeness import Likeness
from stylezoo.hardware import pick_device, pick_dtype, synchronize
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.inference.options import Options
from stylezoo.inference.stylizer import Stylizer
from stylezoo.losses.objective import Objective
from stylezoo.models import load_network
from stylezoo.zoo.store import SavedModel

SIZE = 256
LATENCY_SIZE = 512
BATCH = 4


class Bench:
    """Held-out photos and one style, on which to score any model."""

    def __init__(self, photos: Tensor, style: Tensor) -> None:
        self.device = pick_device()
        self.photos, self.style = photos.to(self.device), style.to(self.device)

    @classmethod
    def load(cls, shards: Path, style: Path) -> Self:
        return cls(Photos(shards, "held_out").squares(SIZE), to_tensor(load_image(style)))

    def paint(self, stylizer: Stylizer) -> Tensor:
        return stylizer.paint(self.photos, Options())

    def objective(self, loss: Loss) -> Objective:
        return Objective(loss, self.style, self.photos.split(BATCH), pick_dtype(self.device))

    @torch.no_grad()
    def mean(
        self, score: Callable[[Tensor, Tensor], dict[str, Tensor]], pictures: Tensor
    ) -> dict[str, float]:
        """The mean over all photos of `score(pictures, photos)`."""
        totals: dict[str, float] = {}
        for some, photos in zip(pictures.split(BATCH), self.photos.split(BATCH), strict=True):
            for name, value in score(some, photos).items():
                totals[name] = totals.get(name, 0.0) + value.item() * len(some) / len(pictures)
        return totals

    def terms(self, objective: Objective, pictures: Tensor) -> dict[str, float]:
        return self.mean(lambda some, photos: objective(some, objective.targets(photos)), pictures)

    def style_left(self, loss: Loss, pictures: Tensor) -> float:
        """The style term, without the cost of the others."""
        only_style = loss.model_copy(update=dict.fromkeys(loss.weights().keys() - {"style"}, 0))
        return self.terms(self.objective(only_style), pictures)["style"]


def bare_saved_model(architecture: str, weights: bytes) -> SavedModel:
    """Weights that no zoo holds, in the form that a `Stylizer` takes."""
    texture = ARCHITECTURES[architecture].texture
    config = {"architecture": architecture, "recipe": {"texture": texture}, "style": {"colors": {}}}
    return SavedModel(architecture, config, weights)


def refuse_degenerate(name: str, pictures: Tensor) -> None:
    if not pictures.isfinite().all():
        raise StylezooError(f"{name} is not published: its output is not finite")
    if pictures.std((2, 3)).max() < 1 / 255:
        raise StylezooError(f"{name} is not published: its output is one flat colour")


def latency_ms(stylizer: Stylizer) -> float:
    photo = torch.rand(1, 3, LATENCY_SIZE, LATENCY_SIZE, device=stylizer.device)
    times = []
    for _ in range(7):
        start = time.perf_counter()
        stylizer.paint(photo, Options())
        synchronize(stylizer.device)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[2:])


def measure(
    saved: SavedModel, recipe: Recipe, bench: Bench, painting: Image.Image
) -> dict[str, float]:
    """Every metric of a zoo entry. Raises if the model is unfit to publish."""
    stylizer = Stylizer([saved], bench.device)
    pictures = bench.paint(stylizer)
    refuse_degenerate(saved.name, pictures)
    terms = bench.terms(bench.objective(recipe.loss), pictures)
    if not terms["style"] < 1:
        raise StylezooError(
            f"{saved.name} is not published: it is no closer to the style than the photos are "
            f"(style distance {terms['style']:.2f} of theirs); train it for more steps"
        )
    metrics = {"objective": terms["total"], "style_left": terms["style"]}
    if recipe.kind != "generator":
        for scale, layers in (("coarse", COARSE_LOSS), ("fine", FINE_LOSS)):
            loss = Loss.model_validate(layers | {"network": recipe.loss.network})
            metrics[f"{scale}_style_left"] = bench.style_left(loss, pictures)
    if "content" in terms:
        metrics["content_distance"] = terms["content"]
    judges = Judges(bench.device)
    metrics["style_distance"] = Likeness(judges.trunk, painting).distance(pictures, bench.photos)
    if not recipe.texture:
        metrics |= bench.mean(judges.compare, pictures)
    network = load_network(recipe.architecture, saved.weights)
    return {name: round(value, 5) for name, value in metrics.items()} | {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "bytes": len(saved.weights),
        "latency_ms": round(latency_ms(stylizer), 1),
    }
