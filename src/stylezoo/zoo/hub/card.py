"""A repository's README.md. What its owner wrote outside our part of it stays."""

import re
from collections import defaultdict

from huggingface_hub import ModelCard, ModelCardData

from stylezoo.zoo.rendering import render
from stylezoo.zoo.store import Zoo
from stylezoo.zoo.terms import Terms

BEGIN, END = "<!-- `stylezoo push` rewrites from here -->", "<!-- to here -->"
_AROUND_OURS = re.compile(f"(.*){BEGIN}.*?{END}(.*)", re.DOTALL)
DEFAULTS = {
    "library_name": "stylezoo",
    "pipeline_tag": "image-to-image",
    "tags": ["style-transfer"],
}
# No standard licence says "whatever each source says", so the Hub's `other` gets one of these.
NON_COMMERCIAL, PARTLY, BY_MODEL = LICENCES = (
    "non-commercial",
    "partly-non-commercial",
    "see-each-model",
)


def _set_licence(data: ModelCardData, answers: set[bool | None]) -> None:
    """The owner's choice stays, unless it would allow what a source forbids."""
    if data.license_name in LICENCES:  # from an earlier push
        data.license, data.license_name = None if data.license == "other" else data.license, None
    restrictive = re.search(r"\bnc\b|^other$", str(data.license))
    if not data.license or (False in answers and not restrictive):
        data.license, data.license_link = "other", None
        restricted = NON_COMMERCIAL if answers == {False} else PARTLY
        data.license_name = restricted if False in answers else BY_MODEL


def _our_part(zoo: Zoo, address: str, terms: dict[str, Terms]) -> str:
    users = defaultdict(list)
    for ref, each in terms.items():
        for source in dict.fromkeys((x["credit"], x["commercial"]) for x in each["sources"]):
            users[source].append(ref)
    page = render("hub.md", address=address, index=zoo.index, terms=terms, users=users)
    return f"{BEGIN}\n\n{page}\n{END}"


def hub_card(zoo: Zoo, address: str, old: str) -> ModelCard:
    """The card of `zoo`, written into the text that the repository has now."""
    entries = sorted(zoo.index.entries, key=lambda entry: (entry.name, entry.version))
    terms = {entry.ref: zoo.terms(zoo.config(entry)) for entry in entries}
    old = old.replace("\r\n", "\n")
    card = ModelCard(old if old.lstrip().startswith("---") else f"---\n{{}}\n---\n{old}")
    for key, value in DEFAULTS.items():
        card.data[key] = card.data.get(key) or value
    _set_licence(card.data, {each["commercial"] for each in terms.values()})
    around = _AROUND_OURS.fullmatch(card.text)
    before, after = around.groups() if around else (card.text, "")
    parts = before, _our_part(zoo, address, terms), after
    card.text = "".join(f"\n{part.strip()}\n" for part in parts if part.strip())
    return card
