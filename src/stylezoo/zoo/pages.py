"""A zoo's gallery: its pages, and which pictures they show."""

import itertools
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from stylezoo.errors import StylezooError
from stylezoo.files import write_bytes
from stylezoo.outputs import is_own, protect
from stylezoo.zoo.index import WEIGHTS, Entry, Index
from stylezoo.zoo.rendering import render
from stylezoo.zoo.store import Zoo
from stylezoo.zoo.terms import Terms
from stylezoo.zoo.weights import KEY

STATIC = Path(__file__).with_name("static")
# Each page at the top, its template, and words that every release has written into it.
PAGES = (
    ("README.md", "gallery.md", b"adds metrics and downloads. Both pages are generated."),
    ("index.html", "gallery.html", b"To use one, give this page's folder as the zoo:"),
)
_GENERATOR = b'<meta name="generator" content="stylezoo">'
_PICTURE = re.compile(r"(photo|[0-9a-f]{12}(-[0-9a-f]{12})?)\.(jpg|webp)")
SAMPLE_SIZE, CELL_SIZE = (960, 720), (384, 384)  # a sample has a large photo's default strokes


@dataclass(frozen=True)
class Picture:
    """A starter photo as these models paint it in turn, or with none as it is."""

    entries: tuple[Entry, ...]
    pattern: str
    size: tuple[int, int]

    @property
    def path(self) -> str:
        return self.pattern.format("-".join(each.sha256[:12] for each in self.entries) or "photo")

    @property
    def style(self) -> str:
        return "+".join(each.name for each in self.entries)


def sample(*entries: Entry) -> Picture:
    return Picture(entries, "_gallery/{}.webp", SAMPLE_SIZE)


def grid(index: Index) -> list[list[Picture]]:
    """The rows of Durand's Fig. 1. In the first row and the first column, a module acts alone."""
    coarse, fine = (
        [(entry,) for entry in index.all_champions() if entry.kind == kind and not entry.texture]
        for kind in ("coarse", "fine")
    )
    if not (coarse and fine):
        return []
    return [
        [Picture((*row, *column), "_grid/{}.jpg", CELL_SIZE) for column in [(), *fine]]
        for row in [(), *coarse]
    ]


def pictures(index: Index) -> list[Picture]:
    return [sample(), *map(sample, index.all_champions()), *itertools.chain(*grid(index))]


@dataclass(frozen=True)
class Version:
    """What a page says of a version, beyond the index."""

    entry: Entry
    config: dict[str, Any]
    terms: Terms
    stands_alone: bool  # its weights file describes itself, and so needs no zoo


def _version(zoo: Zoo, entry: Entry) -> Version:
    config, stands_alone = zoo.config(entry), False
    weights = Path(zoo.location, entry.folder, WEIGHTS)
    with suppress(OSError, SafetensorError), safe_open(weights, "numpy") as file:
        stands_alone = KEY in (file.metadata() or {})
    return Version(entry, config, zoo.terms(config), stands_alone)


def _versions(zoo: Zoo, name: str) -> list[Version]:
    """The newest first. A damaged one is left out, so that one can still roll back from it."""
    versions = []
    for entry in reversed(zoo.index.versions(name)):
        with suppress(StylezooError):
            versions.append(_version(zoo, entry))
    return versions


def static_files(folder: str) -> dict[str, bytes]:
    return {f"{folder}/{path.name}": path.read_bytes() for path in (STATIC / folder).iterdir()}


def gallery_files(zoo: Zoo, can_try: bool = False) -> dict[str, bytes]:
    """All of a gallery but its pictures. `can_try` adds the page that paints in the browser."""
    models = [_version(zoo, entry) for entry in zoo.index.all_champions()]
    shared = {"zoo": zoo, "models": models, "sample": sample, "can_try": can_try}
    pages = {page: render(name, grid=grid(zoo.index), **shared) for page, name, _ in PAGES}
    for model in models:
        versions = _versions(zoo, name := model.entry.name)
        pages[f"_gallery/{name}.html"] = render(
            "model.html", model=model, versions=versions, **shared
        )
    files = static_files("_gallery") | {".nojekyll": b""}  # or GitHub Pages would drop _gallery/
    if can_try:
        pages["_try/index.html"] = render("try.html", **shared)
        files |= static_files("_try")
    return files | {page: text.encode() for page, text in pages.items()}


def foreign_pages(folder: Path) -> list[Path]:
    """The files that have a gallery page's name and are someone else's."""
    pages = {folder / page: signature for page, _, signature in PAGES}
    pages |= dict.fromkeys(folder.glob("_gallery/*.html"), _GENERATOR)
    return [page for page, words in pages.items() if page.exists() and not is_own(page, words)]


def protect_gallery(folder: Path, force: bool) -> None:
    protect(foreign_pages(folder), force=force)


def write_gallery(folder: Path) -> None:
    """Write the pages that have changed, and delete those and the pictures that have no use."""
    zoo = Zoo(folder)
    files = {folder / name: data for name, data in gallery_files(zoo).items()}
    for path, data in files.items():
        if not path.is_file() or path.read_bytes() != data:
            write_bytes(path, data)
    shown = {folder / picture.path for picture in pictures(zoo.index)}
    for stale in {*folder.glob("_gallery/*"), *folder.glob("_grid/*")} - shown - set(files):
        if _PICTURE.fullmatch(stale.name) or is_own(stale, _GENERATOR):
            stale.unlink()
