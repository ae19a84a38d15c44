"""The commands that change what a zoo holds, or which versions are its champions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylezoo.cli.options import Force, Ref, ZooLocation
from stylezoo.errors import StylezooError, reason
from stylezoo.locations import PACKAGE, find_workspace
from stylezoo.progress import say
from stylezoo.zoo.index import Entry
from stylezoo.zoo.store import Zoo, open_zoo

commands = Typer()


def folder_to_change(source: Zoo, force: bool) -> Path:
    from stylezoo.zoo.pages import protect_gallery

    folder = Path(source.location).expanduser().resolve()
    if "://" in source.location or folder.is_relative_to(PACKAGE):
        raise StylezooError(f"{source} is read-only; name a folder with --zoo")
    protect_gallery(folder, force)
    return folder


def _open_to_change(zoo: str | None, force: bool) -> tuple[Zoo, Path]:
    from stylezoo.zoo.repair import undo_apply

    folder = folder_to_change(open_zoo(zoo), force)
    for note in undo_apply(folder):
        say(note)
    return open_zoo(zoo), folder


def _is_in(source: Zoo, entry: Entry, folder: Path) -> bool:
    return Path(source.layer_of(entry).location).expanduser().resolve() == folder


def _follow_up(folder: Path, names: list[str] | None) -> None:
    """Bring the gallery and MLflow after a change that has happened, and so can't fail now."""
    from stylezoo.pipeline.gallery import refresh_gallery

    refresh_gallery(folder)
    if not find_workspace():
        return
    try:
        from stylezoo.config.workspace import Workspace
        from stylezoo.pipeline.sync import sync
        from stylezoo.tracking.background import in_background

        if (workspace := Workspace.find()).zoo.resolve() == folder:
            with in_background(workspace, lambda store: sync(workspace, store, [], names)):
                pass
    except (StylezooError, ImportError) as error:
        say(f"MLflow is behind ({reason(error)}); nothing is lost: run `stylezoo sync` later")


@commands.command()
def promote(ref: Ref, zoo: ZooLocation = None, force: Force = False) -> None:
    """Make a version its model's champion, or roll back to it."""
    from stylezoo.zoo import writing

    source, folder = _open_to_change(zoo, force)
    entry = source.index.find(ref)
    if not _is_in(source, entry, folder):
        if not find_workspace() and not source.layers[1:]:
            raise StylezooError("the shipped zoo is read-only; work in a workspace, or give --zoo")
        writing.download(source, entry, folder)  # the choice belongs to the top layer
    writing.promote(folder, entry.ref)
    print(f"{entry.ref} is the champion")
    _follow_up(folder, [entry.name])


@commands.command()
def remove(
    refs: Annotated[list[str], Argument(metavar="NAME@vN...")],
    zoo: ZooLocation = None,
    force: Force = False,
) -> None:
    """Withdraw versions for good. Their files are deleted, and their numbers never used again."""
    from stylezoo.zoo import writing

    source, folder = _open_to_change(zoo, force)
    entries = [source.index.find(ref) for ref in refs if ref not in source.index.withdrawn]
    for entry in entries:
        if entry.ref not in refs:
            versions = " ".join(each.ref for each in source.index.versions(entry.name))
            raise StylezooError(f"name each version to withdraw, from {versions}")
        if not _is_in(source, entry, folder):
            raise StylezooError(f"{entry.ref} is in {source.layer_of(entry)}; name that with --zoo")
    heirs = source.descendants(entries)
    for ref in refs:
        writing.withdraw(folder, ref)
        print(f"{ref} is withdrawn")
    left = Zoo(folder).index
    for entry in entries:
        if source.index.is_champion(entry) and entry.name in left.champions:
            print(f"{left.find(entry.name).ref} is the champion")
    if heirs:
        print(f"these were fine-tuned from it, and remain: {' '.join(e.ref for e in heirs)}")
    print("git's history, DVC's cache and runs/ may still hold copies")
    _follow_up(folder, sorted({ref.partition("@")[0] for ref in refs}))


@commands.command()
def push(
    address: Annotated[str, Argument(metavar="hf://USER/REPO")],
    public: Annotated[
        bool, Option("--public", help="Let anyone read a new repository; it is private otherwise.")
    ] = False,
    zoo: ZooLocation = None,
) -> None:
    """Upload your own zoo to the Hugging Face Hub, keeping what is there already."""
    from stylezoo.zoo.hub.pushing import push

    own = open_zoo(zoo).top  # not the shipped models beneath it
    for note in push(own, address, public):
        print(note)


@commands.command()
def repair(
    keep: Annotated[
        str | None, Option(metavar="REVISION", help="The branch whose versions keep their numbers.")
    ] = None,
    zoo: ZooLocation = None,
    force: Force = False,
) -> None:
    """During or after a git merge, restore every version that either branch published."""
    from stylezoo.zoo.repair import repair, strays

    folder = folder_to_change(open_zoo(zoo), force)
    for note in repair(folder, keep):
        print(note)
    if faults := Zoo(folder).faults() + strays(folder):
        raise StylezooError(f"there is no whole copy to repair this from: {faults[0]}")
    print(f"all {len(Zoo(folder).index.entries)} versions in {Zoo(folder)} are whole")
    _follow_up(folder, None)
