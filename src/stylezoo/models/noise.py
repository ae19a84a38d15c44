"""Seeded Gaussian noise that is a function of the pixel's position.

A tile, a video frame, a GPU and an ONNX file therefore all see the noise that the whole picture
would, and none has to hold more of it than it uses.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

PERIOD = 16381


class Noise(nn.Module):
    """Looks up one table at the sum of a shuffled row number and a shuffled column number."""

    table: Tensor
    rows: Tensor
    columns: Tensor

    def __init__(self, seed: int, device: torch.device) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.register_buffer("table", torch.randn(PERIOD, generator=generator).repeat(2))
        for name in ("rows", "columns"):
            self.register_buffer(
                name, torch.randperm(PERIOD, generator=generator, dtype=torch.int32)
            )
        self.to(device)

    def forward(self, top: int, left: int, height: int, width: int) -> Tensor:
        """A 1×1×height×width window of the field."""
        rows = self.rows[(torch.arange(height, device=self.table.device) + top) % PERIOD]
        columns = self.columns[(torch.arange(width, device=self.table.device) + left) % PERIOD]
        indices = (rows[:, None] + columns).flatten()
        return self.table.index_select(0, indices).view(1, 1, height, width)


def noise_cells(noise: Tensor, scale: int) -> Tensor:
    """Four samples from each cell of `scale` pixels, at offsets that no other scale uses."""
    start, step = scale // 4, scale // 2
    cells = F.pixel_unshuffle(noise[:, :, start::step, start::step], 2)
    return cells.contiguous(memory_format=torch.channels_last)
