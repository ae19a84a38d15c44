"""The commands that make pictures."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from stylezoo.cli.options import Color, Device, Out, Precision, Scale, Seed, Style, ZooLocation
from stylezoo.errors import StylezooError
from stylezoo.progress import say

commands = Typer()
OPTIMIZE_PIXELS = 2048**2  # VGG's activations take about 2 KB a pixel


@commands.command()
def apply(
    inputs: Annotated[list[Path], Argument(help="Images, folders of images, or videos.")],
    style: Annotated[str, Option("--style", "-s", help="NAME, NAME@vN or COARSE+FINE.")],
    out: Out,
    color: Color = None,
    strength: Annotated[float, Option(help="From 0, the photo, to 1.")] = 1.0,
    scale: Scale = 1.0,
    mask: Annotated[Path | None, Option(help="An image: white is styled, black is kept.")] = None,
    seed: Seed = 0,
    device: Device = None,
    precision: Precision = "auto",
    zoo: ZooLocation = None,
) -> None:
    """Style images, folders or a video."""
    import stylezoo
    from stylezoo.inference.jobs import plan_jobs

    jobs = plan_jobs(inputs, out, [Path(path) for path in (mask, color) if path])
    stylizer = stylezoo.load(style, zoo, device, precision)
    from stylezoo.hardware import reuse_freed_memory
    from stylezoo.inference.batch import run_jobs
    from stylezoo.inference.options import Options

    reuse_freed_memory()
    stylizer.require_photo_model()
    options = Options.load(stylizer.style_colors, color, strength, scale, mask, seed)
    failures = 0
    for failure in run_jobs(stylizer, jobs, options):
        say(f"stylezoo: {failure}")
        failures += 1
    if failures:
        raise Exit(1)


@commands.command()
def texture(
    style: Style,
    out: Out,
    size: Annotated[str, Option(metavar="WxH")] = "1024x1024",
    color: Color = None,
    scale: Scale = 1.0,
    seed: Seed = 0,
    device: Device = None,
    precision: Precision = "auto",
    zoo: ZooLocation = None,
) -> None:
    """Draw a texture from noise."""
    import stylezoo
    from stylezoo.images.io import check_size, image_format, save_image
    from stylezoo.inference.jobs import protect_inputs

    if not (sides := re.fullmatch(r"(\d+)[xX×](\d+)", size)):
        raise StylezooError(f"--size takes WIDTHxHEIGHT, such as 1024x768, not {size!r}")
    width, height = map(int, sides.groups())
    check_size(width, height, "the texture")
    image_format(out)
    protect_inputs([Path(color)] if color else [], [out])
    stylizer = stylezoo.load(style, zoo, device, precision)
    from stylezoo.hardware import reuse_freed_memory

    reuse_freed_memory()
    save_image(stylizer.texture((width, height), color=color, scale=scale, seed=seed), out)


class Method(StrEnum):
    sequential = "sequential"
    joint = "joint"
    gatys = "gatys"


class LossNetwork(StrEnum):
    vgg16 = "vgg16"
    vgg19 = "vgg19"


@commands.command()
def optimize(
    content: Path,
    out: Out,
    style: Annotated[Path | None, Option(help="One style image, for all scales.")] = None,
    coarse: Annotated[Path | None, Option(help="The style image for large shapes.")] = None,
    fine: Annotated[Path | None, Option(help="The style image for grain.")] = None,
    method: Annotated[Method, Option(help="How to mix two styles.")] = Method.sequential,
    steps: Annotated[int, Option(min=1, help="For each descent.")] = 150,
    size: Annotated[
        int | None, Option(min=16, help="Resize the photo's short side to this.")
    ] = None,
    style_size: Annotated[int, Option(min=32, max=2048, help="The styles' short side.")] = 384,
    network: LossNetwork = LossNetwork.vgg16,
    device: Device = None,
) -> None:
    """Style one photo slowly, with no trained model."""
    from stylezoo.data.styles import load_style
    from stylezoo.images.io import (
        image_format,
        load_image,
        opaque,
        resize_short_side,
        save_image,
        with_alpha_of,
    )
    from stylezoo.inference.jobs import protect_inputs

    if [bool(style), bool(coarse), bool(fine)] not in ([True, False, False], [False, True, True]):
        raise StylezooError("give either --style, or both --coarse and --fine")
    paths = [path for path in (style, coarse, fine) if path]
    image_format(out)
    protect_inputs([content, *paths], [out])
    image = load_image(content)
    short = size or min(image.size)
    if short < 16 or short**2 * max(image.size) / min(image.size) > OPTIMIZE_PIXELS:
        raise StylezooError(
            f"optimize takes from 16×16 pixels to 4 megapixels; resize {content} with --size 512"
        )
    image = resize_short_side(image, short)
    styles = [load_style(path, style_size) for path in paths]
    from stylezoo.hardware import pick_device, reuse_freed_memory
    from stylezoo.images.tensors import to_image, to_tensor
    from stylezoo.training.optimize import PixelDescent

    reuse_freed_memory()
    tensors = [to_tensor(each).to(pick_device(device)) for each in (opaque(image), *styles)]
    descend = getattr(PixelDescent(steps, network.value), "one_style" if style else method.value)
    save_image(with_alpha_of(image, to_image(descend(*tensors))), out)


@commands.command()
def export(style: Style, out: Out, seed: Seed = 0, zoo: ZooLocation = None) -> None:
    """Write a model or a pair as ONNX, for any batch and size."""
    from stylezoo.files import check_writable
    from stylezoo.zoo.store import open_zoo

    if out.suffix != ".onnx":
        raise StylezooError(f"cannot write {out}: end its name in .onnx")
    check_writable(out)
    checkpoints = open_zoo(zoo).checkpoints(style)
    from stylezoo.inference.export import export_onnx

    export_onnx(checkpoints, out, seed)
