"""Assembling a site in a scratch folder. It holds the zoo too, so its address serves as one."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stylezoo import __version__
from stylezoo.errors import StylezooError
from stylezoo.files import write_bytes
from stylezoo.inference.browser import CLOSE, OPEN, Exporter, compiled
from stylezoo.locations import cache_folder
from stylezoo.pipeline.gallery import draw_missing
from stylezoo.pipeline.site import runtime
from stylezoo.progress import progress
from stylezoo.zoo.index import CONFIG, FILES, INDEX, WEIGHTS
from stylezoo.zoo.pages import gallery_files, pictures
from stylezoo.zoo.store import Zoo

Files = Iterable[tuple[str, bytes]]


def _zoo_files(source: Zoo) -> Files:
    """Every version, and the pictures that a gallery in a folder has already."""
    for entry in source.index.entries:
        for file in FILES:
            yield f"{entry.folder}/{file}", source.read(entry, file)
    yield INDEX, json.dumps(source.index.dump(), indent=2).encode()
    for picture in pictures(source.index):
        for layer in source.layers:
            if (drawn := Path(layer.location, picture.path).expanduser()).is_file():
                yield picture.path, drawn.read_bytes()


def _graphs(zoo: Zoo) -> Files:
    yield from {"_try/open.onnx": compiled(OPEN), "_try/close.onnx": compiled(CLOSE)}.items()
    entries = [entry for entry in zoo.index.all_champions() if not entry.texture]
    export = Exporter()
    with progress("Exporting to ONNX", len(entries)) as report:
        for done, entry in enumerate(entries):
            report(done, entry.name)
            # The config's hash too, since the file names its model and credits.
            key = "-".join(entry.files[file][:24] for file in (WEIGHTS, CONFIG))
            cached = cache_folder() / "onnx" / __version__ / f"{key}.onnx"
            if cached.exists():
                graph = cached.read_bytes()
            else:
                graph = export(zoo.saved_model(entry))
                with suppress(StylezooError):  # a read-only home costs only the next export
                    write_bytes(cached, graph)
            yield f"_try/{entry.sha256[:12]}.onnx", graph


def _put(folder: Path, files: Files) -> None:
    for name, data in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def build(source: Zoo, folder: Path) -> None:
    """Fill an empty folder with the site of `source`, whose layers become one zoo."""
    _put(folder, _zoo_files(source))
    _put(folder / "_try/runtime", runtime.runtime_files(runtime.fetch()).items())
    draw_missing(folder)
    _put(folder, _graphs(Zoo(folder)))
    pages = gallery_files(Zoo(folder), can_try=True)
    del pages["README.md"]  # a site's repository is likely to have its own
    _put(folder, pages.items())
