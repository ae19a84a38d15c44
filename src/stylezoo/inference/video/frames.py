"""Painting a clip's frames, one after another and without looking ahead."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from stylezoo.errors import StylezooError
from stylezoo.images.io import check_size, opaque, to_srgb
from stylezoo.inference.options import Options
from stylezoo.inference.scale import enlarged, working_size
from stylezoo.inference.scale import resized as resized_batch
from stylezoo.inference.stylizer import Stylizer
from stylezoo.inference.video.bars import Bars
from stylezoo.inference.video.easel import Easel
from stylezoo.inference.video.fields import Array, from_batch, size_of, to_batch, to_bytes
from stylezoo.inference.video.light import Light
from stylezoo.inference.video.steady import Steadier


class FramePainter:
    """Call it on each H×W×3 or H×W×4 uint8 frame in turn. Alpha and bars stay as they are."""

    def __init__(self, stylizer: Stylizer, options: Options, steady: bool) -> None:
        self.stylizer, self.options, self.steady = stylizer, options, steady
        self.layout: object = None
        self.size = (0, 0)

    def __call__(self, frame: Array) -> Array:
        photo = frame if frame.shape[2] == 3 else np.array(opaque(Image.fromarray(frame)))
        if size_of(frame) != self.size:
            self.size, self.bars, self.layout = size_of(frame), Bars(), None
        box = self.bars.inside(photo)
        if box != self.layout:
            self.layout, self.light = box, Light()
            self.steadier = Steadier(Easel(self.stylizer, self.options))
        picture = photo.copy()
        paint = self._steadily if self.steady else self._alone
        picture[box] = paint(np.ascontiguousarray(photo[box]))
        picture = from_batch(self.stylizer.blend(to_batch(picture), to_batch(photo), self.options))
        return picture if photo is frame else np.dstack([picture, frame[..., 3]])

    def _alone(self, photo: Array) -> Array:
        light = Light()
        light.meter(photo)
        options = replace(self.options, strength=1, mask=None)
        picture = from_batch(self.stylizer.paint(to_batch(light.stretched(photo)), options))
        return to_bytes(light.squeezed(picture.astype(np.float32), photo))

    def _steadily(self, photo: Array) -> Array:
        size = size_of(photo)
        working = working_size(size, self.options.scale)
        check_size(working[1], working[0], f"the frame at scale {self.options.scale}")
        photo = from_batch(resized_batch(to_batch(photo), working))
        self.light.meter(photo)
        picture = self.light.squeezed(self.steadier(self.light.stretched(photo)), photo)
        resize = enlarged if working < size else resized_batch
        return from_batch(resize(to_batch(to_bytes(picture)), size))


def _pixels(frame: object) -> Array:
    if isinstance(frame, Image.Image):
        return np.array(to_srgb(frame, "a frame"))
    found = type(frame).__name__
    if isinstance(frame, np.ndarray):
        if frame.dtype == np.uint8 and frame.shape[2:] in ((3,), (4,)):
            check_size(frame.shape[1], frame.shape[0], "a frame")
            return np.array(frame, order="C")
        found = f"{'×'.join(map(str, frame.shape))} {frame.dtype}"
    raise StylezooError(f"expected a frame as a PIL image or an H×W×3 uint8 array, not {found}")


def paint_frames[AnyFrame: (Image.Image, np.ndarray)](
    stylizer: Stylizer, frames: Iterable[AnyFrame], options: Options, steady: bool
) -> Iterator[AnyFrame]:
    paint = FramePainter(stylizer, options, steady)
    for frame in frames:
        picture = paint(_pixels(frame))
        yield Image.fromarray(picture) if isinstance(frame, Image.Image) else picture
