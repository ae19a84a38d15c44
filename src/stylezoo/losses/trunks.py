"""Frozen ImageNet trunks. Each maps images to features by name, in its own precision."""

from collections.abc import Collection
from functools import cache
from typing import Self

import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

from stylezoo.losses.pretrained import CONFIG, trunk_file
from stylezoo.losses.winograd import Winograd

Features = dict[str, Tensor]


class Trunk(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, values in (("mean", (0.485, 0.456, 0.406)), ("std", (0.229, 0.224, 0.225))):
            self.register_buffer(name, torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    def frozen(self, device: torch.device, dtype: torch.dtype) -> Self:
        """Cast the weights once, which autocast would do at every step."""
        self.eval().requires_grad_(False).to(device)
        for child in self.children():
            child.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self

    def standardize(self, images: Tensor) -> Tensor:
        dtype = next(self.parameters()).dtype
        return ((images - self.mean) / self.std).to(dtype, memory_format=torch.channels_last)


class VGG(Trunk):
    """VGG-16 or VGG-19, with layers named relu<block>_<index>.

    The first layer pads by replication: zeros there teach a generator to paint a frame.
    """

    DEPTHS = {"vgg16": (2, 2, 3, 3, 3), "vgg19": (2, 2, 4, 4, 4)}  # noqa: RUF012
    WIDTHS = (64, 128, 256, 512, 512)

    def __init__(self, name: str = "vgg16", first_padding: str = "replicate") -> None:
        super().__init__()
        self.first_padding = first_padding
        self.convs = nn.ModuleDict()
        channels = 3
        for block, (depth, width) in enumerate(zip(self.DEPTHS[name], self.WIDTHS, strict=True), 1):
            for index in range(1, depth + 1):
                padding = 0 if channels == 3 else 1
                self.convs[f"relu{block}_{index}"] = nn.Conv2d(channels, width, 3, padding=padding)
                channels = width

    @classmethod
    def pretrained(cls, name: str = "vgg16", first_padding: str = "replicate") -> Self:
        vgg = cls(name, first_padding)
        with safe_open(trunk_file(name), "pt") as file:
            keys = [key for key in file.keys() if key.startswith("features.")]  # noqa: SIM118
            vgg.load_torchvision({key: file.get_tensor(key) for key in keys})
        return vgg

    def load_torchvision(self, state: dict[str, Tensor]) -> None:
        indices = sorted({int(key.split(".")[1]) for key in state if key.startswith("features.")})
        for index, conv in zip(indices, self.convs.values(), strict=True):
            conv.load_state_dict({k: state[f"features.{index}.{k}"] for k in ("weight", "bias")})

    def frozen(self, device: torch.device, dtype: torch.dtype) -> Self:
        super().frozen(device, dtype)
        if device.type == "cpu" and dtype == torch.float32:
            # Narrower layers lose the gain to copying tiles, and the last block to reading kernels.
            for name, conv in self.convs.items():
                if isinstance(conv, nn.Conv2d) and conv.in_channels >= 128 and name < "relu5":
                    self.convs[name] = Winograd(conv)
        return self

    def forward(self, images: Tensor, layers: Collection[str]) -> Features:
        """The named layers from one pass, which stops at the deepest of them."""
        if not layers:
            return {}
        x = F.pad(self.standardize(images), (1, 1, 1, 1), self.first_padding)
        features: Features = {}
        for name, conv in self.convs.items():
            if len(features) == len(set(layers)):
                break
            if name.endswith("_1") and name != "relu1_1":
                x = F.max_pool2d(x, 2)
            x = conv(x).relu_()
            if name in layers:
                features[name] = x
        return features


class Dino(Trunk):
    """DINOv2-small's layers 6, 9 and 12 as maps, one token per 16 pixels of the image."""

    LAYERS = (6, 9, 12)
    PATCH = 14

    def __init__(self) -> None:
        from transformers import Dinov2Model, logging

        super().__init__()
        logging.disable_progress_bar()
        config = trunk_file("dinov2", CONFIG)
        self.model = Dinov2Model.from_pretrained(trunk_file("dinov2").parent, config=config)

    def frozen(self, device: torch.device, dtype: torch.dtype) -> Self:
        if device.type == "cpu":  # its fused attention is slower than plain matrix products
            self.model.set_attn_implementation("eager")
        return super().frozen(device, dtype)

    def forward(self, images: Tensor) -> Features:
        rows, columns = (max(1, side // 16) for side in images.shape[2:])
        size = (rows * self.PATCH, columns * self.PATCH)
        x = self.standardize(F.interpolate(images, size, mode="bilinear"))
        states = self.model(x, output_hidden_states=True).hidden_states
        return {
            f"layer{layer}": states[layer][:, 1:].unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
            for layer in self.LAYERS
        }


class ResNet18(Trunk):
    """The judges' trunk. It shares no weights with any loss."""

    def __init__(self) -> None:
        from torchvision.models import resnet18

        super().__init__()
        self.model = resnet18()
        self.model.load_state_dict(load_file(trunk_file("resnet18")))

    def forward(self, images: Tensor) -> Features:
        features = {"image": self.standardize(images)}
        features["stem"] = self.model.bn1(self.model.conv1(features["image"])).relu_()
        x = self.model.maxpool(features["stem"])
        for name in ("layer1", "layer2", "layer3", "layer4"):
            x = features[name] = getattr(self.model, name)(x)
        return features


@cache
def frozen_vgg(name: str, device: torch.device, dtype: torch.dtype) -> VGG:
    with torch.random.fork_rng(devices=[]):  # or a critic's first weights would depend on the cache
        return VGG.pretrained(name).frozen(device, dtype)


@cache
def frozen_dino(device: torch.device, dtype: torch.dtype) -> Dino:
    with torch.random.fork_rng(devices=[]):
        return Dino().frozen(device, dtype)
