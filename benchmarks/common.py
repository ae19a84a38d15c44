"""Timing, tables and inputs."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.data.sharding import make_shards
from stylezoo.data.stream import Photos
from stylezoo.data.styles import load_style
from stylezoo.hardware import pick_device, synchronize
from stylezoo.images.tensors import to_tensor
from stylezoo.losses.objective import Objective
from stylezoo.training.step import Trainer

DEVICE = pick_device()
GPU = DEVICE.type == "cuda"


@dataclass(frozen=True)
class Inputs:
    photos: Path
    held_out: Path
    style_file: Path
    scratch: Path
    peers: Path | None = None

    @property
    def shards(self) -> Path:
        if not (folder := self.scratch / "shards").exists():
            make_shards(
                self.photos, self.held_out, folder, held_out_count=64, short_side=288, credit=""
            )
        return folder

    @property
    def style(self) -> Tensor:
        return to_tensor(load_style(self.style_file, 384)).to(DEVICE)

    def trainer(
        self, recipe: Recipe, parent: bytes | None = None, objective: Objective | None = None
    ) -> Trainer:
        return Trainer(
            recipe, self.style, Photos(self.shards, "train"), parent, objective=objective
        )


def recipe_of(**settings: object) -> Recipe:
    return Recipe.model_validate(with_defaults(settings))


def seconds(work: Callable[[], object], budget: float = 1.0, warm_up: int = 1) -> float:
    """The median time of as many calls as fit in the budget, and of at least two."""
    times: list[float] = []
    while len(times) < warm_up + 2 or sum(times[warm_up:]) < budget:
        start = time.perf_counter()
        work()
        synchronize(DEVICE)
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:])


def peak_mebibytes(work: Callable[[], object]) -> float:
    """The most tensor memory that a call holds at once."""
    if GPU:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return (torch.cuda.max_memory_allocated() - before) / 2**20
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        work()
    events = sorted(
        (e.start_ns(), e.nbytes())
        for e in profile.kineto_results.events()
        if e.name() == "[memory]"
    )
    return torch.tensor([size for _, size in events]).cumsum(0).max().item() / 2**20


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*("---" for _ in cells))
