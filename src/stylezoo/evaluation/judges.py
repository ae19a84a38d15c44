"""Cheng's Fig. 10: does a picture keep its photo's depth and edges?

The judges share no weights with the losses, so a generator can't have learnt to please them.
"""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchmetrics.functional.image import structural_similarity_index_measure as ssim

from stylezoo.losses.heads import fitted_head
from stylezoo.losses.trunks import ResNet18

DEPTH_RANGE = 4.0  # a standardised depth map spans about four deviations


class Judges:
    def __init__(self, device: torch.device) -> None:
        self.trunk = ResNet18().frozen(device, torch.float32)
        self.depth, self.edge = (
            fitted_head(f"{n}-judge", device, torch.float32) for n in ("depth", "edge")
        )

    @torch.no_grad()
    def maps(self, images: Tensor) -> dict[str, Tensor]:
        """The image, its depth with mean 0 and deviation 1, and its edges."""
        features = self.trunk(images)
        depth = F.interpolate(self.depth(features), scale_factor=2.0, mode="bilinear")
        depth = F.layer_norm(depth, depth.shape[1:])
        return {"image": images, "depth": depth, "edge": self.edge(features).sigmoid()}

    def compare(self, pictures: Tensor, photos: Tensor) -> dict[str, Tensor]:
        """SSIM and RMSE of each map, averaged over the batch."""
        scores, theirs = {}, self.maps(photos)
        for name, ours in self.maps(pictures).items():
            similarity = ssim(
                ours, theirs[name], data_range=DEPTH_RANGE if name == "depth" else 1.0
            )
            scores[f"{name}_ssim"] = torch.as_tensor(similarity)
            scores[f"{name}_rmse"] = (ours - theirs[name]).square().mean((1, 2, 3)).sqrt().mean()
        return scores
