"""The reference: the recipe of pytorch/examples' fast_neural_style, in eager float32."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.losses.equations import distance, gram
from stylezoo.losses.trunks import VGG, Features
from stylezoo.models.generators import Residual

LAYERS = ("relu1_2", "relu2_2", "relu3_3", "relu4_3")
STYLE_WEIGHT = 1e5  # relative to the content term


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, padding_mode="reflect")


def _normed(inputs: int, outputs: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [
        _conv(inputs, outputs, kernel, stride),
        nn.InstanceNorm2d(outputs, affine=True),
        nn.ReLU(),
    ]


def network() -> nn.Module:
    """Johnson's network, on pixels from 0 to 255."""
    return nn.Sequential(
        *_normed(3, 32, 9),
        *_normed(32, 64, 3, 2),
        *_normed(64, 128, 3, 2),
        *(Residual(*_normed(128, 128, 3), *_normed(128, 128, 3)[:2]) for _ in range(5)),
        nn.Upsample(scale_factor=2),
        *_normed(128, 64, 3),
        nn.Upsample(scale_factor=2),
        *_normed(64, 32, 3),
        _conv(32, 3, 9),
    )


def training_step(style: Tensor) -> Callable[[Tensor], None]:
    """One update on a uint8 batch: Adam at 1e-3, both images through all of VGG, plain Grams."""
    net, vgg = network().to(style.device), VGG.pretrained(first_padding="constant")
    vgg.requires_grad_(False).to(style.device)
    optimizer = torch.optim.Adam(net.parameters(), 1e-3)

    def features(images: Tensor) -> Features:
        x, found = F.pad((images / 255 - vgg.mean) / vgg.std, (1, 1, 1, 1)), {}
        for name, conv in list(vgg.convs.items())[:10]:
            x = F.max_pool2d(x, 2) if name in ("relu2_1", "relu3_1", "relu4_1") else x
            x = found[name] = conv(x).relu_()
        return {name: found[name] for name in LAYERS}

    def plain_gram(x: Tensor) -> Tensor:
        return x.flatten(2).bmm(x.flatten(2).mT) / x[0].numel()

    grams = {name: plain_gram(x) for name, x in features(255 * style.contiguous()).items()}

    def step(pixels: Tensor) -> None:
        photos = pixels.to(style.device).float().contiguous()
        ours, theirs = features(net(photos)), features(photos)
        gap = sum((plain_gram(ours[name]) - grams[name]).square().mean() for name in LAYERS)
        loss = 1e5 * (F.mse_loss(ours["relu2_2"], theirs["relu2_2"]) + STYLE_WEIGHT * gap)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

    return step


class ReferenceObjective:
    """The reference's objective, in the form that stylezoo's trainer takes."""

    def __init__(self, style: Tensor, dtype: torch.dtype) -> None:
        self.weights = {"content": 1.0, "style": STYLE_WEIGHT, "range": 10.0}
        self.vgg = VGG.pretrained(first_padding="constant").frozen(style.device, dtype)
        self.learners = nn.ModuleDict()
        self.grams = {name: gram(x) for name, x in self.vgg(style, LAYERS).items()}

    @torch.no_grad()
    def targets(self, photos: Tensor) -> Features:
        return self.vgg(photos, ["relu2_2"])

    def view_of_painting(self, _crops: object) -> None:
        return None

    def teach(self, pictures: Tensor, targets: Features, _lesson: object) -> tuple[Features, ...]:
        return self(pictures, targets), {}

    def __call__(self, pictures: Tensor, targets: Features) -> dict[str, Tensor]:
        features = self.vgg(pictures, LAYERS)
        terms = {
            "content": distance(features["relu2_2"], targets["relu2_2"]),
            "style": sum(distance(gram(features[name]), self.grams[name]) for name in LAYERS),
            "range": distance(pictures, pictures.detach().clamp(0, 1)),  # 0 when scoring
        }
        return terms | {"total": sum(weight * terms[name] for name, weight in self.weights.items())}
