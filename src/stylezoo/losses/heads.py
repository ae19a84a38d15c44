"""Small edge and depth heads on frozen trunks: Cheng's structure-representation network.

`edge` and `depth` serve in training; the two judges, on ResNet-18, only score results.
pipelines/heads fits all four.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from stylezoo.losses.trunks import Features

FITTED = Path(__file__).with_name("fitted")
EDGE_LAYERS = {"relu1_2": 64, "relu2_2": 128, "relu3_3": 256, "relu4_3": 512, "relu5_3": 512}


def _resize(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, like.shape[2:], mode="bilinear")


class EdgeHead(nn.Module):
    """HED's side outputs, fused from coarse to fine into logits at the finest layer's size."""

    def __init__(self, layers: dict[str, int], width: int = 16) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self.sides = nn.ModuleDict({name: nn.Conv2d(n, width, 1) for name, n in layers.items()})
        self.fuse = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=1) for _ in range(len(layers) - 1)
        )
        self.out = nn.Conv2d(width, 1, 1)

    def forward(self, features: Features) -> Tensor:
        *finer, x = (side(features[name]) for name, side in self.sides.items())
        for fuse, side in zip(self.fuse, reversed(finer), strict=True):
            x = (side + _resize(fuse(x.relu()), side)).relu()
        return self.out(x).float()


class DepthHead(nn.Module):
    """Relative depth (far is high) at twice the first layer's size, up to a scale and a shift."""

    def __init__(self, layers: dict[str, int], width: int = 64) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self.project = nn.Conv2d(sum(layers.values()), width, 1)
        self.decode = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(width, width // 2, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(width // 2, 4, 3, padding=1),
            nn.PixelShuffle(2),
        )

    def hidden(self, features: Features) -> Tensor:
        """The first hidden layer, which the depth loss compares."""
        first = features[self.layers[0]]
        tokens = [_resize(features[name], first).permute(0, 2, 3, 1) for name in self.layers]
        joined = torch.cat([F.layer_norm(x, x.shape[-1:]) for x in tokens], dim=-1)
        return F.gelu(self.project(joined.permute(0, 3, 1, 2)))

    def forward(self, features: Features) -> Tensor:
        return self.decode(self.hidden(features)).float()


def new_head(name: str) -> EdgeHead | DepthHead:
    if name == "edge":
        return EdgeHead(EDGE_LAYERS)
    if name == "depth":
        return DepthHead({"layer6": 384, "layer9": 384, "layer12": 384})
    if name == "edge-judge":
        return EdgeHead({"image": 3, "stem": 64, "layer1": 64, "layer2": 128, "layer3": 256})
    return DepthHead({"layer3": 256, "layer2": 128, "layer4": 512})


def fitted_head(name: str, device: torch.device, dtype: torch.dtype) -> EdgeHead | DepthHead:
    head = new_head(name)
    head.load_state_dict(load_file(FITTED / f"{name}.safetensors"))
    return head.eval().requires_grad_(False).to(device, dtype)
