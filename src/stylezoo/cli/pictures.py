"""The commands that make pictures."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from stylezoo.cli.options import (
    STYLE_HELP,
    Color,
    Device,
    Force,
    Out,
    Precision,
    Seed,
    Style,
    ZooLocation,
    parse_size,
)
from stylezoo.errors import StylezooError
from stylezoo.progress import say

commands = Typer()
OPTIMIZE_PIXELS = 2048**2  # VGG's activations take about 2 KB a pixel


def _parse_scale(text: str) -> float | Literal["auto"]:
    try:
        return "auto" if text == "auto" else float(text)
    except ValueError:
        raise StylezooError(f"--scale takes auto or a number, such as 2, not {text!r}") from None


@commands.command()
def apply(
    inputs: Annotated[list[Path], Argument(help="Images, videos, animations, or folders of them.")],
    styles: Annotated[
        list[str],
        Option("--style", "-s", help=f"{STYLE_HELP} Repeat it, or say `all` for every generator."),
    ],
    out: Annotated[Path | None, Option("--out", "-o", help="A file or a folder.")] = None,
    sheet: Annotated[
        Path | None, Option(help="Write a labelled contact sheet, with or without --out.")
    ] = None,
    color: Color = None,
    strength: Annotated[float, Option(help="From 0, the photo, to 1.")] = 1.0,
    scale: Annotated[
        str,
        Option(metavar="auto|NUMBER", help="The size of the strokes; auto suits it to the photo."),
    ] = "auto",
    mask: Annotated[Path | None, Option(help="An image: white is styled, black is kept.")] = None,
    seed: Seed = 0,
    start: Annotated[
        str, Option(metavar="TIME", help="Where to begin in a clip: seconds, or [H:]M:S.")
    ] = "0",
    duration: Annotated[
        str | None, Option(metavar="TIME", help="How much of a clip to style.")
    ] = None,
    quality: Annotated[
        int | None, Option(min=1, max=100, help="Of lossy files. Video has 75, and JPEG 95.")
    ] = None,
    steady: Annotated[
        bool, Option(help="Move the paint with a clip's scene, or paint each frame alone.")
    ] = True,
    device: Device = None,
    precision: Precision = "auto",
    force: Force = False,
    zoo: ZooLocation = None,
) -> None:
    """Style images, clips or folders."""
    from stylezoo.inference.choosing import ALL, choose_styles
    from stylezoo.inference.file_options import FileOptions
    from stylezoo.inference.jobs import plan_jobs
    from stylezoo.zoo.store import open_zoo

    if not out and not sheet:
        raise StylezooError("say where to write, with --out or --sheet")
    stroke, files = _parse_scale(scale), FileOptions.parse(start, duration, quality, steady)
    chosen = choose_styles(open_zoo(zoo), styles)
    endings = {name: f"-{name}" if styles[1:] or ALL in styles else "" for name in chosen}
    also_read = [Path(path) for path in (mask, color) if path]
    plan = plan_jobs(inputs, out, endings, sheet, also_read, force)
    if files.trims and not any(job.is_clip for job in plan.jobs):
        raise StylezooError("--start and --duration cut clips, and only stills would be written")
    from stylezoo.hardware import forget_old_kernels, reuse_freed_memory
    from stylezoo.inference.batch import run_plan
    from stylezoo.inference.options import Options
    from stylezoo.inference.stylizer import Stylizer

    reuse_freed_memory(largest=2**26)  # a large photo's tensors are used once
    if any(job.is_clip for job in plan.jobs):
        forget_old_kernels()
    loaded = {}
    for name, saved_models in chosen.items():
        stylizer = Stylizer(saved_models, device, precision)
        stylizer.require_photo_model()
        options = Options.load(stylizer.style_colors, color, strength, stroke, mask, seed)
        loaded[name] = stylizer, options
    failures = 0
    for failure in run_plan(plan, loaded, files):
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
    scale: Annotated[float, Option(help="The size of the strokes: 2 doubles them.")] = 1.0,
    seed: Seed = 0,
    device: Device = None,
    precision: Precision = "auto",
    force: Force = False,
    zoo: ZooLocation = None,
) -> None:
    """Draw a texture from noise."""
    import stylezoo
    from stylezoo.images.io import check_size, image_format, save_image
    from stylezoo.outputs import protect, remember

    width, height = parse_size(size)
    check_size(width, height, "the texture")
    image_format(out)
    protect([out], [Path(color)] if color else [], force)
    stylizer = stylezoo.load(style, zoo, device, precision)
    from stylezoo.hardware import reuse_freed_memory

    reuse_freed_memory()
    save_image(stylizer.texture((width, height), color=color, scale=scale, seed=seed), out)
    remember(out)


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
    force: Force = False,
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
    from stylezoo.outputs import protect, remember

    if [bool(style), bool(coarse), bool(fine)] not in ([True, False, False], [False, True, True]):
        raise StylezooError("give either --style, or both --coarse and --fine")
    paths = [path for path in (style, coarse, fine) if path]
    image_format(out)
    protect([out], [content, *paths], force)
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
    from stylezoo.training.pixel_descent import PixelDescent

    reuse_freed_memory()
    tensors = [to_tensor(each).to(pick_device(device)) for each in (opaque(image), *styles)]
    descend = getattr(PixelDescent(steps, network.value), "one_style" if style else method.value)
    save_image(with_alpha_of(image, to_image(descend(*tensors))), out)
    remember(out)
