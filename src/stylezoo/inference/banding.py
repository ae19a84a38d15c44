"""Running Fire modules on a CPU some rows at a time, with the same result.

Tensors over 32 MB come fresh from the kernel, and touching them costs as much as the layers.
"""

from itertools import groupby

import torch
from torch import Tensor, nn

from stylezoo.models.generators import Fire

BAND_BYTES = 2**23


class _Banded(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        if x.requires_grad or not x.is_cpu or x.nbytes < 4 * BAND_BYTES:
            return super().forward(x)
        reach = len(self)  # a row for each module
        out, rows = torch.empty_like(x), max(8 * reach, BAND_BYTES * x.shape[2] // x.nbytes)
        for start in range(0, x.shape[2], rows):
            above = min(start, reach)
            band = super().forward(x[:, :, start - above : start + rows + reach])
            out[:, :, start : start + rows] = band[:, :, above : above + rows]
        return out


def band(model: nn.Module) -> None:
    """Put each run of Fire modules in its first one's place, so that other layers keep theirs."""
    for block in [each for each in model.modules() if isinstance(each, nn.Sequential)]:
        for are_fires, run in groupby(list(enumerate(block)), lambda each: type(each[1]) is Fire):
            if are_fires:
                (first, *others), fires = zip(*run, strict=True)
                block[first] = _Banded(*fires)
                for place in others:
                    block[place] = nn.Identity()
