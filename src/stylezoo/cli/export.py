"""The command that hands a model to other runtimes."""

from typing import Annotated

from typer import Option, Typer

from stylezoo.cli.options import Force, Out, Seed, Style, ZooLocation, parse_size
from stylezoo.errors import StylezooError

commands = Typer()
STATIC_PIXELS = 40_000_000  # a static file holds its noise, at up to 8 bytes a pixel


@commands.command()
def export(
    style: Style,
    out: Out,
    half: Annotated[bool, Option("--half", help="Compute in float16.")] = False,
    uint8: Annotated[bool, Option("--uint8", help="Take and give N×H×W×3 bytes.")] = False,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Static shapes for one image, as OpenCV 4 needs.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    zoo: ZooLocation = None,
) -> None:
    """Write a model or a pair as ONNX, by default for any batch and size."""
    from stylezoo.outputs import protect, remember
    from stylezoo.zoo.store import open_zoo

    if out.suffix != ".onnx":
        raise StylezooError(f"cannot write {out}: end its name in .onnx")
    sides = None if size is None else parse_size(size)
    if sides and not 0 < sides[0] * sides[1] <= STATIC_PIXELS:
        limit = f"{STATIC_PIXELS // 10**6} megapixels"
        raise StylezooError(f"--size takes from 1x1 to {limit}, not {size}")
    protect([out], force=force)
    saved_models = open_zoo(zoo).saved_models(style)
    from stylezoo.inference.export import export_onnx

    export_onnx(saved_models, out, seed, half, uint8, sides)
    remember(out)
