"""The shipped zoo's models and paintings, for benchmarks and experiments."""

from PIL import Image

from stylezoo.config.plan import PAINTING_SIDE
from stylezoo.config.workspace import read_profile
from stylezoo.data.download import local_file
from stylezoo.data.styles import load_style
from stylezoo.locations import HOME

PROFILE = "full"


def shipped_models(kind: str, texture: bool = False) -> list[str]:
    models = read_profile(HOME, PROFILE).models.items()
    return [name for name, x in models if (x["kind"], x.get("texture", False)) == (kind, texture)]


def painting_of(name: str, short_side: int = PAINTING_SIDE) -> Image.Image:
    source = HOME / read_profile(HOME, PROFILE).models[name]["style"]
    return load_style(local_file(source, HOME / "downloads"), short_side)
