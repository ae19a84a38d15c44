"""The templates, and model cards. Titles and credits are escaped, so they stay text."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from stylezoo.text import printable
from stylezoo.zoo import metrics, terms


def markdown_text(text: object) -> str:
    """One line in which nothing is markup, raw HTML or a bare link."""
    line = printable(" ".join(str(text).split()))
    return re.sub(r"[\\`*_\[\]<>&|#~$@!]|:(?=//)|(?<=www)\.", lambda m: f"&#{ord(m[0])};", line)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def hardware(text: str) -> str:
    """Some published configs say "1 threads", and a version never changes."""
    return re.sub(r"\b1 threads", "1 thread", text)


_templates = Environment(
    loader=PackageLoader("stylezoo.zoo"),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters |= {
    "md": markdown_text,
    "counted": counted,
    "hardware": hardware,
    "labelled": metrics.labelled,
    "shown": metrics.shown,
}
_templates.globals |= {
    "described": metrics.DESCRIBED,
    "sources": terms.sources,
    "verdicts": terms.VERDICTS,
}


def render(template: str, /, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def model_card(config: dict[str, Any]) -> str:
    return render("card.md", **config)
