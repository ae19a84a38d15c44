"""What a budget of steps buys: by architecture, with a draft, and from a parent."""

import time

import torch

from benchmarks.common import DEVICE, GPU, Inputs, header, recipe_of, row
from benchmarks.reference import ReferenceObjective
from stylezoo.data.stream import Photos
from stylezoo.hardware import pick_dtype
from stylezoo.inference.painter import run_network
from stylezoo.losses.objective import Objective
from stylezoo.models.layers import Network
from stylezoo.models.noise import Noise
from stylezoo.training.loop import train_in_memory
from stylezoo.zoo.store import open_zoo

# A GPU trains at full length. A CPU can only compare at an equal, shorter budget.
BUDGET = (
    {"steps": 10000, "batch": 8, "crop": 256} if GPU else {"steps": 450, "batch": 4, "crop": 128}
)


@torch.no_grad()
def _held_out(inputs: Inputs, network: Network, objective: Objective) -> float:
    photos = Photos(inputs.shards, "held_out").squares(256).to(DEVICE).split(1)
    totals = [
        objective(run_network(network, x, Noise(0, DEVICE)), objective.targets(x))["total"]
        for x in photos
    ]
    return torch.stack(totals).mean().item()


def quality(inputs: Inputs) -> None:
    header(
        f"{BUDGET['steps']} steps of {BUDGET['batch']} crops of {BUDGET['crop']} px",
        "Objective",
        "Seconds",
    )
    style, dtype = inputs.style, pick_dtype(DEVICE)
    judge = ReferenceObjective(style, torch.float32)
    for architecture in ("brush", "fire", "johnson"):
        start, recipe = time.perf_counter(), recipe_of(architecture=architecture, draft=0, **BUDGET)
        network = train_in_memory(
            inputs.trainer(recipe, objective=ReferenceObjective(style, dtype))
        )
        took = time.perf_counter() - start
        row(architecture, f"{_held_out(inputs, network, judge):.2f}", f"{took:.0f}")


def schedule(inputs: Inputs) -> None:
    """The time to a held-out objective, which images/s can't tell when steps differ in cost."""
    size = {} if GPU else {"batch": 3, "crop": 128}
    header("Recipe", "Steps", "Held-out objective", "Seconds")
    for title, steps, settings in (
        ("No draft, not centered", 800, {"draft": 0, "centered": False}),
        ("Default", 520, {}),
    ):
        trainer = inputs.trainer(recipe_of(steps=steps, **size | settings))
        start, network = time.perf_counter(), train_in_memory(trainer)
        took, reached = time.perf_counter() - start, _held_out(inputs, network, trainer.objective)
        row(title, trainer.recipe.steps, f"{reached:.2f}", f"{took:.0f}")


def parent(inputs: Inputs) -> None:
    """The parent is udnie, so give another style."""
    header("Start", "Steps", "Held-out objective")
    recipe = recipe_of(preset="abstract", **BUDGET)
    objective = inputs.trainer(recipe).objective
    weights = open_zoo().saved_models("udnie")[0].weights
    for title, steps, start in (
        ("scratch", recipe.steps, None),
        ("udnie", recipe.steps // 3, weights),
    ):
        shortened = recipe.model_copy(update={"steps": steps})
        network = train_in_memory(inputs.trainer(shortened, start))
        row(title, steps, f"{_held_out(inputs, network, objective):.2f}")
