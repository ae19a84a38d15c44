"""The commands that look into a zoo, or copy from it."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer

from stylezoo.cli import comparing, curating
from stylezoo.cli.options import Json, Out, Ref, ZooLocation
from stylezoo.cli.tables import print_table
from stylezoo.progress import say
from stylezoo.zoo.index import Entry
from stylezoo.zoo.metrics import labelled, shown
from stylezoo.zoo.store import BUNDLED, Zoo, open_zoo
from stylezoo.zoo.terms import VERDICTS, sources

commands = Typer()
commands.add_typer(comparing.commands)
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
    length = f"{recipe['steps']} steps of {recipe['batch']} crops of up to {recipe['crop']} px"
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
    """Check that every version is listed, there and whole."""
    layers = open_zoo(zoo).layers
    faults = [fault for layer in layers for fault in layer.faults()]
    for layer in layers:
        if "://" not in layer.location:
            from stylezoo.zoo.repair import strays

            found = strays(Path(layer.location).expanduser())
            faults += [f"{fault}; run `stylezoo repair`" for fault in found]
    for fault in faults:
        say(f"stylezoo: {fault}")
    if faults:
        raise Exit(1)
    for layer in layers:
        print(f"all {len(layer.index.entries)} versions in {layer} are whole")
