"""Inference and training speed against the reference, in one process."""

import time
from collections.abc import Callable, Iterable
from functools import partial

import torch
from torch import Tensor

import stylezoo
from benchmarks import reference
from benchmarks.common import DEVICE, GPU, Inputs, header, peak_mebibytes, recipe_of, row, seconds
from stylezoo.data.stream import Photos, Stream
from stylezoo.evaluation.metrics import bare_saved_model
from stylezoo.hardware import reuse_freed_memory, synchronize
from stylezoo.inference.stylizer import Stylizer
from stylezoo.models import dump_network
from stylezoo.models.generators import Johnson
from stylezoo.training.pixel_descent import PixelDescent
from stylezoo.training.step import batches

SIZES = ((256, 256), (512, 512), (637, 477), (1024, 1024), (1201, 901), (2048, 2048))
WARM_UP_STEPS, STEPS = (10, 160) if GPU else (1, 3)
OPTIMIZE_STEPS = 150  # the default of `stylezoo optimize`


def inference(_: Inputs) -> None:
    contenders = [
        torch.no_grad()(reference.network().eval().to(DEVICE).forward),
        Stylizer([bare_saved_model("johnson", dump_network(Johnson()))]),
        stylezoo.load("starry-night", precision="float32"),
        stylezoo.load("starry-night"),
    ]
    header("Inference", "Reference", "Johnson, tuned", "stylezoo, float32", "stylezoo")

    def compare(title: str, unit: str, measure: Callable[..., float], photo: Tensor) -> None:
        base, *others = (measure(partial(contender, photo)) for contender in contenders)
        row(title, f"{base:.0f} {unit}", *(f"{x:.1f} {unit} ({base / x:.1f}×)" for x in others))

    for width, height in SIZES:
        photo = torch.rand(1, 3, height, width, device=DEVICE)
        compare(f"{width}×{height}", "ms", lambda work: 1000 * seconds(work), photo)
    compare(
        "Peak memory, 768×768", "MiB", peak_mebibytes, torch.rand(1, 3, 768, 768, device=DEVICE)
    )


def optimize(inputs: Inputs) -> None:
    """Cheng's Tables I and II against `optimize`, whose time is extrapolated from a few steps."""
    paint, style = stylezoo.load("starry-night"), inputs.style
    reuse_freed_memory()  # as both commands do
    header("Against optimize", f"optimize, {OPTIMIZE_STEPS} steps", "stylezoo", "Ratio")

    def descent(steps: int, photo: Tensor) -> Callable[[], Tensor]:
        return partial(PixelDescent(steps).one_style, photo, style)

    for side in (256, 512, 1024):
        photo = torch.rand(1, 3, side, side, device=DEVICE)
        ours = seconds(partial(paint, photo))
        one, four = seconds(descent(1, photo)), seconds(descent(4, photo), warm_up=0)
        theirs = one + (OPTIMIZE_STEPS - 1) * (four - one) / 3
        row(f"{side}×{side}", f"{theirs:.0f} s", f"{1000 * ours:.0f} ms", f"{theirs / ours:,.0f}×")
    photo = torch.rand(1, 3, 768, 768, device=DEVICE)
    theirs, ours = map(peak_mebibytes, (descent(2, photo), partial(paint, photo)))
    row("Peak memory, 768×768", f"{theirs:.0f} MiB", f"{ours:.0f} MiB", f"{theirs / ours:.0f}×")


def _images_per_second(steps: Iterable[object], batch: int) -> float:
    """From shards, after the steps that warm up and capture the CUDA graph."""
    for done, _ in enumerate(steps, 1):
        if done == WARM_UP_STEPS:
            synchronize(DEVICE)
            start = time.perf_counter()
    synchronize(DEVICE)
    return (STEPS - WARM_UP_STEPS) * batch / (time.perf_counter() - start)


def training(inputs: Inputs) -> None:
    stream = Stream(Photos(inputs.shards, "train"), batch=4, crop=256, seed=0, noisy=False)
    step = reference.training_step(inputs.style)
    base = _images_per_second((step(x) for x, _ in batches(stream, range(STEPS), DEVICE)), 4)
    header("Training at 256 px", "Images/s", "Against the reference")
    row("Reference", f"{base:.2f}", "1×")
    reuse_freed_memory()  # as the training loop does; the reference has run without it
    torch.backends.cudnn.benchmark = True
    plain = {"preset": "durand", "jitter": 0}
    for title, settings in {
        "Johnson, tuned; content and style": plain | {"architecture": "johnson"},
        "stylezoo, content and style": plain,
        "stylezoo, `abstract`": {"preset": "abstract"},
        "stylezoo, the default": {},
    }.items():
        recipe = recipe_of(steps=STEPS, draft=0, **settings)
        speed = _images_per_second(inputs.trainer(recipe).steps(), recipe.batch)
        row(title, f"{speed:.2f}", f"{speed / base:.1f}×")
