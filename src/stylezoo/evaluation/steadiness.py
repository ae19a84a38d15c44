"""How much a picture changes when its photo hardly does."""

from dataclasses import dataclass

import torch
from torch import Tensor

from stylezoo.inference.ranges import measure_peaks
from stylezoo.inference.stylizer import Stylizer

NOISE = 2 / 255


@dataclass(frozen=True)
class Steadiness:
    """Differences are means, in grey levels. A corner is a quarter of each side."""

    growth: float  # the picture's change under sensor noise, over the photo's (root mean square)
    flat: float  # under ±1 on mid-grey, for all pixels alike or each by itself
    far_corner: float  # when the opposite corner turns black
    activation: float  # the largest that any layer gives


def steadiness(paint: Stylizer, photos: Tensor) -> Steadiness:
    """The worst of each figure over the photos."""
    random, pictures = torch.Generator().manual_seed(0), paint(photos)
    peaks = measure_peaks(paint.painter.networks, lambda: paint(photos)).values()

    noise = NOISE * torch.randn(photos.shape, generator=random).to(photos.device)
    noisy = (photos + noise).clamp(0, 1)
    growth = (paint(noisy) - pictures).flatten(1).norm(dim=1) / (noisy - photos).flatten(1).norm(
        dim=1
    )

    grey = torch.full_like(photos[:1], 128 / 255)
    speckle = torch.randn(grey.shape, generator=random).sign().to(photos.device)
    greys = torch.cat([grey + 1 / 255, grey - 1 / 255, grey + speckle / 255])
    flat = (paint(greys) - paint(grey)).abs().mean((1, 2, 3))

    rows, columns = (side // 4 for side in photos.shape[2:])
    blacked = photos.clone()
    blacked[..., :rows, :columns] = 0
    far = (paint(blacked) - pictures)[..., -rows:, -columns:].abs().mean((1, 2, 3))
    return Steadiness(
        growth.max().item(), 255 * flat.max().item(), 255 * far.max().item(), max(peaks)
    )
