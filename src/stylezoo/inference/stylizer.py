"""What `stylezoo.load` returns."""

from functools import lru_cache
from typing import overload

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from stylezoo.errors import StylezooError
from stylezoo.hardware import pick_device, pick_dtype
from stylezoo.images.color import GUIDED_RADIUS, keep_colors, match_colors
from stylezoo.images.io import check_size, opaque, with_alpha_of
from stylezoo.images.tensors import to_dtype, to_image, to_pixels
from stylezoo.inference.options import Options, Picture, open_picture
from stylezoo.inference.painter import Painter
from stylezoo.inference.tiling import Tile, Tiling
from stylezoo.models.noise import Noise
from stylezoo.zoo.store import Checkpoint

GPU_TILE = 2048  # smaller tiles would leave a GPU waiting for its kernels to be launched
_noise = lru_cache(maxsize=4)(Noise)


def _resized(images: Tensor, size: tuple[int, int]) -> Tensor:
    if images.shape[2:] == size:
        return images
    if images.dtype == torch.uint8:
        return F.interpolate(images, size, mode="bicubic", antialias=True)
    return to_dtype(
        F.interpolate(images.float(), size, mode="bicubic", antialias=True), images.dtype
    )


class Stylizer:
    """Call it on a PIL image, a path or an N×3×H×W float tensor; see `__call__` for the options."""

    def __init__(
        self,
        checkpoints: list[Checkpoint],
        device: str | torch.device | None = None,
        precision: str = "auto",
    ) -> None:
        self.name = "+".join(each.name for each in checkpoints)
        self.device = pick_device(device)
        dtype = pick_dtype(self.device, precision)
        self.painter = Painter(checkpoints, self.device, dtype)
        self.style_colors = checkpoints[0].config["style"]["colors"]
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
        self.finishing = Tiling(self.device, max(512, least), 2 * GUIDED_RADIUS)

    def __repr__(self) -> str:
        return f"<Stylizer {self.name} on {self.device}>"

    @overload
    def __call__(
        self,
        image: Tensor,
        *,
        color: Picture | None = None,
        strength: float = 1.0,
        scale: float = 1.0,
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
        scale: float = 1.0,
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Image.Image: ...

    def __call__(
        self,
        image: Picture | Tensor,
        *,
        color: Picture | None = None,
        strength: float = 1.0,
        scale: float = 1.0,
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Image.Image | Tensor:
        """The styled image, of the input's size. A tensor comes back on its own device and dtype.

        color: "content" keeps the photo's colours; "style" or an image imposes that palette.
        strength: from 0, the photo, to 1.
        scale: the size of the strokes; 2 doubles them, by painting at half the resolution.
        mask: white is styled and black is kept. It is stretched to the image.
        seed: for the noise of coarse and fine modules.
        """
        self.require_photo_model()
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
        height, width = (max(1, round(side / options.scale)) for side in size)
        check_size(width, height, f"the image at scale {options.scale}")
        pictures = _resized(photos, (height, width))
        pictures = self.painter(pictures, _noise(options.seed, self.device), self.tilings)
        pictures = _resized(pictures, size)
        if options.palette or options.keep_colors or options.mask or options.strength < 1:
            return self._finish(pictures, photos, options)
        return pictures

    def _finish(self, pictures: Tensor, photos: Tensor, options: Options) -> Tensor:
        """Set the colours, then blend with the photo."""
        height, width = photos.shape[2:]
        mask = None
        if options.mask:
            mask = to_pixels(options.mask.resize((width, height), Image.Resampling.BILINEAR))

        def finished(picture: Tensor, photo: Tensor) -> Tensor:
            def work(styled: Tensor, tile: Tile) -> Tensor:
                original = tile.read(photo, self.device)
                if options.palette:
                    styled = match_colors(styled, *(x.to(self.device) for x in options.palette))
                elif options.keep_colors:
                    styled = keep_colors(styled, original)
                weight = 1 if mask is None else tile.read(mask, self.device)
                return original.lerp(styled.clamp(0, 1), options.strength * weight)

            return self.finishing.map(work, picture)

        for index in range(len(photos)):
            pictures[index] = finished(pictures[index, None], photos[index, None])[0]
        return pictures
