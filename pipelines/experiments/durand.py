"""Durand's Figs. 1, 2, 4 and 5, with the shipped modules."""

import time
from collections.abc import Callable

import torch
from common import DEVICE, OUT, PARAMS, ZOO, held_out, style_of, write_figure, write_table
from torch import Tensor

from stylezoo.config.recipe import COARSE_LOSS, FINE_LOSS, Loss
from stylezoo.evaluation.metrics import Bench
from stylezoo.evaluation.previews import starter_photo
from stylezoo.hardware import reuse_freed_memory, synchronize
from stylezoo.images.color import GUIDED_RADIUS, guided_filter, luminance
from stylezoo.images.tensors import to_image, to_tensor
from stylezoo.inference.stylizer import Stylizer
from stylezoo.pipeline.shipped import shipped_models
from stylezoo.training.pixel_descent import PixelDescent

FOLDER, SIDE = OUT / "durand", 320
PAIR = [PARAMS["durand"]["coarse"], PARAMS["durand"]["fine"]]


def _load(*names: str) -> Stylizer:
    return Stylizer(ZOO.saved_models("+".join(filter(None, names))))


def _distance(name: str, photos: Tensor, pictures: Tensor) -> float:
    """What is left of the distance to a module's style, at that module's scale."""
    loss = FINE_LOSS if ZOO.index.find(name).kind == "fine" else COARSE_LOSS
    return Bench(photos, style_of(name)).style_left(Loss.model_validate(loss), pictures)


def pair_grid() -> None:
    """Fig. 1. Does a pair take its shapes from one style and its grain from the other?"""
    coarse, fine, photo = (
        shipped_models("coarse"),
        shipped_models("fine"),
        starter_photo("horse", SIDE),
    )
    cells = [
        [
            (" + ".join(filter(None, (a, b))) or "photo", _load(a, b)(photo) if a or b else photo)
            for b in ("", *fine)
        ]
        for a in ("", *coarse)
    ]
    write_figure(FOLDER / "pairs.jpg", cells)
    photos, rows = held_out(8), []
    for pair in ((a, b) for a in coarse for b in fine):
        pictures = _load(*pair)(photos)
        left = {name: f"{_distance(name, photos, pictures):.2f}" for name in coarse + fine}
        left |= {name: f"**{left[name]}**" for name in pair}
        rows.append([f"`{'+'.join(pair)}`", *left.values()])
    write_table(FOLDER / "pairs.md", ["Pair", *(n.partition("-")[0] for n in coarse + fine)], rows)


def against_optimize() -> None:
    """Fig. 2."""
    photo = to_tensor(starter_photo("chateaude-chenonceau", SIDE)).to(DEVICE)
    descent, pair = PixelDescent(PARAMS["durand"]["steps"]), _load(*PAIR)
    styles = [style_of(name) for name in PAIR]
    pair(photo)  # the first call picks its kernels
    methods: dict[str, Callable[[], Tensor]] = {
        "optimize, joint": lambda: descent.joint(photo, *styles),
        "optimize, gatys": lambda: descent.gatys(photo, *styles),
        "optimize, sequential": lambda: descent.sequential(photo, *styles),
        "modules": lambda: pair(photo),
    }
    cells, rows = [("photo", to_image(photo))], []
    for title, method in methods.items():
        start, picture = time.perf_counter(), method()
        synchronize(DEVICE)
        seconds = time.perf_counter() - start
        cells.append((title, to_image(picture)))
        left = (f"{_distance(name, photo, picture):.2f}" for name in PAIR)
        rows.append([title, *left, f"{seconds:.3g}"])
    write_figure(FOLDER / "optimize.jpg", [cells])
    header = ["Method", "Coarse style left", "Fine style left", "Seconds"]
    write_table(FOLDER / "optimize.md", header, rows)


def textures() -> None:
    """Fig. 4: each texture module alone, and the coarse one under each grain."""
    coarse, fine = (
        shipped_models("coarse", texture=True)[0],
        shipped_models("fine", texture=True)[0],
    )
    styles = [(fine,), (coarse,), *((coarse, grain) for grain in shipped_models("fine"))]
    cells = [(" + ".join(style), _load(*style).texture((SIDE, SIDE))) for style in styles]
    write_figure(FOLDER / "textures.jpg", [cells])


def _unfiltered(styled: Tensor, photo: Tensor) -> Tensor:
    return luminance(styled) + photo - luminance(photo)


def _filtered(styled: Tensor, photo: Tensor) -> Tensor:
    light = luminance(styled)
    return light + guided_filter(light, photo - luminance(photo), GUIDED_RADIUS, epsilon=1e-3)


def _stray_color(pictures: Tensor) -> float:
    """In grey levels, the steps in chrominance where the luminance is flatter than its median."""
    light = luminance(pictures)
    steps, light_steps = (x.diff(dim=3).abs().mean(1) for x in (pictures - light, light))
    return 255 * steps[light_steps < light_steps.median()].mean().item()


def colors() -> None:
    """Fig. 5. Does the guided filter remove colour edges that the painted shapes don't have?"""
    paint = _load(PAIR[0])
    photo = to_tensor(starter_photo("scarlet-macaw", SIDE)).to(DEVICE)
    joins = {"photo's colours, unfiltered": _unfiltered, "photo's colours, filtered": _filtered}
    pictures = {
        "photo": photo,
        "style's colours": paint(photo, color="style"),
        "another photo's colours": paint(photo, color=starter_photo("horse")),
    } | {title: join(paint(photo), photo) for title, join in joins.items()}
    write_figure(FOLDER / "colors.jpg", [[(title, to_image(x)) for title, x in pictures.items()]])
    photos = held_out()
    styled = torch.cat([paint(some) for some in photos.split(4)])
    rows = [[title, f"{_stray_color(join(styled, photos)):.2f}"] for title, join in joins.items()]
    write_table(FOLDER / "colors.md", ["Colours", "Stray chrominance"], rows)


if __name__ == "__main__":
    reuse_freed_memory()
    pair_grid()
    against_optimize()
    textures()
    colors()
