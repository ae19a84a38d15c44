"""Every architecture, by the name that recipes and zoo entries use.

Published models depend on these: to change a network, add a name.
"""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["generator", "coarse", "fine"]


@dataclass(frozen=True)
class Architecture:
    kind: Kind
    network: str  # `module:Class` in stylezoo.models, which only those who need torch import
    texture: bool = False
    inherits_from: str | None = None  # another architecture that may be its parent


# The first of each kind is its default.
ARCHITECTURES = {
    "brush": Architecture("generator", "brush:Brush", inherits_from="fire"),
    "fire": Architecture("generator", "generators:FireGenerator"),
    "johnson": Architecture("generator", "generators:Johnson"),
    "shapes": Architecture("coarse", "brush:ThinBrush"),
    "coarse": Architecture("coarse", "biscale:CoarseModule"),
    "coarse-texture": Architecture("coarse", "biscale:CoarseTexture", texture=True),
    "fine": Architecture("fine", "biscale:FineModule"),
    "fine-texture": Architecture("fine", "biscale:FineTexture", texture=True),
}


def architectures_of(kind: object, texture: object) -> list[str]:
    return [name for name, x in ARCHITECTURES.items() if (x.kind, x.texture) == (kind, texture)]
