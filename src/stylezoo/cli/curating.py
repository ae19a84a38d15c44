"""The commands that change what a zoo holds, or which versions are its champions."""

from pathlib import Path

from typer import Typer

from stylezoo.cli.options import Force, Ref, ZooLocation
from stylezoo.errors import StylezooError, reason
from stylezoo.locations import PACKAGE, find_workspace
from stylezoo.progress import say
from stylezoo.zoo.store import Zoo, open_zoo

commands = Typer()


def _folder_to_change(source: Zoo, force: bool) -> Path:
    from stylezoo.zoo.pages import protect_gallery

    folder = Path(source.location).expanduser().resolve()
    if "://" in source.location or folder.is_relative_to(PACKAGE):
        raise StylezooError(f"{source} is read-only; name a folder with --zoo")
    protect_gallery(folder, force)
    return folder


def _follow_up(folder: Path, names: list[str] | None) -> None:
    """Bring the gallery and MLflow after a change that has happened, and so can't fail now."""
    from stylezoo.pipeline.gallery import refresh_gallery

    refresh_gallery(folder)
    if not find_workspace():
        return
    try:
        from stylezoo.config.workspace import Workspace
        from stylezoo.pipeline.sync import sync
        from stylezoo.training.tracking import in_background

        if (workspace := Workspace.find()).zoo.resolve() == folder:
            with in_background(workspace, lambda store: sync(workspace, store, [], names)):
                pass
    except (StylezooError, ImportError) as error:
        say(f"MLflow is behind ({reason(error)}); nothing is lost: run `stylezoo sync` later")


@commands.command()
def promote(ref: Ref, zoo: ZooLocation = None, force: Force = False) -> None:
    """Make a version its model's champion, or roll back to it."""
    from stylezoo.zoo import writing

    source = open_zoo(zoo)
    entry, folder = source.index.find(ref), _folder_to_change(source, force)
    if Path(source.layer_of(entry).location).expanduser().resolve() != folder:
        if not find_workspace() and not source.layers[1:]:
            raise StylezooError("the shipped zoo is read-only; work in a workspace, or give --zoo")
        writing.download(source, entry, folder)  # the choice belongs to the top layer
    writing.promote(folder, entry.ref)
    print(f"{entry.ref} is the champion")
    _follow_up(folder, [entry.name])
