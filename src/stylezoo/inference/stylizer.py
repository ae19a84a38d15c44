"""What `stylezoo.load` returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stylezoo.errors import StylezooError
from stylezoo.hardware import pick_device, pick_dtype
from stylezoo.images.color import (
    DETAIL_RADIUS,
    KEPT_COLORS_REACH,
    TONE_CELL,
    add_detail,
    keep_colors,
    match_colors,
)
from stylezoo.images.io import check_size, opaque, with_alpha_of
from stylezoo.images.tensors import to_image, to_pixels
from stylezoo.inference.options import Options, Picture, open_picture
from stylezoo.inference.painter import Field, Painter
from stylezoo.inference.scale import Scale, doubled, enlarged, resized, working_size
from stylezoo.inference.tiling import Tile, Tiling
from stylezoo.models.noise import Noise
from stylezoo.zoo.store import SavedModel

GPU_TILE = 2048  # smaller tiles would leave a GPU waiting for its kernels to be launched
WIDE_VIEW, COAT_TILE, COAT_REACH = 128, 1024, 32
_seeded_noise = lru_cache(maxsize=4)(Noise)


class Stylizer:
    """Call it on a PIL image, a path or an N×3×H×W float tensor; see `__call__` for the options."""

    def __init__(
        self,
        saved_models: list[SavedModel],
        device: str | torch.device | None = None,
        precision: str = "auto",
    ) -> None:
        self.name = "+".join(each.name for each in saved_models)
        self.device = pick_device(device)
        dtype = pick_dtype(self.device, precision)
        self.painter = Painter(saved_models, self.device, dtype)
        self.style_colors = saved_models[0].config["style"]["colors"]
        self.is_texture = self.painter.textures[0]
        least = 0 if self.device.type == "cpu" else GPU_TILE
        self.tilings = [
            Tiling(
                self.device,
                max(each.tile, least),
                each.reach,
                each.multiple,
                each.largest_untiled * 2 // dtype.itemsize,
            )
            for each in self.painter.stages
        ]
        self.finishing = Tiling(self.device, max(512, least), 0, multiple=2 * TONE_CELL)

    def __repr__(self) -> str:
        return f"<Stylizer {self.name} on {self.device}>"

    @overload
    def __call__(
        self,
        image: Tensor,
        *,
        color: Picture | None = None,
        strength: float = 1.0,
        scale: Scale | None = None,
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Tensor: ...

    @overload
    def __call__(
        self,
        image: Picture,
        *,
        color: Picture | None = None,
        strength: float = 1.0,
        scale: Scale | None = None,
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Image.Image: ...

    def __call__(
        self,
        image: Picture | Tensor,
        *,
        color: Picture | None = None,
        strength: float = 1.0,
        scale: Scale | None = None,
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Image.Image | Tensor:
        """The styled image, of the input's size. A tensor comes back on its own device and dtype.

        color: "content" keeps the photo's colours; "style" or an image imposes that palette.
        strength: from 0, the photo, to 1.
        scale: the size of the strokes; 2 doubles them, by painting at half the resolution.
            "auto", the default for all but tensors, gives a large photo the look of its copy at
            about 1,000 pixels.
        mask: white is styled and black is kept. It is stretched to the image.
        seed: for the noise that most networks paint from.
        """
        self.require_photo_model()
        if scale is None:
            scale = 1.0 if isinstance(image, Tensor) else "auto"
        options = Options.load(self.style_colors, color, strength, scale, mask, seed)
        if not isinstance(image, Tensor):
            return self.paint_image(open_picture(image), options)
        if image.shape[1:-2] != (3,) or not len(image) or not image.is_floating_point():
            found = f"{'×'.join(map(str, image.shape))} {image.dtype}"
            raise StylezooError(f"expected an N×3×H×W float tensor, not {found}")
        check_size(image.shape[3], image.shape[2], "the tensor")
        # Resampling overshoots a little; a range of 0 to 255 or -1 to 1 is a mistake.
        if not (image.amin() >= -0.5 and image.amax() <= 1.5):
            raise StylezooError("expected a tensor with finite values from 0 to 1")
        return self.paint(image, options)

    def frames[AnyFrame: (Image.Image, np.ndarray)](
        self,
        frames: Iterable[AnyFrame],
        *,
        steady: bool = True,
        color: Picture | None = None,
        strength: float = 1.0,
        scale: Scale = "auto",
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Iterator[AnyFrame]:
        """Style PIL images or H×W×3 uint8 RGB arrays, yielding each before the next is taken.

        steady: paint moves with the scene. Otherwise each frame is painted alone.
        """
        from stylezoo.inference.video.frames import paint_frames

        self.require_photo_model()
        options = Options.load(self.style_colors, color, strength, scale, mask, seed)
        return paint_frames(self, frames, options, steady)

    def require_photo_model(self) -> None:
        if self.is_texture:
            raise StylezooError(
                f"{self.name} draws from noise and ignores photos; use `stylezoo texture`"
            )

    def texture(
        self,
        size: tuple[int, int],
        *,
        color: Picture | None = None,
        scale: float = 1.0,
        seed: int = 0,
    ) -> Image.Image:
        """A texture of `size`, which is (width, height), drawn from noise."""
        if not self.is_texture:
            raise StylezooError(
                f"{self.name} needs a photo; `stylezoo list` marks the texture modules"
            )
        if color == "content":
            raise StylezooError(
                "a texture has no content to take colours from; give style or an image"
            )
        check_size(*size, "the texture")
        blank = torch.zeros(1, 3, 1, 1, dtype=torch.uint8).expand(1, 3, size[1], size[0])
        return to_image(
            self.paint(blank, Options.load(self.style_colors, color, scale=scale, seed=seed))
        )

    def paint_image(self, image: Image.Image, options: Options) -> Image.Image:
        """`paint` for a loaded image, whose alpha is carried through."""
        return with_alpha_of(image, to_image(self.paint(to_pixels(opaque(image)), options)))

    @torch.no_grad()
    def paint(self, photos: Tensor, options: Options) -> Tensor:
        """Style a float or uint8 batch. Only one tile at a time is float, and on the device."""
        size = photos.shape[2], photos.shape[3]
        small = working_size(size, options.scale)
        check_size(small[1], small[0], f"the image at scale {options.scale}")
        noise = self._noise(options)
        pictures = self.painter(resized(photos, small), noise, self.tilings)
        if small[0] * small[1] >= size[0] * size[1]:
            pictures = self.recolor(resized(pictures, size), photos, options)
        else:
            middle = doubled(small, size)
            pictures = self._with_detail(resized(pictures, middle), noise)
            pictures = enlarged(self.recolor(pictures, photos, options, stroke=2), size)
        return self.blend(pictures, photos, options)

    def _noise(self, options: Options) -> Field:
        noise, (row, column) = _seeded_noise(options.seed, self.device), options.origin
        return lambda top, left, height, width: noise(row + top, column + left, height, width)

    def _with_detail(self, pictures: Tensor, noise: Field) -> Tensor:
        """Enlarged pictures with the finest strokes of a second coat, by the last network."""
        last = len(self.tilings) - 1
        if self.is_texture and not last:  # it would draw something unrelated
            return pictures
        tiling = self.tilings[last]
        if tiling.reach > WIDE_VIEW:  # that places large motifs, which the coat doesn't keep
            tiling = replace(tiling, side=COAT_TILE, reach=COAT_REACH, largest_untiled=0)
        coat = self.painter.stage(last, pictures, noise, tiling)
        return self._combine(add_detail, pictures, coat)

    def recolor(
        self, pictures: Tensor, photos: Tensor, options: Options, stroke: int = 1
    ) -> Tensor:
        """The pictures, whose strokes were enlarged `stroke` times, in the options' colours."""
        if options.palette:
            mean, covariance = (each.to(self.device) for each in options.palette)
            return self._combine(lambda styled: match_colors(styled, mean, covariance), pictures)
        if options.keep_colors:
            photos = resized(photos, (pictures.shape[2], pictures.shape[3]))
            keep = partial(keep_colors, cell=stroke * TONE_CELL)
            return self._combine(keep, pictures, photos, reach=stroke * KEPT_COLORS_REACH)
        return pictures

    def blend(self, pictures: Tensor, photos: Tensor, options: Options) -> Tensor:
        """Finished pictures over their photos, by the options' strength and mask."""
        if options.strength == 1 and not options.mask:
            return pictures
        masks = []
        if options.mask:
            mask = options.mask.resize(
                [photos.shape[3], photos.shape[2]], Image.Resampling.BILINEAR
            )
            masks = [to_pixels(mask).expand(len(photos), -1, -1, -1)]

        def blended(styled: Tensor, photo: Tensor, weight: Tensor | float = 1) -> Tensor:
            return photo.lerp(styled, options.strength * weight)

        return self._combine(blended, pictures, photos, *masks, reach=0)

    def _combine(
        self, function: Callable[..., Tensor], *batches: Tensor, reach: int = DETAIL_RADIUS
    ) -> Tensor:
        """`function` of one image from each batch, in tiles, written over the first batch."""

        def work(others: list[Tensor], window: Tensor, tile: Tile) -> Tensor:
            return function(window, *(tile.read(each, self.device) for each in others))

        tiling = replace(self.finishing, reach=reach)
        for picture, *others in zip(*(batch.split(1) for batch in batches), strict=True):
            picture.copy_(tiling.map(partial(work, others), picture))
        return batches[0]
