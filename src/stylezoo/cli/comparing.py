"""The command that puts versions and trials side by side."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylezoo.cli.options import Force, ZooLocation
from stylezoo.cli.tables import print_table
from stylezoo.errors import StylezooError
from stylezoo.locations import find_workspace
from stylezoo.outputs import protect, remember
from stylezoo.zoo.metrics import LABELS, shown
from stylezoo.zoo.store import SavedModel, Zoo, open_zoo

commands = Typer()


def _models(source: Zoo, ref: str) -> list[SavedModel]:
    """What the zoo knows by this name, or else a trial's models."""
    if "+" in ref and not Path(ref).exists():
        raise StylezooError(f"{ref} is a pair, which has no metrics; see `stylezoo apply --sheet`")
    try:
        return source.saved_models(ref)
    except StylezooError:
        if "@" in ref or not (find_workspace() and find_spec("dvc")):
            raise
        from stylezoo.config.workspace import Workspace
        from stylezoo.pipeline.trials import trial_saved_models

        if found := trial_saved_models(Workspace.find(), ref):
            return found
        raise


def _print_metrics(models: list[SavedModel]) -> None:
    from stylezoo.config.recipe import Loss

    metrics = [each.config.get("metrics", {}) for each in models]
    rows = [
        (label, *(shown(each.get(key)) for each in metrics))
        for key, label in LABELS.items()
        if any(key in each for each in metrics)
    ]
    print_table([("", *(each.name for each in models)), *rows])
    bases = [
        (c["measured_on"]["data_sha256"], c["style"]["pixels_sha256"], Loss(**c["recipe"]["loss"]))
        for c in (each.config for each in models)
        if "measured_on" in c
    ]
    if any(basis != bases[0] for basis in bases):
        print(
            "These were measured on different photos, styles or objectives, so go by the pictures."
        )


def _default_name(models: list[SavedModel]) -> Path:
    names = [re.sub(r"[^\w@-]", "-", each.name) for each in models]
    names = names if len(names) <= 2 else [names[0], f"and-{len(names) - 1}-more"]
    return Path(f"compare-{'-'.join(names)}.jpg")


@commands.command()
def compare(
    refs: Annotated[list[str], Argument(help="Each is NAME[@vN], or a trial as TRIAL[:MODEL].")],
    photos: Annotated[
        list[Path] | None, Option("--photo", help="In place of the starter photos; repeatable.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The picture; named after the models by default.")
    ] = None,
    zoo: ZooLocation = None,
    force: Force = False,
) -> None:
    """Show the metrics and pictures of versions or trials side by side."""
    from stylezoo.images.io import image_format, load_image, save_image
    from stylezoo.inference.sheet import cell, check_cells, draw_sheet

    source = open_zoo(zoo)
    models = [model for ref in refs for model in _models(source, ref)]
    out = out or _default_name(models)
    image_format(out)
    protect([out], photos or [], force)
    check_cells(len(photos) if photos else 1, len(models))
    pictures = [(path.name, load_image(path)) for path in photos or []]
    _print_metrics(models)
    from stylezoo.evaluation.previews import PHOTOS, starter_photo
    from stylezoo.inference.stylizer import Stylizer

    stylizers = [Stylizer([model]) for model in models]
    rows = [
        [
            cell(label, photo),
            *(cell(s.name, s.texture(photo.size) if s.is_texture else s(photo)) for s in stylizers),
        ]
        for label, photo in pictures or [(name, starter_photo(name)) for name in PHOTOS]
    ]
    save_image(draw_sheet(rows), out)
    remember(out)
    print(f"{out} shows their pictures")
