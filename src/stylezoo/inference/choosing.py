"""From the styles that a command was given to the models, and a short name for each."""

import re
from collections import Counter

from stylezoo.errors import StylezooError
from stylezoo.zoo.store import SavedModel, Zoo

ALL = "all"


def choose_styles(zoo: Zoo, styles: list[str]) -> dict[str, list[SavedModel]]:
    """Each distinct style once, in order. A name shows its version only to tell two apart."""
    chosen: dict[str, list[SavedModel]] = {}
    for style in styles:
        refs = [style]
        if style == ALL:
            refs = [entry.ref for entry in zoo.index.all_champions() if entry.kind == "generator"]
            if not refs:
                raise StylezooError(f"`{ALL}` means every generator, and {zoo} has none")
        for saved_models in map(zoo.saved_models, refs):
            name = "+".join(each.name for each in saved_models)
            known = chosen.setdefault(name, saved_models)
            if [each.weights for each in known] != [each.weights for each in saved_models]:
                raise StylezooError(f"two of the styles are named {name}; apply them one by one")
    short = {name: re.sub(r"@v\d+", "", name) for name in chosen}
    uses = Counter(short.values())
    return {short[name] if uses[short[name]] == 1 else name: chosen[name] for name in chosen}
