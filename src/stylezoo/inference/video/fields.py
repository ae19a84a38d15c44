"""Pictures, weights and flows as float32 arrays, and OpenCV's operations on them.

A picture is H×W×3 from 0 to 255, and a weight is H×W from 0 to 1. A flow is H×W×2: the step
(x, y), in pixels, from each place to where it was earlier.
"""

from functools import lru_cache

import cv2
import numpy as np
import torch

from stylezoo.inference.scale import Size

Array = np.ndarray
Box = tuple[slice, slice]  # rows, columns


def size_of(array: Array) -> Size:
    return array.shape[0], array.shape[1]


def to_bytes(picture: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(picture, 0))


def to_batch(pixels: Array) -> torch.Tensor:
    return torch.from_numpy(pixels if pixels.flags.writeable else pixels.copy())[None].permute(
        0, 3, 1, 2
    )


def from_batch(batch: torch.Tensor) -> Array:
    return np.ascontiguousarray(batch[0].permute(1, 2, 0).numpy())


def resized(array: Array, size: Size) -> Array:
    if size_of(array) == size:
        return array
    method = cv2.INTER_AREA if size[1] < array.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(array, size[::-1], interpolation=method)


def resized_flow(flow: Array, size: Size) -> Array:
    if size_of(flow) == size:
        return flow
    return resized(cv2.transform(flow, np.diag(np.divide(size, size_of(flow))[::-1])), size)


@lru_cache(maxsize=4)
def places(size: Size) -> Array:
    """Each pixel's own (x, y)."""
    return np.dstack([*np.indices(size, np.float32)[::-1]])


def warped(
    array: Array, flow: Array, method: int = cv2.INTER_LINEAR, outside: float | None = None
) -> Array:
    """An earlier array, moved to the present. Without `outside`, its border repeats outwards."""
    size = size_of(array)
    sources = places(size) + resized_flow(flow, size)
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    return cv2.remap(array, sources, None, method, borderMode=border, borderValue=outside or 0)


def blended(under: Array, over: Array, weight: Array) -> Array:
    if not weight.any():
        return under
    weight = resized(weight, size_of(under))
    return cv2.blendLinear(under, over, 1 - weight, weight)


def blurred(array: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(array, (0, 0), sigma)


def spread(weight: Array, radius: int) -> Array:
    """A weight that is whole for `radius` pixels around, and then falls off over as many."""
    grown = cv2.dilate(weight.astype(np.float32), np.ones((3 * radius | 1,) * 2, np.uint8))
    return cv2.blur(grown, (radius | 1,) * 2).clip(0, 1)


def brightest(picture: Array) -> Array:
    """The largest of the three channels."""
    return np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2])
