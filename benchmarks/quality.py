"""What a budget of steps buys: on the reference's objective, and from a parent."""

import time

import torch

from benchmarks.common import DEVICE, GPU, Inputs, header, recipe_of, row
from benchmarks.reference import ReferenceObjective
from stylezoo.data.stream import Photos
from stylezoo.hardware import pick_dtype
from stylezoo.losses.objective import Objective
from stylezoo.models.layers import Network
from stylezoo.training.loop import train_in_memory
from stylezoo.training.step import new_objective
from stylezoo.zoo.store import open_zoo

# A GPU trains at full length. A CPU can only compare at an equal, shorter budget.
BUDGET = (
    {"steps": 10000, "batch": 8, "crop": 256} if GPU else {"steps": 450, "batch": 4, "crop": 128}
)


@torch.no_grad()
def _held_out(inputs: Inputs, network: Network, objective: Objective) -> float:
    photos = Photos(inputs.shards, "held_out").squares(256).to(DEVICE).split(1)
    totals = [
        objective(network.paint(x, x).clamp(0, 1), objective.targets(x))["total"] for x in photos
    ]
    return torch.stack(totals).mean().item()


def quality(inputs: Inputs) -> None:
    header(
        f"{BUDGET['steps']} steps of {BUDGET['batch']} crops of {BUDGET['crop']} px",
        "Objective",
        "Seconds",
    )
    style, photos, dtype = inputs.style, Photos(inputs.shards, "train"), pick_dtype(DEVICE)
    judge = ReferenceObjective(style, torch.float32)
    for architecture in ("fire", "johnson"):
        start, recipe = time.perf_counter(), recipe_of(architecture=architecture, **BUDGET)
        network = train_in_memory(recipe, style, photos, objective=ReferenceObjective(style, dtype))
        took = time.perf_counter() - start
        row(architecture, f"{_held_out(inputs, network, judge):.2f}", f"{took:.0f}")


def parent(inputs: Inputs) -> None:
    """The parent is udnie, so give another style."""
    header("Start", "Steps", "Held-out objective")
    recipe = recipe_of(preset="abstract", **BUDGET)
    objective = new_objective(recipe, inputs.style, inputs.stream(recipe), pick_dtype(DEVICE))
    weights = open_zoo().checkpoints("udnie")[0].weights
    for title, steps, start in (
        ("scratch", recipe.steps, None),
        ("udnie", recipe.steps // 3, weights),
    ):
        shortened = recipe.model_copy(update={"steps": steps})
        network = train_in_memory(shortened, inputs.style, Photos(inputs.shards, "train"), start)
        row(title, steps, f"{_held_out(inputs, network, objective):.2f}")
