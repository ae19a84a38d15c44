"""The one image loader and saver. It needs no torch."""

import os
import threading
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.AvifImagePlugin import AvifImageFile
from PIL.TiffImagePlugin import PREFIXES as TIFF_PREFIXES

from stylezoo.errors import StylezooError, reason
from stylezoo.files import atomic
from stylezoo.images.spaces import apply_nclx, apply_profile, to_8_bits

MAX_PIXELS = 500_000_000  # the largest pixel-shift cameras give about 400 megapixels
_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif"),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm"),
}
SUFFIXES = {suffix: kind for kind, suffixes in _FORMATS.items() for suffix in suffixes}
ANIMATED = ("GIF", "WEBP", "PNG", "AVIF")  # the pages of a TIFF or an MPO are no animation
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},  # brush texture hardly compresses; level 6 is far slower
    "WEBP": {"quality": 95},
    "AVIF": {"quality": 90},
    "HEIF": {"quality": 90},
}
# ImageOps.exif_transpose also rewrites the EXIF data, and fails on any mistyped tag there.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_HEADER_BYTES = 2**16
_limit_lock = threading.Lock()


class UnreadableImageError(StylezooError):
    def __init__(self, name: object, why: str) -> None:
        super().__init__(f"cannot read {name}: {why}")
        self.why = why


def is_image_name(path: PurePath, suffixes: Collection[str] = SUFFIXES) -> bool:
    """Whether a path inside a folder or archive is an image's, and not a system's junk."""
    junk = any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in path.parts)
    return path.suffix.lower() in suffixes and not junk


def find_images(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """The images at any depth, relative to `folder` and in order."""

    def walk(at: Path, above: set[Path]) -> Iterator[Path]:
        """Unlike rglob, follow links to folders, and fail on a folder that can't be read."""
        for path in at.iterdir():
            if not path.is_dir():
                yield path.relative_to(folder)
            elif not path.name.startswith(".") and path.resolve() not in above:
                yield from walk(path, above | {path.resolve()})

    paths = walk(folder, {folder.resolve()})
    return sorted(path for path in paths if is_image_name(path, suffixes))


def can_animate(path: Path) -> bool:
    return SUFFIXES.get(path.suffix.lower()) in ANIMATED


def is_animated(path: Path) -> bool:
    """A file that can't be read is not, and `load_image` will say what is wrong with it."""
    with (
        suppress(Exception),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        Image.open(path, formats=ANIMATED) as image,
    ):
        return bool(getattr(image, "is_animated", False))
    return False


def check_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_PIXELS:
        limit = f"{MAX_PIXELS // 10**6} megapixels"
        raise UnreadableImageError(name, f"{width}×{height} is over the limit of {limit}")
    if min(width, height) < 1:
        raise UnreadableImageError(name, f"{width}×{height} has no pixels")


@contextmanager
def _our_limit() -> Iterator[None]:
    """Raise Pillow's limit on pixels, which is the whole process's, while one huge file is read."""
    with _limit_lock:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def _open(file: IO[bytes], name: object) -> Image.Image:
    with suppress(UnidentifiedImageError):
        return Image.open(file)
    file.seek(0)
    with suppress(SyntaxError):  # registering the plugin would change the whole process's Pillow
        return pillow_heif.HeifImageFile(file)
    file.seek(0)
    if file.read(4) in TIFF_PREFIXES:
        why = "it is damaged, or a rare TIFF such as float or 12-bit colour; use 8 or 16 bits"
        raise UnreadableImageError(name, why)
    raise UnreadableImageError(name, "it is not an image in a known format")


def load_image(source: Path | str | IO[bytes], name: object = None) -> Image.Image:
    """Decode a whole file to upright 8-bit sRGB: mode RGB, or RGBA if it has transparency."""
    name = name or source
    try:
        with (
            Path(source).open("rb")
            if isinstance(source, Path | str)
            else nullcontext(source) as file
        ):
            try:
                return to_srgb(_open(file, name), name)
            except Image.DecompressionBombError:
                with _our_limit():
                    return to_srgb(_open(file, name), name)
    except Image.DecompressionBombError as error:
        why = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels"
        raise UnreadableImageError(name, why) from error
    except StylezooError:
        raise
    except Exception as error:  # Pillow raises ValueError and more for a damaged header
        raise UnreadableImageError(name, reason(error)) from error


def _nclx(image: Image.Image) -> tuple[int, int] | None:
    """The numbers of a HEIC or AVIF image's primaries and transfer curve."""
    if box := image.info.get("nclx_profile"):
        return box["color_primaries"], box["transfer_characteristics"]
    if not isinstance(image, AvifImageFile):
        return None
    header = b""  # Pillow drops the box, and closes the file once it has the pixels
    if image.fp:
        image.fp.seek(0)
        header = image.fp.read(_HEADER_BYTES)
    elif image.filename:
        with suppress(OSError), Path(os.fsdecode(image.filename)).open("rb") as file:
            header = file.read(_HEADER_BYTES)
    box = header.partition(b"colrnclx")[2]
    return (int.from_bytes(box[:2]), int.from_bytes(box[2:4])) if box else None


def to_srgb(image: Image.Image, name: object = "the image") -> Image.Image:
    """What a viewer shows for `image`, as a new RGB or RGBA image without metadata."""
    check_size(*image.size, name)
    try:
        nclx = _nclx(image)
        image.load()
        turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        profile = image.info.get("icc_profile")
        if image.mode in ("I", "F") or image.mode.startswith("I;16"):
            image = to_8_bits(image)
    except Image.DecompressionBombError:
        raise
    except Exception as error:  # decoders raise anything from EOFError to struct.error
        raise UnreadableImageError(name, reason(error)) from error
    image = image.copy() if turn is None else image.transpose(turn)
    alpha = None
    if image.has_transparency_data:
        grey = image.mode in ("1", "L", "LA", "La")
        image = image.convert("LA" if grey else "RGBA")
        alpha = image.getchannel("A")
        image = image.convert("L" if grey else "RGB")
    if profile:
        image = apply_profile(image if image.mode in ("L", "CMYK") else _rgb(image), profile)
    elif nclx:
        image = apply_nclx(_rgb(image), *nclx)
    image = _rgb(image)
    if alpha is not None and alpha.getextrema() != (255, 255):
        image.putalpha(alpha)
    image.info = {}
    return image


def _rgb(image: Image.Image) -> Image.Image:
    return image if image.mode == "RGB" else image.convert("RGB")


def opaque(image: Image.Image) -> Image.Image:
    """The RGB of a loaded image, its hidden pixels replaced by a smooth spread of visible ones."""
    if image.mode == "RGB":
        return image
    visible = image.getchannel("A").point(lambda alpha: 255 * (alpha > 0))
    if max(image.size) == 1:
        backdrop = Image.new("RGB", image.size, "grey")
    else:
        solid = image.copy()
        solid.putalpha(visible)
        backdrop = opaque(solid.reduce(4)).resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(image.convert("RGB"), backdrop, visible)


def with_alpha_of(original: Image.Image, picture: Image.Image) -> Image.Image:
    if original.mode == "RGBA":
        picture.putalpha(original.getchannel("A"))
    return picture


def resize_short_side(
    image: Image.Image, side: int, resample: Image.Resampling = Image.Resampling.LANCZOS
) -> Image.Image:
    ratio = side / min(image.size)
    size = (round(image.width * ratio), round(image.height * ratio))
    return image.resize(size, resample, reducing_gap=3.0)


def image_format(path: Path) -> str:
    """The format that `save_image` would write to `path`."""
    if path.suffix.lower() not in SUFFIXES:
        raise StylezooError(f"cannot write {path}: end its name in .png, .jpg, .webp or .tif")
    return SUFFIXES[path.suffix.lower()]


def on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    return Image.composite(image, Image.new("RGB", image.size, "white"), image)


def save_image(image: Image.Image, path: Path, quality: int | None = None, **options: Any) -> None:
    """Write atomically, in the format that the suffix names. JPEG shows white behind a cut-out."""
    kind = image_format(path)
    if kind in ("JPEG", "PPM", "BMP"):
        image = on_white(image)
    options = _SAVE_OPTIONS.get(kind, {}) | options
    if quality and "quality" in options:  # the other formats are lossless
        options["quality"] = quality
    with atomic(path) as draft:
        try:
            writer: Any = pillow_heif.from_pillow(image) if kind == "HEIF" else image
            writer.save(draft, format=kind, **options)
        except (ValueError, RuntimeError) as error:  # such as a side too long for WebP
            raise StylezooError(f"cannot write {path}: {reason(error)}") from error


def color_statistics(image: Image.Image) -> dict[str, Any]:
    """The colour mean and covariance of a loaded image's visible pixels, as plain lists."""
    stride = 1 + image.width * image.height // 2**22  # millions of samples are plenty
    pixels = np.asarray(image).reshape(-1, len(image.mode))[::stride] / 255
    colors, alpha = pixels[:, :3], pixels[:, 3] if pixels[:, 3:].any() else None
    mean = np.average(colors, axis=0, weights=alpha)
    return {"mean": mean.tolist(), "covariance": np.cov(colors.T, ddof=0, aweights=alpha).tolist()}
