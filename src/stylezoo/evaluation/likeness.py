"""How near pictures are to a painting, by a network and a measure that no loss uses."""

import torch
from PIL import Image
from torch import Tensor

from stylezoo.images.io import resize_short_side
from stylezoo.images.tensors import to_tensor
from stylezoo.losses.trunks import ResNet18

LAYERS = ("layer1", "layer2", "layer3")
SIDES = (256, 384, 512, 768)  # a tool may paint its strokes at any size
BATCH = 4
Gaussian = tuple[Tensor, Tensor]  # a mean and a covariance


def frechet(a: Gaussian, b: Gaussian) -> float:
    """The squared Fréchet distance between two Gaussians (Dowson and Landau 1982)."""
    values, vectors = torch.linalg.eigh(a[1])
    root = vectors * values.clamp_min(0).sqrt()
    shared = torch.linalg.eigvalsh(root.T @ b[1] @ root).clamp_min(0).sqrt().sum()
    return ((a[0] - b[0]).square().sum() + a[1].trace() + b[1].trace() - 2 * shared).item()


class Likeness:
    def __init__(self, trunk: ResNet18, painting: Image.Image) -> None:
        self.trunk = trunk
        self.paintings = [
            self._gaussians(to_tensor(resize_short_side(painting, side))) for side in SIDES
        ]

    @torch.no_grad()
    def _gaussians(self, images: Tensor) -> list[Gaussian]:
        batches = [self.trunk(some.to(self.trunk.mean.device)) for some in images.split(BATCH)]
        samples = (
            torch.cat([each[layer].transpose(0, 1).flatten(1) for each in batches], 1)
            for layer in LAYERS
        )
        return [(x.mean(1).cpu().double(), x.cov().cpu().double()) for x in samples]

    def distance(self, pictures: Tensor, photos: Tensor) -> float:
        """The pictures' distance as a share of the photos', at the painting's nearest size."""
        pairs = list(zip(self._gaussians(pictures), self._gaussians(photos), strict=True))
        return min(
            sum(
                frechet(goal, ours) / max(frechet(goal, theirs), 1e-12)
                for goal, (ours, theirs) in zip(painting, pairs, strict=True)
            )
            / len(LAYERS)
            for painting in self.paintings
        )
