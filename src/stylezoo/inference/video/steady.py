"""Paint that moves with the scene.

Paint is kept for as long as the photo under it is the one that it was painted from. Where that
fails, a patch is painted at once. Every few frames, a renewal fades one painting in over the
patches, their surroundings, and paint that is stretched or worn. The network runs for nothing else.
"""

import cv2
import numpy as np

from stylezoo.inference.video.easel import Easel
from stylezoo.inference.video.fields import (
    Array,
    blended,
    blurred,
    brightest,
    resized,
    size_of,
    spread,
    warped,
)
from stylezoo.inference.video.motion import SMALLEST, Motion, strain
from stylezoo.inference.video.patches import cover

RENEW_EVERY, FADE_FRAMES = 8, 6
# Differences between the photo and the one that was painted, in grey levels.
STALE, WRONG = 4, 8  # paint is renewed; it is patched, and wholly so at twice this
CUT = 0.45  # the share of a frame that is wrong, if that is sudden
RESAMPLINGS, STRETCH = 16, 0.3  # either makes a wear of 1, at which paint is renewed
SMEARED = 1.3  # the wear at which it is patched
PATCH_CONTEXT, RENEWAL_CONTEXT = 16, 96  # the pixels that the network sees around them
HALO = 12  # how far a thing's paint depends on it, in pixels of the small photo


class Coat:
    """A picture that follows the scene without blurring.

    Warping each frame from the one before would blur it a little every time. So it is warped from
    `base`, its state at the last renewal, except where it has changed since.
    """

    def __init__(self, picture: Array) -> None:
        self.base = self.shown = picture

    def _carried(self, travel: Array, recent: Array, weight: Array, method: int) -> Array:
        base = warped(self.base, travel, method) if travel.any() else self.base
        return blended(base, recent, weight)

    def carry(self, flow: Array, travel: Array, changed: Array) -> None:
        """`flow` leads to the frame before, and `travel` to the base."""
        if flow.any() and changed.any():
            self.shown = warped(self.shown, flow, cv2.INTER_CUBIC)
        self.shown = self._carried(travel, self.shown, changed, cv2.INTER_CUBIC)

    def patch(self, fresh: Array, weight: Array) -> None:
        self.shown = blended(self.shown, fresh, weight)

    def rebase(self, travel: Array, changed: Array, fresh: Array, weight: Array) -> None:
        kept = self._carried(travel, self.shown, changed, cv2.INTER_LANCZOS4)
        self.base = blended(kept, fresh, weight)


class Steadier:
    """Call it on each uint8 photo in turn, all of one size, for its picture.

    Motion and change are measured on photos of half the size, and the weights have that size too.
    """

    def __init__(self, easel: Easel) -> None:
        self.easel, self.motion = easel, Motion()
        self.wrong_share: float | None = None

    def __call__(self, photo: Array) -> Array:
        height, width = (max(SMALLEST, side // 2) for side in size_of(photo))
        small = resized(photo, (height, width)).astype(np.float32)
        if self.wrong_share is None:
            self.wrong_share = 0.0
            return self._start(photo, small)
        self._carry(small)
        error = brightest(np.abs(blurred(small - self.seen.shown, 1)))
        wrong = spread((error / WRONG - 1).clip(0, 1), 3)
        before, self.wrong_share = self.wrong_share, float(wrong.mean())
        if self.wrong_share > min(CUT + before, 0.9):
            return self._start(photo, small)
        wrong = np.maximum(wrong, spread((self.wear - SMEARED).clip(0, 1), 3))
        if self.bare.max() > 0.8:
            wrong = np.maximum(wrong, spread(self.bare > 0.1, 1))
        self.age += 1
        if self.age < RENEW_EVERY:
            self._patch(photo, small, wrong)
        else:
            self._renew(photo, small, wrong, error)
        return self.paint.shown

    def _start(self, photo: Array, small: Array) -> Array:
        self.easel.reset()
        self.paint, self.seen = Coat(self.easel.whole(photo)), Coat(small)
        nothing: Array = np.zeros(size_of(small), np.float32)
        self.wear = self.bare = nothing  # bare: the scene there came in from outside the frame
        self._begin_round(nothing)
        return self.paint.shown

    def _begin_round(self, fading: Array) -> None:
        self.age, self.fading, self.patched = 0, fading, np.zeros_like(fading)
        self.travel = np.zeros((*fading.shape, 2), np.float32)

    def _carry(self, small: Array) -> None:
        # Against what was painted, and not the frame before, errors of motion don't add up.
        flow, camera = self.motion.between(self.seen.shown, small)
        centre = camera[len(camera) // 2, camera.shape[1] // 2]
        self.easel.follow(centre[::-1] * np.divide(size_of(self.paint.base), size_of(small)))
        if flow.any():
            self.travel = flow + warped(self.travel, flow)
            self.patched, self.fading, self.wear = (
                warped(each, flow) for each in (self.patched, self.fading, self.wear)
            )
            self.bare = warped(self.bare, flow, outside=1)
            self.wear += strain(flow) / STRETCH
        unfaded = 1 - 1 / max(1, FADE_FRAMES - self.age)
        for coat in (self.paint, self.seen):
            coat.carry(flow, self.travel, np.maximum(self.patched, unfaded * self.fading))

    def _lay(self, fresh: Array, small: Array, weight: Array) -> None:
        self.paint.patch(fresh, weight)
        self.seen.patch(small, weight)
        self.patched = np.maximum(self.patched, np.minimum(8 * weight, 1))
        self.bare, self.wear = self.bare * (1 - weight), self.wear * (1 - weight)

    def _fresh(self, photo: Array, weight: Array, context: int) -> tuple[Array, Array]:
        """The picture with fresh paint wherever the weight counts, and the weight there."""
        size = size_of(photo)
        boxes = cover(resized(weight, size) > 0.3, context)
        if boxes is None or self.easel.is_stale:
            return self.easel.whole(photo, kept=1 - float(weight.mean())), weight
        fresh, scratch = self.paint.shown.copy(), np.empty_like(self.paint.shown)
        covered = np.zeros(size, np.float32)
        for core, window in boxes:
            scratch[window] = self.easel.part(photo, window)
            fresh[core], covered[core] = scratch[core], 1
        return fresh, weight * resized(covered, size_of(weight))

    def _patch(self, photo: Array, small: Array, wrong: Array) -> None:
        if wrong.max() > 0.5:
            fresh, weight = self._fresh(photo, wrong, PATCH_CONTEXT)
            self._lay(fresh, small, weight)

    def _renew(self, photo: Array, small: Array, wrong: Array, error: Array) -> None:
        self.wear = self.wear + self.travel.any(2) / np.float32(RESAMPLINGS)
        due = (self.wear >= 1) | (self.patched > 0.5) | (self.bare > 0.5) | (error > STALE)
        weight, fresh = spread(due, HALO), self.paint.shown
        if due.any():
            fresh, weight = self._fresh(photo, weight, RENEWAL_CONTEXT)
            self._lay(fresh, small, wrong * weight)
        self.paint.rebase(self.travel, self.patched, fresh, weight)
        self.seen.rebase(self.travel, self.patched, small, weight)
        self.wear *= 1 - weight
        self._begin_round(weight)
