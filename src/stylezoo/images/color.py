"""Colour transfer and the filters around it (Durand et al. 2022, section 4)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from stylezoo.images.statistics import spatial_mean

GRAIN_SIGMA = 3
GRAIN_RADIUS = 3 * GRAIN_SIGMA
DETAIL_SIGMA, DETAIL_SHARE = 1.2, 0.8
FRINGE_SIGMA = 2
DETAIL_RADIUS = 3 * FRINGE_SIGMA
GUIDED_RADIUS = 4
TONE_CELL, TONE_RADIUS = 8, 3  # broad tones are those of windows 56 pixels wide
KEPT_COLORS_REACH = (2 * TONE_RADIUS + 1) * TONE_CELL + 2 * GUIDED_RADIUS
HEADROOM = 0.15  # the distance from black and white at which strokes have their full contrast
# The variance of one grey level. Directions flatter than this, as in a grey photo, stay flat.
_VARIANCE_FLOOR = 1 / 255**2 / 12


def luminance(images: Tensor) -> Tensor:
    """Rec. 601 luma, N×1×H×W."""
    return 0.299 * images[:, :1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:]


def _raw_moments(images: Tensor) -> Tensor:
    centred = images - 0.5  # keeps E[x²] − E[x]² accurate in float32
    rows = [centred, *(centred * centred[:, channel, None] for channel in range(3))]
    return torch.stack([row.mean(3).mean(2) for row in rows], 1)


def color_moments(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's colour mean (N×3) and covariance (N×3×3)."""
    raw = spatial_mean(_raw_moments, images)
    mean = raw[:, 0]
    return mean + 0.5, raw[:, 1:] - mean[:, :, None] * mean[:, None, :]


def _roots(covariance: Tensor) -> tuple[Tensor, Tensor]:
    """The symmetric square root and its inverse, by Newton–Schulz iteration.

    Unlike an eigendecomposition, this has finite gradients at equal eigenvalues, needs no host
    sync, and exports to ONNX. 24 rounds cover the condition numbers that the floor allows.
    """
    identity = torch.eye(3, device=covariance.device)
    covariance = covariance + _VARIANCE_FLOOR * identity
    trace = (covariance * identity).sum((1, 2), keepdim=True)
    # The first round is written out: OpenCV 4 crashes on its product with a constant identity.
    root = covariance / trace
    inverse = 1.5 * identity - 0.5 * root
    root = root @ inverse
    for _ in range(23):
        correction = 1.5 * identity - 0.5 * inverse @ root
        root, inverse = root @ correction, correction @ inverse
    return root * trace.sqrt(), inverse / trace.sqrt()


def match_colors(images: Tensor, mean: Tensor, covariance: Tensor) -> Tensor:
    """The affine colour layer: give each image this mean (1×3) and covariance (1×3×3)."""
    with torch.autocast(images.device.type, enabled=False):
        images = images.float()
        own_mean, own_covariance = color_moments(images)
        matrix = _roots(covariance)[0] @ _roots(own_covariance)[1]
        pixels = images.permute(0, 2, 3, 1) - own_mean[:, None, None]
        return (pixels @ matrix.mT[:, None] + mean[:, None, None]).permute(0, 3, 1, 2)


def _blur(x: Tensor, kernel: Tensor) -> Tensor:
    """Filter rows and columns with one 1-D kernel, replicating the border."""
    channels, radius = x.shape[1], len(kernel) // 2
    weight = (kernel / kernel.sum()).expand(channels, 1, 1, -1)
    with torch.autocast(x.device.type, enabled=False):
        x = F.pad(x.float(), (radius,) * 4, "replicate")
        return F.conv2d(F.conv2d(x, weight, groups=channels), weight.mT, groups=channels)


def high_pass(x: Tensor, sigma: float = GRAIN_SIGMA) -> Tensor:
    """What a Gaussian blur of `sigma` pixels removes."""
    radius = math.ceil(3 * sigma)
    offsets = torch.arange(-radius, radius + 1, device=x.device)
    return x - _blur(x, torch.exp(-0.5 * (offsets / sigma) ** 2))


def grain(images: Tensor) -> Tensor:
    """High-passed luminance: the part of a picture that a fine module may change."""
    return high_pass(luminance(images))


def add_detail(pictures: Tensor, coat: Tensor) -> Tensor:
    """Pictures with the finest luminance of `coat`, which enlarging them has left room for.

    They lose their finest chrominance: fringes that the eye misses until they are enlarged.
    """
    fringes = high_pass(pictures - luminance(pictures), FRINGE_SIGMA)
    return pictures - fringes + DETAIL_SHARE * high_pass(luminance(coat), DETAIL_SIGMA)


def guided_filter(guide: Tensor, x: Tensor, radius: int, epsilon: float, cell: int = 1) -> Tensor:
    """He et al. 2012, algorithm 1: in each window, `x` becomes a linear function of `guide`.

    The functions are fitted on a grid of cells, each `cell` pixels wide, and `radius` counts those.
    """
    box = torch.ones(2 * radius + 1, device=x.device)
    n, height, width = x.shape[1:]
    moments = torch.cat([guide, guide * guide, x, guide * x], 1)
    if cell > 1:
        moments = F.avg_pool2d(moments, cell, ceil_mode=True)
    guide_mean, guide_square, x_mean, product = _blur(moments, box).split([1, 1, n, n], 1)
    slope = (product - guide_mean * x_mean) / (guide_square - guide_mean**2 + epsilon)
    lines = _blur(torch.cat([slope, x_mean - slope * guide_mean], 1), box)
    if cell > 1:
        lines = F.interpolate(lines, scale_factor=cell, mode="bilinear")[..., :height, :width]
    slope, offset = lines.split(n, 1)
    return slope * guide + offset


def keep_colors(styled: Tensor, photo: Tensor, cell: int = TONE_CELL) -> Tensor:
    """The picture's strokes on the photo's broad tones, with chrominance bent to their edges.

    Strokes fade out towards black and white, where they could only muddy the tone.
    """
    own, painted = luminance(photo), luminance(styled)
    tones, painted_tones = guided_filter(
        own, torch.cat([own, painted], 1), TONE_RADIUS, epsilon=1e-3, cell=cell
    ).split(1, 1)
    room = (torch.minimum(tones, 1 - tones) / HEADROOM).clamp(0, 1)
    light = own.lerp(tones + painted - painted_tones, room)
    chrominance = photo - own
    bent = guided_filter(light, chrominance, GUIDED_RADIUS, epsilon=1e-3)
    return light + chrominance.lerp(bent, room)
