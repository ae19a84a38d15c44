"""The palette term: each area takes the colour in the painting that is nearest to the photo's.

Gram matrices say which colours occur but not where, so on their own they teach a small network
to paint every area in the painting's average colour.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from stylezoo.images.color import luminance
from stylezoo.losses.terms import Kept, Setting, View

CELL = 8  # pixels; colour within a cell is left to the style term
SWATCHES = 32  # along each side of the painting
SOFTNESS = 0.05  # swatches about this far apart are mixed, so that a smooth sky gets no bands
CAST = 0.6  # the share of the photo's mean chrominance that gives way to the painting's


def _coordinates(images: Tensor) -> Tensor:
    """N×3×pixels: YCbCr around mid-grey, with the chrominance counting 1.5 times."""
    light = luminance(images)
    blue, red = 0.846 * (images[:, 2:] - light), 1.07 * (images[:, :1] - light)
    return torch.cat([light - 0.5, blue, red], 1).flatten(2)


def cell_colors(images: Tensor) -> Tensor:
    return _coordinates(F.avg_pool2d(images, CELL))


class Palette(Kept):
    def prepare(self, setting: Setting) -> None:
        self.saturation = setting.loss.saturation
        self.swatches = _coordinates(F.interpolate(setting.painting, (SWATCHES, SWATCHES)))[0]

    def describe(self, view: View) -> Tensor:
        return cell_colors(view.images)

    def target(self, photos: View) -> Tensor:
        """The `cell_colors` of the photos as they should be painted."""
        cells, swatches = self.describe(photos), self.swatches
        own_mean, mean = cells.mean(2, keepdim=True), swatches.mean(1, keepdim=True)
        # The floors keep a hazy photo's noise down, and a flat painting's subject visible.
        own_variance = cells[:, :1].var(2, correction=0, keepdim=True)
        contrast = ((swatches[0].var() + 0.025) / (own_variance + 0.01)).sqrt()
        light = (cells - own_mean)[:, :1] * contrast + mean[:1]
        chroma = self.saturation * (cells - CAST * own_mean)[:, 1:] + CAST * mean[1:]
        nearness = torch.cat([light, chroma], 1).mT @ swatches - swatches.square().sum(0) / 2
        return swatches @ (nearness / SOFTNESS**2).softmax(2).mT
