"""Generators with instance norm: after Cheng et al. 2019, and Johnson et al. 2016's baseline."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.models.bands import in_bands
from stylezoo.models.layers import InstanceNorm, Network, conv, doubled

FIRES_PER_NORM = 4


class Fire(nn.Module):
    """SqueezeNet's module as a residual: a 1×1 squeeze feeding 1×1 and 3×3 expands.

    Without gradients, it may overwrite its input.
    """

    def __init__(self, width: int, squeeze: int) -> None:
        super().__init__()
        self.squeeze = conv(width, squeeze, 1)
        self.expand1 = conv(squeeze, width // 2, 1)
        self.expand3 = conv(squeeze, width // 2, 3)

    def change(self, x: Tensor) -> Tensor:
        squeezed = self.squeeze(x).relu_()
        return torch.cat([self.expand1(squeezed), self.expand3(squeezed)], 1)

    def forward(self, x: Tensor) -> Tensor:
        return in_bands(lambda x: self.change(x).add_(x), x, reach=1, overwrite=True)


class Notch(nn.Module):
    """Removes a steady pattern with a period of two samples: the grid that upsampling leaves.

    An average over every other sample keeps only that grid and the local mean, and a binomial
    blur tells the two apart.
    """

    comb: Tensor
    sharpen: Tensor

    def __init__(self) -> None:
        super().__init__()
        binomial = torch.tensor([1.0, 2.0, 1.0]) / 4
        sharpen = F.pad(torch.ones(1, 1), (1, 1, 1, 1)) - binomial[:, None] * binomial
        self.register_buffer("comb", (6 - torch.arange(-5, 6).abs()) / 36, persistent=False)
        self.register_buffer("sharpen", sharpen, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if not x.requires_grad:
            return self._filter(x)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16's gradient is 5 times slower
            return self._filter(x.float())

    def _filter(self, x: Tensor) -> Tensor:
        n = x.shape[1]
        comb, sharpen = self.comb.to(x.dtype).expand(n, 1, 1, -1), self.sharpen.to(x.dtype)
        grid = F.conv2d(F.pad(x, (11, 11, 11, 11), "replicate"), comb, dilation=(1, 2), groups=n)
        grid = F.conv2d(grid, comb.mT, dilation=(2, 1), groups=n)
        return x - F.conv2d(grid, sharpen.expand(n, 1, 3, 3), groups=n)


class SubPixel(nn.Module):
    """Doubles the resolution by a 3×3 convolution and a pixel shuffle, without the usual grid.

    The four phases share their bias and the sum of their taps, so a flat input stays flat.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(4 * outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.notch = Notch()

    def forward(self, x: Tensor) -> Tensor:
        phases = self.weight.unflatten(0, (-1, 4))
        level = phases.mean((3, 4), keepdim=True)
        weight = (phases - level + level.mean(1, keepdim=True)).flatten(0, 1)
        bias = self.bias[:, None].expand(-1, 4).flatten()
        x = F.pad(x, (1, 1, 1, 1), "replicate")
        return F.pixel_shuffle(self.notch(F.conv2d(x, weight.to(x.dtype), bias.to(x.dtype))), 2)


def standardized(images: Tensor, dtype: torch.dtype) -> Tensor:
    return (images - 0.5).mul_(4).to(dtype)


def _as_images(standard: Tensor) -> Tensor:
    return standard.float().mul_(0.25).add_(0.5)


class Hourglass(Network):
    """An encoder to quarter resolution, and a mirrored decoder with a skip at half resolution.

    No layer runs at full resolution, where memory traffic would outweigh the arithmetic.
    """

    stem: nn.Conv2d
    down: nn.Conv2d
    narrow: nn.Conv2d
    up: nn.Conv2d
    out: SubPixel

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Standardised images to features at half and at quarter resolution."""
        half = in_bands(lambda x: self.stem(x).relu_(), images, reach=2, step=2)
        return half, in_bands(self.down, half, reach=2, step=2)

    def decode(self, half: Tensor, quarter: Tensor) -> Tensor:
        def joined(half: Tensor, quarter: Tensor) -> Tensor:
            return self.up(doubled(self.narrow(quarter)).add_(half).relu_()).relu_()

        x = in_bands(joined, half, quarter, reach=6, step=2, overwrite=True)
        return in_bands(lambda x: _as_images(self.out(x)), x, reach=12)


class FireGenerator(Hourglass):
    """Fire modules and instance norms at quarter resolution."""

    multiple = 4
    reach = 76
    margin = 8  # training teaches it a dotted frame, about this wide
    largest_untiled = 13_000_000  # a phone's photo; tiles would take 2.5 times as long

    def __init__(self, width: int = 128, squeeze: int = 64) -> None:
        super().__init__()
        self.stem = conv(3, 32, 6, stride=2)
        self.down = conv(32, width, 4, stride=2)
        # Each norm costs a tiled photo another pass. Three train almost as well as nine.
        self.transform = nn.Sequential(InstanceNorm(width))
        for _ in range(2):
            self.transform.extend(Fire(width, squeeze) for _ in range(FIRES_PER_NORM))
            self.transform.append(InstanceNorm(width))
        self.narrow = conv(width, 32, 3)
        self.up = conv(32, 32, 3)
        self.out = SubPixel(32, 3)

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        half, x = self.encode(standardized(images, self.stem.weight.dtype))
        for layer in self.transform:  # called as a whole, it would hold on to its input
            x = layer(x)
        return self.decode(half, x)


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        conv(inputs, outputs, kernel, stride), InstanceNorm(outputs), nn.ReLU(True)
    )


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Johnson(Network):
    """Five residual blocks, with instance norm and nearest-neighbour upsampling."""

    multiple = 4
    reach = 60
    largest_untiled = 4_500_000  # its 15 norms make tiles very slow

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _block(3, 32, 9),
            _block(32, 64, 3, stride=2),
            _block(64, 128, 3, stride=2),
            *(
                Residual(_block(128, 128, 3), conv(128, 128, 3), InstanceNorm(128))
                for _ in range(5)
            ),
            nn.Upsample(scale_factor=2),
            _block(128, 64, 3),
            nn.Upsample(scale_factor=2),
            _block(64, 32, 3),
        )
        self.out = conv(32, 3, 9)

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        return _as_images(self.out(self.body(standardized(images, self.out.weight.dtype))))
