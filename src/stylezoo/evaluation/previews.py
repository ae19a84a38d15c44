"""Previews. They show starter photos only, never a user's photos or style image."""

import io
from collections.abc import Sequence

from PIL import Image, ImageOps

from stylezoo.images.io import load_image
from stylezoo.inference.stylizer import Stylizer
from stylezoo.locations import STARTER

PHOTOS = ("astronaut", "chateaude-chenonceau", "scarlet-macaw")
SIDE = 384


def starter_photo(name: str, side: int = SIDE) -> Image.Image:
    return ImageOps.fit(load_image(STARTER / "photos" / f"{name}.jpg"), (side, side))


def sheet(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    width, height = rows[0][0].size
    canvas = Image.new("RGB", (width * len(rows[0]), height * len(rows)))
    for y, row in enumerate(rows):
        for x, picture in enumerate(row):
            canvas.paste(picture, (x * width, y * height))
    return canvas


def comparison(stylizers: Sequence[Stylizer]) -> Image.Image:
    """A row for each model, under a row of the photos unless all of them draw textures."""
    photos = [starter_photo(name) for name in PHOTOS]
    rows = [] if all(each.is_texture for each in stylizers) else [photos]
    for stylizer in stylizers:
        if stylizer.is_texture:
            rows.append([stylizer.texture((SIDE * len(photos), SIDE))])
        else:
            rows.append([stylizer(photo) for photo in photos])
    return sheet([[sheet([row])] for row in rows])


def preview_jpeg(stylizer: Stylizer) -> bytes:
    jpeg = io.BytesIO()
    comparison([stylizer]).save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
