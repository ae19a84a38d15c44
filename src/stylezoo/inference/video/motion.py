"""How a picture has moved: as a whole, with the camera, and in parts.

Optical flow is arbitrary where a photo is flat, and paint makes that visible. So everything moves
with the camera, except where flow explains the photo plainly better.
"""

import cv2
import numpy as np

from stylezoo.inference.video.fields import Array, blurred, places, size_of, to_bytes, warped

SMALLEST = 32  # pixels a side, for DIS's pyramid
EDGE = 8  # pixels; flow is no use this near the border
FEWEST_CORNERS = 8
STILL = 0.04  # pixels; sensor noise alone moves a tracked corner about half as far
UNEXPLAINED = 1  # grey levels, averaged over a few pixels


def _camera(earlier: Array, now: Array) -> Array:
    """The shift, turn and zoom that most corners share, if they span the picture; else no flow."""
    size = size_of(now)
    still = np.zeros((*size, 2), np.float32)
    corners = cv2.goodFeaturesToTrack(now, 150, 0.003, max(size) / 24)
    if corners is None:
        return still
    sources, tracked, _ = cv2.calcOpticalFlowPyrLK(
        now, earlier, corners, None, winSize=(15, 15), minEigThreshold=2e-3
    )
    corners, sources = (each.reshape(-1, 2)[tracked.ravel() > 0] for each in (corners, sources))
    if len(corners) < FEWEST_CORNERS:
        return still
    # Moving things may hold most of the corners. A few that stand still outvote them.
    least, usual = np.quantile(np.hypot(*(sources - corners).T), [0.12, 0.5])
    if least < STILL + usual / 10:
        return still
    affine, agree = cv2.estimateAffinePartial2D(corners, sources, method=cv2.LMEDS)
    if affine is None:
        return still
    misses = np.hypot(*(corners @ affine[:, :2].T + affine[:, 2] - sources).T)
    span = np.ptp(corners[agree.ravel() > 0], axis=0) / size[::-1]
    # One thing that moves before a plain wall is not the camera.
    if np.median(misses) > STILL + usual / 3 or span.max() < 0.7 or span.min() < 0.1:
        return still
    return cv2.transform(places(size), affine - np.eye(2, 3))


def strain(flow: Array) -> Array:
    """How much a flow stretches, squeezes or shears each place. Turning is no strain."""
    across, down = (cv2.Sobel(flow, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    parts = across[..., 0], down[..., 1], across[..., 1] + down[..., 0]
    return np.abs(parts).max(0)


class Motion:
    def __init__(self) -> None:
        self.flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self.flow.setFinestScale(1)

    def between(self, earlier: Array, now: Array) -> tuple[Array, Array]:
        """The flow from one picture back to an earlier one, and the camera's part of it."""
        earlier, now = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (earlier, now))

        def error(guess: Array) -> Array:
            change = guess - now  # its smooth part is a change of light, which is no motion
            return blurred(np.abs(change - cv2.blur(change, (9, 9))), 2)

        now_bytes = to_bytes(now)
        camera = _camera(to_bytes(earlier), now_bytes)
        aligned = earlier
        if camera.any():  # what came in from outside the frame tells nothing
            aligned = warped(earlier, camera, cv2.INTER_CUBIC, outside=np.nan)
            aligned = np.where(np.isnan(aligned), now, aligned)
        left = error(aligned)
        if left[EDGE:-EDGE, EDGE:-EDGE].max() < 2 * UNEXPLAINED:
            return camera, camera
        own = self.flow.calc(now_bytes, to_bytes(aligned), None)
        better = left > 1.5 * error(warped(aligned, own, cv2.INTER_CUBIC)) + UNEXPLAINED
        moving = cv2.morphologyEx(better.astype(np.float32), cv2.MORPH_CLOSE, np.ones((15, 15)))
        return camera + own * cv2.blur(moving, (5, 5))[..., None], camera
