"""Keeping a zoo's gallery true to its index."""

from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.progress import progress, say
from stylezoo.zoo.pages import Picture, pictures, write_gallery
from stylezoo.zoo.store import Zoo
from stylezoo.zoo.writing import locked


def _draw(zoo: Zoo, picture: Picture, path: Path) -> None:
    from PIL import Image, ImageOps

    from stylezoo.evaluation.previews import PHOTOS
    from stylezoo.images.io import load_image, save_image
    from stylezoo.inference.stylizer import Stylizer
    from stylezoo.locations import STARTER

    photo = load_image(STARTER / "photos" / f"{PHOTOS[1]}.jpg")
    image = ImageOps.fit(photo, picture.size, Image.Resampling.LANCZOS)
    if picture.entries:
        paint = Stylizer([zoo.saved_model(entry) for entry in picture.entries])
        image = paint.texture(picture.size) if paint.is_texture else paint(image)
    save_image(image, path, quality=75)


def draw_missing(folder: Path) -> None:
    """Paint the pictures that a zoo's pages show and its folder lacks."""
    zoo = Zoo(folder)
    missing = [each for each in pictures(zoo.index) if not (folder / each.path).exists()]
    with progress("Painting the gallery", len(missing), quiet=not missing) as report:
        for done, picture in enumerate(missing):
            report(done)
            try:
                _draw(zoo, picture, folder / picture.path)
            except StylezooError as error:  # one damaged model must not hold up the others
                say(f"stylezoo: the gallery lacks {picture.path}: {error}")


def refresh_gallery(folder: Path) -> None:
    with locked(folder):
        draw_missing(folder)
        write_gallery(folder)
