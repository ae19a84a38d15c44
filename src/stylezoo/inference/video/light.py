"""Keeping a clip's light. A network paints a black frame as brightly as any other."""

import cv2
import numpy as np

from stylezoo.inference.video.fields import Array, brightest, resized

HEADROOM = 3  # paint is at most this many times as bright as the photo, and as far from white
NARROWEST = 24  # grey levels; to stretch fewer would show the network only noise
THUMBNAIL = (36, 64)
NEW_SCENE = 12  # grey levels between thumbnails


def _exposure(earlier: Array, now: Array) -> tuple[float, float]:
    """The gain and offset that take most of one thumbnail to the other."""
    x, y = earlier.ravel(), now.ravel()
    weights = np.ones_like(x)
    for _ in range(4):  # reweighting leaves out the things that moved
        (variance, covariance), _ = np.cov(x, y, aweights=weights, ddof=0)
        gain = (covariance + 1) / (variance + 1)
        offset = np.average(y - gain * x, weights=weights)
        weights = 1 / (np.square(y - gain * x - offset) + 0.25)
    return gain, offset


class Light:
    """The levels that stand for black and white in the present frame.

    They are 0 and 255, until a fade or a very dark or pale scene moves them. The photo is
    stretched from them before it is painted, and the paint is squeezed back.
    """

    def __init__(self) -> None:
        self.levels = np.array([0.0, 255.0])
        self.earlier: Array | None = None

    def meter(self, photo: Array) -> None:
        finer = cv2.resize(photo, (4 * THUMBNAIL[1], 4 * THUMBNAIL[0]))
        now = resized(finer.astype(np.float32), THUMBNAIL)
        low, high = np.quantile(-brightest(-now), 0.01), np.quantile(brightest(now), 0.99)
        widest = np.array([255 - HEADROOM * (255 - low), HEADROOM * high]).clip(0, 255)
        earlier, self.earlier = self.earlier, now
        if earlier is None:
            self.levels = widest
            return
        change = np.abs(now - earlier).mean()
        gain, offset = _exposure(earlier, now)
        left = np.abs(now - gain * earlier - offset).mean()
        if change < 1:
            self.earlier = earlier  # a slow fade shows in time
        elif left < 0.6 * change and 0.3 < gain < 3:
            self.levels = gain * self.levels + offset
            # A fade in magnifies the errors of its first, dim frames, so they are forgotten.
            self.levels += np.clip(2 * (gain - 1), 0, 1) * (widest - self.levels)
        else:
            self.levels += min(1, (change / NEW_SCENE) ** 2) * (widest - self.levels)
        self.levels = self.levels.clip([widest[0], high], [low, widest[1]])

    @property
    def is_full(self) -> bool:
        return bool(np.ptp(self.levels) > 254.5)

    def stretched(self, photo: Array) -> Array:
        if self.is_full:
            return photo
        span = np.ptp(self.levels)
        gain = 255 / max(span, NARROWEST)
        unmoved = 255 * self.levels[0] / (255 - span)  # black in a fade to black, and so on
        table = unmoved + (np.arange(256) - unmoved) * gain
        return cv2.LUT(photo, table.round().clip(0, 255).astype(np.uint8))

    def squeezed(self, picture: Array, photo: Array) -> Array:
        """Whatever lies beyond the levels, such as a title on black, shows through."""
        if self.is_full:
            return picture
        black, white = map(float, self.levels)
        beyond = np.arange(256) - np.arange(256).clip(black, white)
        base = cv2.LUT(photo, (black + beyond).astype(np.float32))
        return cv2.scaleAdd(picture, (white - black) / 255, base)
