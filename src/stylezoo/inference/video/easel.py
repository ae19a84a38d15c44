"""Fresh paint for one shot, which agrees as far as it can with the paint before it."""

import math
from dataclasses import replace

import numpy as np
from torch import Tensor

from stylezoo.images.statistics import Statistic, tiler
from stylezoo.inference.options import Options
from stylezoo.inference.stylizer import Stylizer
from stylezoo.inference.video.fields import Array, Box, from_batch, to_batch

SETTLING = 0.15  # how far whole-picture averages move towards the present ones, in a frame


class Easel:
    """Paints frames or parts of them, at scale 1.

    The noise and the network's strides are pinned to the scene, so that a pan meets the same
    strokes again. Whole-picture averages are smoothed over time, and lent to the parts.
    """

    def __init__(self, stylizer: Stylizer, options: Options) -> None:
        self.stylizer, self.options = stylizer, replace(options, scale=1, strength=1, mask=None)
        self.stride = math.lcm(*(each.multiple for each in stylizer.painter.stages))
        self.reset()

    def reset(self) -> None:
        self.corner = np.zeros(2)  # the frame's row and column in the scene
        self.averages: list[Tensor] = []
        self.trust = 1.0  # in those averages

    def follow(self, step: Array) -> None:
        """Move on a frame, in which the camera moved by this many rows and columns."""
        self.corner += step
        self.trust *= 1 - SETTLING

    @property
    def is_stale(self) -> bool:
        """Whether the averages are too old to lend: 30 frames or so."""
        return bool(self.averages) and self.trust < 0.01

    def whole(self, photo: Array, kept: float = 0) -> Array:
        """The earlier averages count for as much as the share of earlier paint that is `kept`."""
        picture, self.averages = self._paint(photo, self.corner, self.trust * kept)
        self.trust = 1.0
        return picture

    def part(self, photo: Array, box: Box) -> Array:
        corner = self.corner + np.array([span.start for span in box])
        return self._paint(photo[box], corner, 1 - photo[box].size / photo.size)[0]

    def _paint(self, photo: Array, corner: Array, trust: float) -> tuple[Array, list[Tensor]]:
        earlier, averages = iter(self.averages), []

        def smoothed(statistic: Statistic, x: Tensor) -> Tensor:
            measured = statistic(x)
            averages.append(measured.lerp(next(earlier, measured), trust))
            return averages[-1]

        top, left = (round(each) for each in corner)
        above, beside = top % self.stride, left % self.stride
        padded = np.pad(photo, ((above, 0), (beside, 0), (0, 0)), "symmetric")
        options = replace(self.options, origin=(top - above, left - beside))
        token = tiler.set(smoothed)
        try:
            picture = self.stylizer.paint(to_batch(padded), options)
        finally:
            tiler.reset(token)
        return from_batch(picture)[above:, beside:].astype(np.float32), averages
