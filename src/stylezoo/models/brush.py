"""The default generator: Cheng's Fire network, with noise, local norms and a wide view."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.models.bands import in_bands
from stylezoo.models.generators import FIRES_PER_NORM, Fire, Hourglass, SubPixel, standardized
from stylezoo.models.layers import conv, doubled
from stylezoo.models.noise import noise_cells


class WindowNorm(nn.Module):
    """Instance norm over a window of 272 pixels, a training crop, around each place.

    Over a whole photo, a sky would be measured against the street below it, and painted timidly.
    Without gradients, it may overwrite its input.
    """

    CELL = 4  # samples, at quarter resolution
    BOXES = (13, 5)  # cells; one box after the other makes a window with soft sides
    eps = 0.02  # a floor under the variance, so that a flat area's sensor noise is not blown up

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def _cell_moments(self, x: Tensor) -> Tensor:
        exact = x.float()
        return torch.cat([F.avg_pool2d(each, self.CELL) for each in (exact, exact * exact)], 1)

    def _window_mean(self, cells: Tensor) -> Tensor:
        if cells.is_cuda:  # some torch releases misplace padded pooling's channels-last gradient
            cells = cells.contiguous()
        for box in self.BOXES:
            cells = F.avg_pool2d(cells, (box, 1), 1, (box // 2, 0), count_include_pad=False)
            cells = F.avg_pool2d(cells, (1, box), 1, (0, box // 2), count_include_pad=False)
        return cells.contiguous(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        moments = in_bands(self._cell_moments, x, step=self.CELL)
        mean, square = map(self._window_mean, moments.chunk(2, 1))
        variance = (square - mean * mean).clamp_min(0) + self.eps
        gain = self.weight[:, None, None] * variance.rsqrt()
        shift = self.bias[:, None, None] - mean * gain
        cell = self.CELL
        return in_bands(self._scaled, x, shift, gain, reach=cell, step=cell, overwrite=True)

    def _scaled(self, x: Tensor, shift: Tensor, gain: Tensor) -> Tensor:
        shift, gain = (
            F.interpolate(each, scale_factor=float(self.CELL), mode="bilinear")
            for each in (shift, gain)
        )
        return shift.addcmul_(x.float(), gain).to(x.dtype)


def _each_place_normed(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return F.layer_norm(x.permute(0, 2, 3, 1), (x.shape[1],)).permute(0, 3, 1, 2)


class NormedFire(Fire):
    """A Fire module that normalises its input at each place, so that a long run stays in range."""

    def change(self, x: Tensor) -> Tensor:
        return super().change(_each_place_normed(x))


def _fires(width: int, count: int, fire: type[Fire] = NormedFire) -> nn.Sequential:
    return nn.Sequential(*(fire(width, width // 2) for _ in range(count)))


class Layout(nn.Module):
    """Places the large motifs, at 1/8 and 1/16. It alone sees the photo's absolute colours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.seed8, self.seed16 = conv(4, width, 1), conv(4 + 3, width, 1)
        self.descend, self.deepest, self.ascend = (_fires(width, count) for count in (1, 5, 3))
        self.join = conv(width, width, 1)

    def forward(self, x: Tensor, images: Tensor, noise: Tensor) -> Tensor:
        eighth = self.descend(F.avg_pool2d(x, 2))
        seeds = torch.cat([noise_cells(noise, 16), F.avg_pool2d(images, 16)], 1)
        deep = self.deepest(F.avg_pool2d(eighth, 2) + self.seed16(seeds))
        eighth = self.ascend(eighth + self.seed8(noise_cells(noise, 8)) + doubled(deep))
        return in_bands(lambda x: self.join(_each_place_normed(x)), eighth, overwrite=True)


def _led(x: Tensor, layout: Tensor) -> Tensor:
    return doubled(layout).add_(x)


class Brush(Hourglass):
    """`FireGenerator`'s encoder, first four Fire modules and decoder, led by a `Layout`.

    Those parts have the same names here, which is how a `fire` parent hands them down.
    """

    multiple = 16
    reach = 496
    margin = 8
    tile = 1280
    largest_untiled = 10_000_000
    uses_noise = True

    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.stem = conv(3, 32, 6, stride=2)
        self.down = conv(32, width, 4, stride=2)
        self.seed = conv(4, width, 1, bias=False)
        self.seed.weight.data.mul_(0.2)  # it should lead only where the photo is flat
        self.layout = Layout(width)
        self.transform = nn.Sequential(
            WindowNorm(width), *_fires(width, FIRES_PER_NORM, Fire), WindowNorm(width)
        )
        self.narrow = conv(width, 32, 3)
        self.up = conv(32, 32, 3)
        self.out = SubPixel(32, 3)

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        images = standardized(images, self.stem.weight.dtype)
        noise = noise.to(images.dtype)
        half, x = self.encode(images)
        x = in_bands(self._seeded, x, noise_cells(noise, 4), overwrite=True)
        x = self.transform[0](x)
        x = in_bands(_led, x, self.layout(x, images, noise), reach=2, step=2, overwrite=True)
        for layer in list(self.transform)[1:]:
            x = layer(x)
        return self.decode(half, x)

    def _seeded(self, x: Tensor, cells: Tensor) -> Tensor:
        return self.seed(cells).add_(x)


class ThinBrush(Brush):
    """Half as wide: enough for a coarse module, which draws shapes and leaves the grain out."""

    def __init__(self) -> None:
        super().__init__(width=64)
