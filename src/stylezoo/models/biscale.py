"""The coarse and fine modules of Durand et al. 2022, Fig. 3: pyramids fed with noise."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.images.color import GRAIN_RADIUS, color_moments, high_pass, match_colors
from stylezoo.models.layers import Network, conv
from stylezoo.models.noise import noise_cells


class Conv(nn.Sequential):
    """Three 3×3 convolutions, each with batch norm and ReLU."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        for channels in (inputs, width, width):
            self.extend(
                [conv(channels, width, 3, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
            )


class Up(nn.Sequential):
    """Conv, nearest-neighbour ×2 and batch norm. The last two commute, so the norm goes first."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(Conv(inputs, width), nn.BatchNorm2d(width), nn.Upsample(scale_factor=2))


class Level(nn.Module):
    """One level of a pyramid: noise, joined with the reduced photo unless it draws a texture."""

    def __init__(self, scale: int, width: int, texture: bool) -> None:
        super().__init__()
        self.scale, self.texture = scale, texture
        self.conv = Conv(min(scale**2, 4) + (0 if texture else 3), width)

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        if self.scale > 1:
            noise = noise_cells(noise, self.scale)
        parts = [noise] if self.texture else [noise, F.avg_pool2d(images, self.scale)]
        dtype = next(self.parameters()).dtype
        return self.conv(torch.cat(parts, 1).to(dtype, memory_format=torch.channels_last))


class ColorLayer(nn.Module):
    """Imposes the style's colour mean and covariance, which deep features hardly constrain."""

    mean: Tensor
    covariance: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.full((1, 3), 0.5))
        self.register_buffer("covariance", torch.eye(3)[None] / 25)

    def forward(self, images: Tensor) -> Tensor:
        return match_colors(images, self.mean, self.covariance)


class CoarseModule(Network):
    """Paints large shapes: levels at 1/32 to 1/4, then a thin Light Up to full size."""

    multiple = 32
    reach = 320
    tile = 2048
    uses_noise = True

    def __init__(self, texture: bool = False) -> None:
        super().__init__()
        self.texture = texture
        self.levels = nn.ModuleList(Level(scale, 12, texture) for scale in (32, 16, 8, 4))
        self.ups = nn.ModuleList(Up(width, width) for width in (12, 24, 36))
        self.light_up = nn.Sequential(Conv(48, 32), Up(32, 12), Up(12, 8))
        self.out = conv(8, 3, 3)
        self.color = ColorLayer()

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        if not self.texture:  # at its own contrast, a hazy photo would be drowned by the noise
            mean, covariance = color_moments(images)
            spread = (covariance.diagonal(dim1=1, dim2=2).mean(1) + 1e-3).sqrt()
            images = (images - mean[:, :, None, None]) * (2 / spread)[:, None, None, None]
        x, *finer = (level(images, noise) for level in self.levels)
        for up, level in zip(self.ups, finer, strict=True):
            x = torch.cat([up(x), level], 1)
        return self.color(self.out(self.light_up(x)))


class CoarseTexture(CoarseModule):
    def __init__(self) -> None:
        super().__init__(texture=True)


class FineModule(Network):
    """Adds grain, from levels at 1/2 and 1.

    The paper's module redraws the whole image, which wipes out a coarse module's tones. Ours adds
    high-passed luminance to its input; only the texture version draws everything.
    """

    multiple = 2
    reach = 18 + GRAIN_RADIUS
    tile = 512  # it takes no averages, so small tiles cost nothing and stay in the cache
    uses_noise = True

    def __init__(self, texture: bool = False) -> None:
        super().__init__()
        self.half_size, self.up = Level(2, 32, texture), Up(32, 16)
        self.full_size, self.join = Level(1, 16, texture), Conv(32, 16)
        self.out = conv(16, 3 if texture else 1, 1)
        self.color = ColorLayer() if texture else None

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        seen = 4 * images - 2
        x = torch.cat([self.up(self.half_size(seen, noise)), self.full_size(seen, noise)], 1)
        x = self.out(self.join(x)).float()
        return self.color(x) if self.color else images + high_pass(0.1 * x)


class FineTexture(FineModule):
    def __init__(self) -> None:
        super().__init__(texture=True)
