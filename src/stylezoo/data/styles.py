"""A style image as the losses see it."""

from pathlib import Path

from PIL import Image

from stylezoo.errors import StylezooError
from stylezoo.images.io import load_image, opaque, resize_short_side

WIDEST_RATIO = 8  # a thinner strip would be blown up hugely


def load_style(path: Path, short_side: int) -> Image.Image:
    image = load_image(path)
    if max(image.size) > WIDEST_RATIO * min(image.size):
        raise StylezooError(
            f"the style {path} is over {WIDEST_RATIO} times as long as it is wide; crop it"
        )
    return resize_short_side(opaque(image), short_side)
