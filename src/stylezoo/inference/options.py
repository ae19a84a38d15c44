"""The options that the Python call and the command line share, checked and loaded once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from stylezoo.errors import StylezooError
from stylezoo.images.io import color_statistics, load_image, to_srgb
from stylezoo.inference.scale import Scale

Picture = Image.Image | Path | str
SCALES = (0.25, 64)


def open_picture(picture: Picture) -> Image.Image:
    if isinstance(picture, Image.Image):
        return to_srgb(picture)
    if isinstance(picture, Path | str):
        return load_image(picture)
    raise StylezooError(f"expected a PIL image, a path or a tensor, not {type(picture).__name__}")


@dataclass(frozen=True)
class Options:
    palette: tuple[Tensor, Tensor] | None = None  # a colour mean and covariance to impose
    keep_colors: bool = False
    strength: float = 1.0
    scale: Scale = 1.0
    mask: Image.Image | None = None  # mode L
    seed: int = 0
    origin: tuple[int, int] = (0, 0)  # the row and column of the picture's corner in the noise

    @classmethod
    def load(
        cls,
        style_colors: dict[str, list[float]],
        color: Picture | None = None,
        strength: float = 1.0,
        scale: Scale = 1.0,
        mask: Picture | None = None,
        seed: int = 0,
    ) -> Self:
        if not 0 <= strength <= 1:
            raise StylezooError(f"strength must be from 0 to 1, not {strength}")
        if scale != "auto" and (isinstance(scale, str) or not SCALES[0] <= scale <= SCALES[1]):
            raise StylezooError(
                f"scale must be auto or from {SCALES[0]} to {SCALES[1]}, not {scale}"
            )
        if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
            raise StylezooError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed}")
        palette = None
        if color is not None and color != "content":
            if color != "style" and isinstance(color, str) and not Path(color).exists():
                raise StylezooError(
                    f"color must be style, content or an image, and there is no file {color}"
                )
            colors = style_colors if color == "style" else color_statistics(open_picture(color))
            palette = torch.tensor([colors["mean"]]), torch.tensor([colors["covariance"]])
        weights = None
        if mask is not None:
            image = open_picture(mask)
            weights = image.convert("L")
            if image.mode == "RGBA":  # a cut-out marks its subject, whatever its colours
                weights = image.getchannel("A")
        return cls(palette, color == "content", strength, scale, weights, int(seed))
