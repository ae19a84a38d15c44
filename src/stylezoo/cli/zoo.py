"""The commands that look into a zoo, or copy from it."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from stylezoo.cli import curating
from stylezoo.cli.options import Json, Out, Ref, ZooLocation
from stylezoo.cli.tables import print_table
from stylezoo.progress import say
from stylezoo.zoo.index import Entry
from stylezoo.zoo.metrics import LABELS, labelled, shown
from stylezoo.zoo.store import BUNDLED, Zoo, open_zoo
from stylezoo.zoo.terms import VERDICTS, sources

commands = Typer()
commands.add_typer(curating.commands)


def _origin(source: Zoo, entry: Entry) -> str:
    layer = source.layer_of(entry)
    if "://" in layer.location:
        return layer.address
    folder = Path(layer.location).expanduser().resolve()
    return "shipped" if folder == BUNDLED.resolve() else os.path.relpath(folder)


@commands.command("list")
def list_models(as_json: Json = False, zoo: ZooLocation = None) -> None:
    """Show the champion of each model, and which zoo it is from."""
    source = open_zoo(zoo)
    champions = source.index.all_champions()
    if as_json:
        models = [
            vars(entry)
            | {
                "sha256": entry.sha256,
                "versions": [each.version for each in source.index.versions(entry.name)],
                "from": _origin(source, entry),
                "terms": source.terms(source.config(entry)),
            }
            for entry in champions
        ]
        print(json.dumps(models, indent=2))
        return
    rows = [
        (
            e.name,
            e.kind + " texture" * e.texture,
            f"v{e.version}",
            shown(e.metrics.get("style_left")),
            _origin(source, e),
            e.title,
        )
        for e in champions
    ]
    print_table([("NAME", "KIND", "VERSION", "STYLE LEFT", "FROM", "TITLE"), *rows])


@commands.command()
def info(ref: Ref, as_json: Json = False, zoo: ZooLocation = None) -> None:
    """Show a model's terms, training and metrics."""
    source = open_zoo(zoo)
    entry = source.index.find(ref)
    config, champion = source.config(entry), source.index.find(entry.name)
    terms, origin = source.terms(config), _origin(source, entry)
    if as_json:
        standing = {"kind": entry.kind, "sha256": entry.sha256, "champion": entry == champion}
        print(json.dumps(config | standing | {"from": origin, "terms": terms}, indent=2))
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
        ("From", origin),
        ("Commercial use", VERDICTS[terms["commercial"]]),
        *((part, f"{credit} [{verdict}]") for part, credit, verdict in sources(terms)),
        ("Training", length + (f", from {recipe['parent']}" if recipe["parent"] else "")),
        ("sha256", entry.sha256),
    ]
    print_table(facts + labelled(entry.metrics))


@commands.command()
def download(
    styles: Annotated[list[str], Argument(help="Each is NAME, NAME@vN or COARSE+FINE.")],
    out: Out,
    zoo: ZooLocation = None,
) -> None:
    """Copy versions into a folder, which then serves as a zoo."""
    from stylezoo.zoo import writing

    source = open_zoo(zoo)
    entries = [source.index.find(ref.strip()) for style in styles for ref in style.split("+")]
    for entry in {entry.ref: entry for entry in entries}.values():
        print(writing.download(source, entry, out))


@commands.command()
def verify(zoo: ZooLocation = None) -> None:
    """Check that every version is there and whole."""
    layers = open_zoo(zoo).layers
    faults = [fault for layer in layers for fault in layer.faults()]
    for fault in faults:
        say(f"stylezoo: {fault}")
    if faults:
        raise Exit(1)
    for layer in layers:
        print(f"all {len(layer.index.entries)} versions in {layer} are whole")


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
