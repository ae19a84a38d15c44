"""Conversions between PIL images and tensors."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def to_pixels(image: Image.Image) -> Tensor:
    """An RGB or L image as 1×C×H×W uint8, channels last in memory."""
    array = np.array(image).reshape(1, image.height, image.width, -1)
    return torch.from_numpy(array).permute(0, 3, 1, 2)


def to_float(images: Tensor) -> Tensor:
    return images.float().div_(255) if images.dtype == torch.uint8 else images.float()


def to_dtype(images: Tensor, dtype: torch.dtype) -> Tensor:
    """Float images as `dtype`, clamped to the displayable range."""
    images = images.clamp(0, 1)
    return images.mul_(255).round_().to(dtype) if dtype == torch.uint8 else images.to(dtype)


def to_tensor(image: Image.Image) -> Tensor:
    return to_float(to_pixels(image))


def to_image(image: Tensor) -> Image.Image:
    """The first image of a float or uint8 batch, with three channels or one."""
    pixels = image[:1].detach()
    if pixels.dtype != torch.uint8:
        pixels = to_dtype(pixels, torch.uint8)
    return Image.fromarray(pixels[0].permute(1, 2, 0).squeeze(2).cpu().numpy())
