"""The command that hands a model to other runtimes."""

from typer import Typer

from stylezoo.cli.options import Force, Out, Seed, Style, ZooLocation
from stylezoo.errors import StylezooError

commands = Typer()


@commands.command()
def export(
    style: Style, out: Out, seed: Seed = 0, force: Force = False, zoo: ZooLocation = None
) -> None:
    """Write a model or a pair as ONNX, for any batch and size."""
    from stylezoo.outputs import protect, remember
    from stylezoo.zoo.store import open_zoo

    if out.suffix != ".onnx":
        raise StylezooError(f"cannot write {out}: end its name in .onnx")
    protect([out], force=force)
    checkpoints = open_zoo(zoo).checkpoints(style)
    from stylezoo.inference.export import export_onnx

    export_onnx(checkpoints, out, seed)
    remember(out)
