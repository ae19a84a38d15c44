"""Model cards and the gallery. Titles and credits are escaped, so they stay text."""

import itertools
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from stylezoo.files import write_text
from stylezoo.outputs import is_own, protect
from stylezoo.text import printable
from stylezoo.zoo import terms
from stylezoo.zoo.index import Entry, Index
from stylezoo.zoo.metrics import labelled, shown
from stylezoo.zoo.store import Zoo

# Each page, its template, and words that every release has written into it.
PAGES = (
    ("README.md", "gallery.md", b"adds metrics and downloads. Both pages are generated."),
    ("index.html", "gallery.html", b"To use one, give this page's folder as the zoo:"),
)


def markdown_text(text: object) -> str:
    """One line in which nothing is markup, raw HTML or a bare link."""
    line = printable(" ".join(str(text).split()))
    return re.sub(r"[\\`*_\[\]<>&|#~$@!]|:(?=//)|(?<=www)\.", lambda m: f"&#{ord(m[0])};", line)


def grid(index: Index) -> tuple[list[Entry | None], list[Entry | None]]:
    """The rows and columns of Durand's Fig. 1. None is the edge, where a module acts alone."""
    coarse, fine = (
        [entry for entry in index.all_champions() if entry.kind == kind and not entry.texture]
        for kind in ("coarse", "fine")
    )
    return ([None, *coarse], [None, *fine]) if coarse and fine else ([], [])


def cell_path(coarse: Entry | None, fine: Entry | None) -> str:
    return (
        f"_grid/{'-'.join(entry.sha256[:12] for entry in (coarse, fine) if entry) or 'photo'}.jpg"
    )


def grid_cells(index: Index) -> dict[str, str]:
    """Each cell's picture, and the style that it shows."""
    return {
        cell_path(*pair): "+".join(entry.ref for entry in pair if entry)
        for pair in itertools.product(*grid(index))
    }


_templates = Environment(
    loader=PackageLoader("stylezoo.zoo"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {"md": markdown_text, "labelled": labelled, "shown": shown}
_templates.globals |= {"cell_path": cell_path, "sources": terms.sources, "verdicts": terms.VERDICTS}


def model_card(config: dict[str, Any]) -> str:
    return _templates.get_template("card.md").render(config)


def foreign_pages(folder: Path) -> list[Path]:
    """The files that have a gallery page's name and are someone else's."""
    pages = {folder / page: signature for page, _, signature in PAGES}
    return [page for page, words in pages.items() if page.exists() and not is_own(page, words)]


def protect_gallery(folder: Path, force: bool) -> None:
    protect(foreign_pages(folder), force=force)


def write_gallery(folder: Path, index: Index) -> None:
    zoo = Zoo(folder)
    rows, columns = grid(index)
    models = [(entry, zoo.config(entry)) for entry in index.all_champions()]
    for page, template, _ in PAGES:
        text = _templates.get_template(template).render(
            zoo=zoo, index=index, models=models, rows=rows, columns=columns
        )
        write_text(folder / page, text)
    if not (folder / ".nojekyll").exists():  # or GitHub Pages would drop _grid/
        write_text(folder / ".nojekyll", "")
