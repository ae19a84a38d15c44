"""Serves `torch.hub.load(REPOSITORY, "load", "starry-night")` from this repository's zoo."""

import sys
from pathlib import Path
from typing import Any

dependencies = ["torch", "numpy", "PIL", "pillow_heif", "safetensors"]
_ROOT = Path(__file__).resolve().parent
sys.path.append(str(_ROOT / "src"))  # an installed stylezoo comes first


def load(style: str, zoo: str | Path | None = None, **options: Any) -> Any:
    """`stylezoo.load`: NAME, NAME@vN or COARSE+FINE, as a function of an image or a batch."""
    import stylezoo

    return stylezoo.load(style, zoo or _ROOT / "zoo", **options)
