import io
import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from helpers import encoded, gap, photo, run
from PIL import Image, ImageCms, ImageOps

from stylezoo import StylezooError
from stylezoo.images.io import color_statistics, load_image, opaque, save_image, to_srgb

pillow_heif.register_heif_opener()  # only to make inputs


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
    """sRGB's profile with red and blue swapped, so the right answer is known. It keeps its name."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    stored = Image.merge("RGB", photo().split()[::-1])
    assert gap(loaded(encoded(stored, "PNG", icc_profile=swapped)), photo()).max() <= 1


def srgb_light(image):
    signal = np.asarray(image) / 255
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def pq_signal(nits):
    power = (nits / 10000) ** 0.1593018
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg_signal(nits):
    luminance = np.maximum(nits @ [0.2627, 0.678, 0.0593] / 1000, 1e-9)[..., None]
    scene = nits / 1000 * luminance ** (-1 / 6)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def srgb_signal(nits):
    light = nits / 203
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


TO_P3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]


def tagged(signal, kind, primaries, transfer):
    """A file of `signal` whose only word on colour is an nclx box."""
    image = Image.fromarray(np.rint(255 * signal).astype(np.uint8))
    options = {"quality": 100, "subsampling": "4:4:4"} if kind == "AVIF" else {"quality": -1}
    head, box, rest = encoded(image, kind, chroma=444, **options).partition(b"colrnclx")
    assert box
    return head + box + struct.pack(">HH", primaries, transfer) + rest[4:]


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
@pytest.mark.parametrize(
    ("primaries", "transfer", "matrix", "curve"),
    [(12, 13, TO_P3, srgb_signal), (9, 16, TO_BT2020, pq_signal), (9, 18, TO_BT2020, hlg_signal)],
    ids=["P3", "PQ", "HLG"],
)
def test_an_nclx_box_gives_the_srgb_twin(tmp_path, kind, primaries, transfer, matrix, curve):
    twin = photo(name="scarlet-macaw")
    data = tagged(curve(203 * srgb_light(twin) @ np.transpose(matrix)), kind, primaries, transfer)
    rounding = {13: 1, 16: 3.5, 18: 2}[transfer]  # in 8 bits, HDR leaves a photo fewer levels
    assert gap(loaded(data), twin).mean() < rounding
    (tmp_path / "photo").write_bytes(data)
    with Image.open(tmp_path / "photo") as opened:
        assert gap(opened, twin).mean() > 2 * rounding
        assert gap(to_srgb(opened), twin).mean() < rounding


def test_hdr_highlights_keep_their_order_and_midtones_their_level():
    nits = np.array([40.0, 203, 400, 1000]).repeat(16)[None, :, None] * np.ones((16, 1, 3))
    steps = np.asarray(loaded(tagged(pq_signal(nits), "HEIF", 9, 16)), int)[8, 8::16, 1]
    assert steps[0] == pytest.approx(255 * srgb_signal(np.array(40)), abs=2)
    assert (np.diff(steps) > 4).all() and steps[-1] >= 253


def tiff(pixels, width, height, bits, samples=1, kind=1, **more):
    """Pillow writes none of these."""
    tags = {256: width, 257: height, 258: bits, 262: 1 if samples == 1 else 2, 273: 8}
    tags |= {277: samples, 278: height, 279: len(pixels), 339: kind}
    tags |= {int(name[1:]): value for name, value in more.items()}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, tags[tag]) for tag in sorted(tags))
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(pixels)) + pixels + directory


@pytest.mark.parametrize("kind", ["float", "12 bits", "12 bits in 16", "zero is white"])
def test_a_deep_tiff_gives_its_8_bit_twin(kind):
    twin = photo().convert("L")
    share = np.asarray(twin) / 255
    twelve = np.rint(4095 * share).astype("<u2")
    packed = np.unpackbits(twelve.astype(">u2").view(np.uint8)).reshape(-1, 16)[:, 4:]
    data = {
        "float": tiff(share.astype("<f4").tobytes(), 96, 64, 32, kind=3),
        "12 bits": tiff(np.packbits(packed).tobytes(), 96, 64, 12),
        "12 bits in 16": tiff(twelve.tobytes(), 96, 64, 16, t281=4095),
        "zero is white": tiff((65535 * (1 - share)).astype("<u2").tobytes(), 96, 64, 16, t262=0),
    }[kind]
    assert gap(loaded(data), twin.convert("RGB")).max() == 0


@pytest.mark.parametrize(
    "data",
    [
        encoded(photo().convert("F"), "TIFF"),
        encoded(photo().convert("I"), "TIFF"),
        tiff(bytes(48), 2, 2, 32, samples=3, kind=3),
    ],
    ids=["float to 255", "32-bit integers", "float colour"],
)
def test_a_tiff_of_unknown_range_says_how_to_save_it(data):
    with pytest.raises(StylezooError, match=r"x\.jpg.*8 or 16 bits"):
        loaded(data)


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


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_an_image_past_pillows_limit_is_read_and_that_limit_stays(monkeypatch, kind):
    image = photo()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert gap(loaded(encoded(image, kind)), image).max() == 0
    assert Image.MAX_IMAGE_PIXELS == 100


def test_using_the_library_changes_no_global_state(zoo):
    photo().save("a.heic")
    script = f"""
import torch
from PIL import Image
def state():
    limit, extensions = Image.MAX_IMAGE_PIXELS, dict(Image.registered_extensions())
    return limit, extensions, torch.get_rng_state().tolist(), torch.is_grad_enabled()
before = state()
import stylezoo
from pathlib import Path
from stylezoo.images.io import save_image
save_image(stylezoo.load("coarse+fine", {str(zoo)!r})("a.heic"), Path("b.heic"))
assert state() == before
"""
    run(sys.executable, "-c", script)
    assert load_image("b.heic").size == photo().size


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
