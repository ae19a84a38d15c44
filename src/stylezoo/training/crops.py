"""Random crops on the device. Their places are tensors, so that a CUDA graph can replay them."""

import torch
import torch.nn.functional as F
from torch import Tensor

PAINTING_CROPS = 2
MAGNIFICATION = 1.25  # a painting's crop is enlarged or reduced by up to this factor


def jittered(images: Tensor, side: int, dice: Tensor) -> Tensor:
    """A square of this side from each image, at the place that two uniform numbers give."""
    slack = images.shape[2] - side
    if not slack:
        return images
    rows, columns = (dice[:, None] * slack).long() + torch.arange(side, device=images.device)
    cut = images.permute(0, 2, 3, 1).index_select(1, rows).index_select(2, columns)
    return cut.permute(0, 3, 1, 2)


def painting_crops(painting: Tensor, side: int, dice: Tensor) -> Tensor:
    """A square for each row of four uniform numbers: its size, place and mirroring."""
    size, x, y, mirror = (2 * dice - 1).T
    height, width = painting.shape[2:]
    extent = side * torch.pow(MAGNIFICATION, size)
    wide, high, zero = extent / width, extent / height, torch.zeros_like(size)
    rows = [
        *(torch.where(mirror < 0, -wide, wide), zero, x * (1 - wide).clamp_min(0)),
        *(zero, high, y * (1 - high).clamp_min(0)),
    ]
    shape = [len(dice), 3, side, side]
    grid = F.affine_grid(torch.stack(rows, 1).view(-1, 2, 3), shape, align_corners=False)
    paintings = painting.expand(len(dice), -1, -1, -1)
    return F.grid_sample(paintings, grid, "bicubic", "reflection", align_corners=False).clamp(0, 1)
