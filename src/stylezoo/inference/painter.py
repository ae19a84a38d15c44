"""One network, or a coarse and a fine one, made ready for inference."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from stylezoo.images.color import grain
from stylezoo.models import load_network
from stylezoo.models.layers import Network
from stylezoo.zoo.store import Checkpoint


def _tuned(network: Network, device: torch.device, dtype: torch.dtype) -> Network:
    """Fold batch norm into the convolutions and cast those; colour statistics stay float32."""
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential):
            for index in range(len(block) - 1):
                conv, norm = block[index], block[index + 1]
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    block[index], block[index + 1] = fuse_conv_bn_eval(conv, norm), nn.Identity()
    network.requires_grad_(False).to(device)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def with_margin(paint: Callable[[Tensor], Tensor], images: Tensor, margin: int) -> Tensor:
    """`paint` on the images with their border repeated outwards, cut back to their size."""
    if not margin:
        return paint(images)
    painted = paint(F.pad(images, (margin,) * 4, "replicate"))
    return painted.narrow(2, margin, images.shape[2]).narrow(3, margin, images.shape[3])


class Painter(nn.Module):
    """fine(coarse(photo)), or either alone, on images of any size."""

    def __init__(
        self, checkpoints: list[Checkpoint], device: torch.device, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self.stages = [
            _tuned(load_network(each.config["architecture"], each.weights), device, dtype)
            for each in checkpoints
        ]
        self.networks = nn.ModuleList(self.stages)
        self.textures = [each.config["recipe"]["texture"] for each in checkpoints]

    def stage(self, index: int, images: Tensor, noise: Tensor) -> Tensor:
        painted = self.stages[index].paint(images, noise)
        # A fine texture draws a whole picture; in second place, only its grain is wanted.
        return images + grain(painted) if index and self.textures[index] else painted

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        for index, network in enumerate(self.stages):
            paint = partial(self.stage, index, noise=noise)
            images = with_margin(paint, images, network.margin).clamp(0, 1)
        return images
