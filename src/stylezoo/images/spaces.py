"""From the bit depths and colour spaces that files use to 8-bit sRGB."""

import io
from collections.abc import Callable
from functools import cache, reduce

import numpy as np
from PIL import ExifTags, Image, ImageCms

# The numbers are ITU-T H.273's, as the `nclx` box of a HEIC or AVIF file holds them.
BT709, LINEAR, PQ, HLG = 1, 8, 16, 18
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06))
_PRIMARIES = {
    BT709: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)),
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),  # BT.2020
    11: _P3,
    12: _P3,
}
_D65 = (0.3127, 0.329)
WHITE_NITS = 203  # of paper in an HDR picture (ITU-R BT.2408)
KNEE = 0.6  # of white's light; only brighter tones make room for an HDR picture's highlights


def to_8_bits(image: Image.Image) -> Image.Image:
    """A deep grey image as L or LA. Raises ValueError if nothing says which value is white."""
    values, tags = np.asarray(image), getattr(image, "tag_v2", {})
    (bits,) = tags.get(ExifTags.Base.BitsPerSample, (16,))
    white = 1 if image.mode == "F" else tags.get(ExifTags.Base.MaxSampleValue, (2**bits - 1,))[0]
    scaled = np.nan_to_num(values * np.float32(255 / white))
    # Resampling overshoots a little. 32-bit integers seldom fill their range.
    if scaled.min() < -64 or scaled.max() > 320 or white > 2**16:
        raise ValueError(
            f"its values run from {np.nanmin(values):g} to {np.nanmax(values):g}, and nothing says "
            "which is white; save it with 8 or 16 bits"
        )
    if tags.get(ExifTags.Base.PhotometricInterpretation) == 0:  # zero is white
        scaled = 255 - scaled
    grey = Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
    return grey


def apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """An RGB, L or CMYK image in sRGB's colours, given its ICC profile."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), image.mode, "RGB"
        )
    except OSError, ImageCms.PyCMSError:
        return image  # viewers, too, ignore a damaged or mismatched profile
    # Most photos carry one of the many profiles of sRGB itself, which only their effect reveals.
    sample = image.resize((64, 64), Image.Resampling.NEAREST)
    change = np.asarray(transform.apply(sample), int) - np.asarray(sample.convert("RGB"))
    return transform.apply(image) if np.abs(change).max() > 1 else image


def srgb_light(signal: np.ndarray) -> np.ndarray:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _pq_light(signal: np.ndarray) -> np.ndarray:
    """ITU-R BT.2100, table 4."""
    power = signal ** (1 / 78.84375)
    ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
    return 10000 / WHITE_NITS * ratio ** (1 / 0.1593017578125)


def _hlg_light(signal: np.ndarray) -> np.ndarray:
    """ITU-R BT.2100, table 5: the scene's light, with its peak at 1."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright)


_SRGB_LEVELS = np.searchsorted(
    srgb_light((np.arange(255) + 0.5) / 255), np.linspace(0, 1, 2**16)
).astype(np.uint8)
# From signal to light. Viewers show the other, older curves as sRGB's.
_TRANSFERS: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    LINEAR: np.asarray,
    PQ: _pq_light,
    HLG: _hlg_light,
}


@cache
def _curve(transfer: int) -> np.ndarray:
    return _TRANSFERS.get(transfer, srgb_light)(np.arange(256) / 255).astype(np.float32)


@cache
def _to_xyz(primaries: int) -> np.ndarray:
    corners = (*_PRIMARIES.get(primaries, _PRIMARIES[BT709]), _D65)
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in corners], np.float32).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])


def _roll_off(light: np.ndarray, peak: float) -> np.ndarray:
    """Reinhard et al. 2002, equation 4, above the knee."""
    brightest = reduce(np.maximum, light.T).clip(min=KNEE)[:, None]
    over, top = ((x - KNEE) / (1 - KNEE) for x in (brightest, peak))
    return light * (KNEE + (1 - KNEE) * over * (1 + over / top**2) / (1 + over)) / brightest


def _to_light(pixels: np.ndarray, primaries: int, transfer: int) -> np.ndarray:
    light = _curve(transfer)[pixels]
    if transfer == HLG:  # a display of 1,000 nits shows the scene with a gamma of 1.2
        light *= 1000 / WHITE_NITS * (light @ _to_xyz(primaries)[1, :, None]) ** 0.2
    return light


def is_like_srgb(primaries: int, transfer: int) -> bool:
    return transfer not in _TRANSFERS and (primaries == BT709 or primaries not in _PRIMARIES)


def srgb_pixels(pixels: np.ndarray, primaries: int, transfer: int, peak: float) -> np.ndarray:
    """N×3 bytes in sRGB. `peak` is the brightest light to keep, in multiples of white."""
    matrix = np.linalg.solve(_to_xyz(BT709), _to_xyz(primaries)).T
    light = _to_light(pixels, primaries, transfer) @ matrix
    if peak > 1.1:  # less is white, rounded up
        light = _roll_off(light, peak)
    return _SRGB_LEVELS[(light.clip(0, 1) * (len(_SRGB_LEVELS) - 1)).astype(np.uint16)]


def apply_nclx(image: Image.Image, primaries: int, transfer: int) -> Image.Image:
    """An RGB image in sRGB's colours, given the numbers of its primaries and transfer curve."""
    if is_like_srgb(primaries, transfer):
        return image
    sample = np.asarray(image.resize((256, 256), Image.Resampling.NEAREST))
    peak = float(np.quantile(_to_light(sample, primaries, transfer).max(-1), 0.999))
    pixels = np.array(image)
    for row in pixels:
        row[:] = srgb_pixels(row, primaries, transfer, peak)
    return Image.fromarray(pixels)
