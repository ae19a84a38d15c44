"""The default generator: Cheng's Fire network, with noise, local norms and a wide view."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.models.generators import FIRES_PER_NORM, Fire, SubPixel
from stylezoo.models.layers import Network, conv, doubled
from stylezoo.models.noise import noise_cells

WIDTH, SQUEEZE = 128, 64


class WindowNorm(nn.Module):
    """Instance norm over a window of 272 pixels, a training crop, around each place.

    Over a whole photo, a sky would be measured against the street below it, and painted timidly.
    """

    CELL = 4  # samples, at quarter resolution
    BOXES = (13, 5)  # cells; one box after the other makes a window with soft sides
    eps = 0.02  # a floor under the variance, so that a flat area's sensor noise is not blown up

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))

    def _window_mean(self, x: Tensor) -> Tensor:
        cells = F.avg_pool2d(x, self.CELL)
        if cells.is_cuda:  # some torch releases misplace padded pooling's channels-last gradient
            cells = cells.contiguous()
        for box in self.BOXES:
            cells = F.avg_pool2d(cells, (box, 1), 1, (box // 2, 0), count_include_pad=False)
            cells = F.avg_pool2d(cells, (1, box), 1, (0, box // 2), count_include_pad=False)
        return cells.contiguous(memory_format=torch.channels_last)

    def forward(self, x: Tensor) -> Tensor:
        exact = x.float()
        mean, square = self._window_mean(exact), self._window_mean(exact * exact)
        variance = (square - mean * mean).clamp_min(0) + self.eps
        gain = self.weight[:, None, None] * variance.rsqrt()
        shift = self.bias[:, None, None] - mean * gain
        shift, gain = (
            F.interpolate(each, scale_factor=float(self.CELL), mode="bilinear")
            for each in (shift, gain)
        )
        return shift.addcmul_(exact, gain).to(x.dtype)


def _each_place_normed(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return F.layer_norm(x.permute(0, 2, 3, 1), (WIDTH,)).permute(0, 3, 1, 2)


class NormedFire(Fire):
    """A Fire module that normalises its input at each place, so that a long run stays in range."""

    def forward(self, x: Tensor) -> Tensor:
        return self.change(_each_place_normed(x)).add_(x)


def _fires(count: int, fire: type[Fire] = NormedFire) -> nn.Sequential:
    return nn.Sequential(*(fire(WIDTH, SQUEEZE) for _ in range(count)))


class Layout(nn.Module):
    """Places the large motifs, at 1/8 and 1/16. It alone sees the photo's absolute colours."""

    def __init__(self) -> None:
        super().__init__()
        self.seed8, self.seed16 = conv(4, WIDTH, 1), conv(4 + 3, WIDTH, 1)
        self.descend, self.deepest, self.ascend = _fires(1), _fires(5), _fires(3)
        self.join = conv(WIDTH, WIDTH, 1)

    def forward(self, x: Tensor, images: Tensor, noise: Tensor) -> Tensor:
        eighth = self.descend(F.avg_pool2d(x, 2))
        seeds = torch.cat([noise_cells(noise, 16), F.avg_pool2d(images, 16)], 1)
        deep = self.deepest(F.avg_pool2d(eighth, 2) + self.seed16(seeds))
        eighth = self.ascend(eighth + self.seed8(noise_cells(noise, 8)) + doubled(deep))
        return doubled(self.join(_each_place_normed(eighth)))


class Brush(Network):
    """`FireGenerator`'s encoder, first four Fire modules and decoder, led by a `Layout`.

    Those parts have the same names here, which is how a `fire` parent hands them down.
    """

    multiple = 16
    reach = 496
    margin = 8
    tile = 1280
    largest_untiled = 10_000_000
    uses_noise = True

    def __init__(self) -> None:
        super().__init__()
        self.stem = conv(3, 32, 6, stride=2)
        self.down = conv(32, WIDTH, 4, stride=2)
        self.seed = conv(4, WIDTH, 1, bias=False)
        self.seed.weight.data.mul_(0.2)  # it should lead only where the photo is flat
        self.layout = Layout()
        self.transform = nn.Sequential(
            WindowNorm(WIDTH), *_fires(FIRES_PER_NORM, Fire), WindowNorm(WIDTH)
        )
        self.narrow = conv(WIDTH, 32, 3)
        self.up = conv(32, 32, 3)
        self.out = SubPixel(32, 3)

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        dtype = self.stem.weight.dtype
        images, noise = (images - 0.5).mul_(4).to(dtype), noise.to(dtype)
        half = self.stem(images).relu_()
        x = self.transform[0](self.down(half).add_(self.seed(noise_cells(noise, 4))))
        x = self.layout(x, images, noise).add_(x)
        for layer in list(self.transform)[1:]:
            x = layer(x)
        x = doubled(self.narrow(x)).add_(half).relu_()
        return self.out(self.up(x).relu_()).float().mul_(0.25).add_(0.5)
