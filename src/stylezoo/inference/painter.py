"""The one way to run a network, which the stylizer, exports and previews share."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from stylezoo.images.color import grain
from stylezoo.inference.tiling import WHOLE, Tile, Tiling
from stylezoo.models import load_network
from stylezoo.models.layers import Network
from stylezoo.zoo.store import SavedModel

Field = Callable[[int, int, int, int], Tensor]  # as `Noise`: top, left, height, width to a window


def _in_own_precision(layer: nn.Conv2d, inputs: tuple[Tensor]) -> tuple[Tensor] | None:
    return None if inputs[0].dtype == layer.weight.dtype else (inputs[0].to(layer.weight.dtype),)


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
            layer.register_forward_pre_hook(_in_own_precision)
    return network


def run_network(
    network: Network,
    images: Tensor,
    noise: Field,
    tiling: Tiling | None = None,
    grain_only: bool = False,
) -> Tensor:
    """The network's pictures as users get them: with its margin and noise, and from 0 to 1.

    Without a tiling, the images are float and on the network's device, and are painted whole.
    """

    def work(window: Tensor, tile: Tile) -> Tensor:
        count, _, height, width = window.shape
        field = window
        if network.uses_noise:
            top, left = (span.start for span in tile.window)
            field = noise(top, left, height, width).expand(count, -1, -1, -1)
        painted = network.paint(window, field)
        return window + grain(painted) if grain_only else painted

    margin, (height, width) = network.margin, images.shape[2:]
    if margin:
        images = F.pad(images, (margin,) * 4, "replicate")
    painted = tiling.map(work, images) if tiling else work(images, WHOLE).clamp(0, 1)
    return painted.narrow(2, margin, height).narrow(3, margin, width)


class Painter(nn.Module):
    """fine(coarse(photo)), or either alone, on images of any size."""

    def __init__(
        self, saved_models: list[SavedModel], device: torch.device, dtype: torch.dtype
    ) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):  # a new network draws weights before it loads any
            self.stages = [
                _tuned(load_network(each.config["architecture"], each.weights), device, dtype)
                for each in saved_models
            ]
        self.networks = nn.ModuleList(self.stages)
        self.textures = [each.config["recipe"]["texture"] for each in saved_models]

    def stage(
        self, index: int, images: Tensor, noise: Field, tiling: Tiling | None = None
    ) -> Tensor:
        # A fine texture draws a whole picture; in second place, only its grain is wanted.
        grain_only = index > 0 and self.textures[index]
        return run_network(self.stages[index], images, noise, tiling, grain_only)

    def forward(self, images: Tensor, noise: Field, tilings: Sequence[Tiling] = ()) -> Tensor:
        for index in range(len(self.stages)):
            images = self.stage(index, images, noise, tilings[index] if tilings else None)
        return images
