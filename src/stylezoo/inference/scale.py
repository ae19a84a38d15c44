"""Painting at another size than the photo's, and coming back from it with crisp edges."""

import math
from functools import reduce
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from stylezoo.images.tensors import to_dtype

Scale = float | Literal["auto"]
Size = tuple[int, int]  # height and width

AUTO_PIXELS = 1000 * 750  # by area, so that a panorama isn't reduced to a strip
AUTO_LEAST = 1.2  # a smaller change in the strokes isn't worth resampling for
STRIP = 2048  # columns; a whole second picture would take a large photo's peak memory higher


def working_size(size: Size, scale: Scale) -> Size:
    """The size at which a picture is painted. `auto` never enlarges it."""
    if scale == "auto":
        scale = math.sqrt(size[0] * size[1] / AUTO_PIXELS)
        scale = scale if scale >= AUTO_LEAST else 1
    return max(1, round(size[0] / scale)), max(1, round(size[1] / scale))


def doubled(size: Size, limit: Size) -> Size:
    """One step of an enlargement. It goes all the way if little would be left."""
    if limit[0] * limit[1] <= 2.2**2 * size[0] * size[1]:
        return limit
    return min(2 * size[0], limit[0]), min(2 * size[1], limit[1])


def resized(images: Tensor, size: Size, mode: str = "bicubic") -> Tensor:
    if images.shape[2:] == size:
        return images
    if images.dtype == torch.uint8:
        return F.interpolate(images, size, mode=mode, antialias=True)
    return to_dtype(F.interpolate(images.float(), size, mode=mode, antialias=True), images.dtype)


def _neighbours(images: Tensor, dim: int) -> list[Tensor]:
    """The images moved by -1, 0 and 1 pixels, with their border repeated."""
    length = images.shape[dim]
    padded = torch.cat([images.narrow(dim, 0, 1), images, images.narrow(dim, length - 1, 1)], dim)
    return [padded.narrow(dim, start, length) for start in range(3)]


def _sharpened(images: Tensor) -> Tensor:
    """An unsharp mask of 3×3 pixels. Bytes are summed in 16 bits, far faster than as floats."""
    as_bytes = images.dtype == torch.uint8
    total = values = images.short() if as_bytes else images.float()
    for dim in (2, 3):
        before, centre, after = _neighbours(total, dim)
        total = (before + centre).add_(after)
    eighths = (values * 17).sub_(total)  # 8 × (value + 9/8 × (value − mean))
    if as_bytes:
        return eighths.add_(4).bitwise_right_shift_(3).clamp_(0, 255).byte()
    return to_dtype(eighths.div_(8), images.dtype)


def enlarged(pictures: Tensor, size: Size) -> Tensor:
    """Float or uint8 pictures at `size`, with their edges as steep, in pixels, as they were.

    Each step sharpens and doubles them, and then holds every pixel within the range of its
    neighbourhood, which removes the sharpening's halos and leaves flat paint with hard edges.
    """
    while (current := (pictures.shape[2], pictures.shape[3])) != size:
        step = doubled(current, size)
        larger = resized(_sharpened(pictures), step)
        for extreme, hold in ((torch.minimum, torch.maximum), (torch.maximum, torch.minimum)):
            bound = reduce(extreme, _neighbours(reduce(extreme, _neighbours(pictures, 2)), 3))
            wide = resized(bound, (current[0], step[1]), "bilinear")
            for strip, part in zip(larger.split(STRIP, 3), wide.split(STRIP, 3), strict=True):
                part = part.contiguous(memory_format=torch.channels_last)
                hold(strip, resized(part, (step[0], part.shape[3]), "bilinear"), out=strip)
        pictures = larger
    return pictures
