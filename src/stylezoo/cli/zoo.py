"""The commands that look into a zoo, or change its champions."""

import json
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from stylezoo.cli.options import Json, Out, Ref, ZooLocation
from stylezoo.cli.tables import print_table
from stylezoo.errors import StylezooError
from stylezoo.locations import PACKAGE, find_workspace
from stylezoo.progress import say
from stylezoo.zoo.metrics import LABELS, labelled, shown
from stylezoo.zoo.store import RemoteZoo, open_zoo

commands = Typer()


@commands.command("list")
def list_models(as_json: Json = False, zoo: ZooLocation = None) -> None:
    """Show the champion of each model."""
    index = open_zoo(zoo).index
    champions = index.all_champions()
    if as_json:
        versions = {
            name: [entry.version for entry in index.versions(name)] for name in index.champions
        }
        print(
            json.dumps(
                [vars(e) | {"sha256": e.sha256, "versions": versions[e.name]} for e in champions],
                indent=2,
            )
        )
        return
    rows = [
        (
            e.name,
            e.kind + " texture" * e.texture,
            f"v{e.version}",
            shown(e.metrics.get("style_left")),
            e.title,
        )
        for e in champions
    ]
    print_table([("NAME", "KIND", "VERSION", "STYLE LEFT", "TITLE"), *rows])


@commands.command()
def info(ref: Ref, as_json: Json = False, zoo: ZooLocation = None) -> None:
    """Show a model's credits, training and metrics."""
    source = open_zoo(zoo)
    entry = source.index.find(ref)
    config, champion = source.config(entry), source.index.find(entry.name)
    if as_json:
        print(
            json.dumps(
                config
                | {"kind": entry.kind, "sha256": entry.sha256, "champion": entry == champion},
                indent=2,
            )
        )
        return
    recipe, versions = config["recipe"], source.index.versions(entry.name)
    length = f"{recipe['steps']} steps of {recipe['batch']} crops of {recipe['crop']} px"
    facts = [
        (entry.ref, entry.title),
        ("Kind", f"{entry.kind} ({config['architecture']})"),
        (
            "Versions",
            ", ".join(f"v{each.version}" + " (champion)" * (each == champion) for each in versions),
        ),
        ("Style", config["style"]["credit"]),
        ("Photos", config["data"]["credit"]),
        ("Training", length + (f", from {recipe['parent']}" if recipe["parent"] else "")),
        ("sha256", entry.sha256),
    ]
    print_table(facts + labelled(entry.metrics))


@commands.command()
def download(ref: Ref, out: Out, zoo: ZooLocation = None) -> None:
    """Copy one version into a folder, which then serves as a zoo."""
    from stylezoo.zoo import writing

    source = open_zoo(zoo)
    print(writing.download(source, source.index.find(ref), out))


@commands.command()
def verify(zoo: ZooLocation = None) -> None:
    """Check that every version is there and whole."""
    source = open_zoo(zoo)
    faults = source.faults()
    for fault in faults:
        say(f"stylezoo: {fault}")
    if faults:
        raise Exit(1)
    print(f"all {len(source.index.entries)} versions in {source} are whole")


@commands.command()
def compare(
    first: Ref,
    second: Ref,
    out: Annotated[
        Path | None, Option("--out", "-o", help="The picture; named after both by default.")
    ] = None,
    zoo: ZooLocation = None,
) -> None:
    """Show two versions' metrics and pictures side by side."""
    source = open_zoo(zoo)
    entries = [source.index.find(ref) for ref in (first, second)]
    rows = [
        (label, *(shown(entry.metrics.get(key)) for entry in entries))
        for key, label in LABELS.items()
        if any(key in entry.metrics for entry in entries)
    ]
    print_table([("", *(entry.ref for entry in entries)), *rows])
    configs = [source.config(entry) for entry in entries]
    bases = [
        (c["measured_on"]["data_sha256"], c["style"]["pixels_sha256"], c["recipe"]["loss"])
        for c in configs
    ]
    if bases[0] != bases[1]:
        print(
            "These were measured on different photos, styles or objectives, so go by the pictures."
        )
    from stylezoo.evaluation.previews import comparison
    from stylezoo.images.io import save_image
    from stylezoo.inference.stylizer import Stylizer

    out = out or Path(f"compare-{entries[0].ref}-{entries[1].ref}.jpg")
    save_image(comparison([Stylizer(source.checkpoints(entry.ref)) for entry in entries]), out)
    print(f"{out} shows {entries[0].ref} above {entries[1].ref}")


@commands.command()
def promote(ref: Ref, zoo: ZooLocation = None) -> None:
    """Make a version its model's champion, or roll back to it."""
    from stylezoo.config.workspace import Workspace
    from stylezoo.pipeline.sync import refresh_gallery, sync
    from stylezoo.training.tracking import in_background
    from stylezoo.zoo import writing

    source = open_zoo(zoo)
    folder = Path(source.location).expanduser().resolve()
    if isinstance(source, RemoteZoo) or folder.is_relative_to(PACKAGE):
        raise StylezooError(f"{source} is read-only; name a folder with --zoo")
    entry = writing.promote(folder, source.index.find(ref).ref)
    print(f"{entry.ref} is the champion")
    refresh_gallery(folder)
    if find_workspace() and (workspace := Workspace.find()).zoo.resolve() == folder:
        with in_background(workspace, lambda store: sync(workspace, store, [], [entry.name])):
            pass
