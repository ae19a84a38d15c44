import io
import struct
import zlib

import numpy as np
import pytest
from helpers import encoded, gap, photo
from PIL import Image, ImageCms, ImageOps

from stylezoo import StylezooError
from stylezoo.images.io import color_statistics, load_image, opaque, save_image


def loaded(data):
    return load_image(io.BytesIO(data), "x.jpg")


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF", "MPO"])
def test_any_format_gives_the_same_pixels_whatever_its_name(kind):
    image = loaded(
        encoded(photo(), kind, quality=100) if kind != "TIFF" else encoded(photo(), kind)
    )
    assert image.mode == "RGB"
    assert gap(image, photo()).mean() < 4


@pytest.mark.parametrize("mode", ["L", "P", "CMYK", "1", "LA", "RGBA"])
def test_any_mode_gives_its_rgb_twin(mode):
    image = photo().convert(mode)
    assert gap(loaded(encoded(image, "TIFF")), image.convert("RGB")).max() == 0


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
def test_16_bits_are_scaled_not_clipped(kind):
    grey = photo().convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert gap(loaded(encoded(deep, kind)), grey.convert("RGB")).max() == 0


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "JPEG", "AVIF", "HEIF"])
def test_a_rotation_tag_is_obeyed_once(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    data = encoded(photo().rotate(90, expand=True), kind, exif=exif.tobytes())
    assert gap(loaded(data), photo()).mean() < 10


def test_a_colour_profile_is_applied():
    """sRGB's profile with red and blue swapped, so the right answer is known exactly."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "wide".encode("utf-16-be"))
    stored = Image.merge("RGB", photo().split()[::-1])
    assert gap(loaded(encoded(stored, "PNG", icc_profile=swapped)), photo()).max() <= 1


def test_a_damaged_profile_is_ignored():
    assert gap(loaded(encoded(photo(), "PNG", icc_profile=b"nonsense")), photo()).max() == 0


def test_hidden_pixels_affect_nothing():
    def cut_out(hidden):
        image = photo().convert("RGBA")
        image.paste((*hidden, 0), (10, 10, 60, 50))
        return loaded(encoded(image, "PNG"))

    red, blue = cut_out((255, 0, 0)), cut_out((0, 0, 255))
    assert gap(opaque(red), opaque(blue)).max() == 0
    assert gap(opaque(red), photo())[:, 60:].max() == 0
    assert color_statistics(red) == color_statistics(blue)


@pytest.mark.parametrize(
    ("data", "why"),
    [(b"", "not an image"), (b"some text", "not an image"), (encoded(photo())[:1500], "truncated")],
    ids=["empty", "text", "truncated"],
)
def test_a_bad_file_names_itself_and_the_cause(data, why):
    with pytest.raises(StylezooError, match=f"x.jpg.*{why}"):
        loaded(data)


def test_a_cut_header_is_an_ordinary_bad_file():
    with pytest.raises(StylezooError, match=r"x\.jpg"):
        loaded(b"P6\n12")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_as_pillow_shows_it(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(photo(), exif=exif)
    assert gap(loaded(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data)))).max() == 0


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [23000, 90000])
def test_an_image_past_the_limit_is_refused_from_its_header(side):
    png = encoded(photo(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(StylezooError, match="500 megapixels"):
        loaded(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_a_location_is_not_copied(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[2] = (48.0, 51.0, 0.0)
    save_image(loaded(encoded(photo(), exif=exif)), tmp_path / "out.jpg")
    assert not Image.open(tmp_path / "out.jpg").getexif()


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "out.webp").write_text("old")
    with pytest.raises(StylezooError, match=r"out\.webp"):
        save_image(Image.new("RGB", (20000, 1)), tmp_path / "out.webp")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
