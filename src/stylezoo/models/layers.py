"""What all networks share: their contract, padding, and normalisation."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.images.statistics import spatial_mean, tiler


class Network(nn.Module):
    """Maps images and one channel of Gaussian noise, of the same size, to unclamped images."""

    multiple: int  # both sides must be multiples of this
    reach: int  # no output pixel depends on input farther away, whole-image averages apart
    margin = 0  # painted around a picture at inference, and cut off again
    tile = 1024  # the side of a large picture's tiles
    largest_untiled = 0  # pixels at 16 bits, if more than a tile's window is worth the memory
    uses_noise = False  # if not, `noise` may be any tensor

    def forward(self, images: Tensor, noise: Tensor) -> Tensor:
        raise NotImplementedError

    def paint(self, images: Tensor, noise: Tensor) -> Tensor:
        """The network on images of any size."""
        height, width = images.shape[2:]
        if self.uses_noise:
            noise = _pad_to_multiple(noise, self.multiple)
        painted: Tensor = self(_pad_to_multiple(images, self.multiple), noise)
        return painted.float().narrow(2, 0, height).narrow(3, 0, width)


def _pad_to_multiple(x: Tensor, multiple: int) -> Tensor:
    height, width = x.shape[2:]
    # Written without a negative modulus, whose sign differs between Python and ONNX.
    right, bottom = (
        (side + multiple - 1) // multiple * multiple - side for side in (width, height)
    )
    if not torch.compiler.is_exporting() and right == bottom == 0:
        return x
    return F.pad(x, (0, right, 0, bottom), "replicate")


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True) -> nn.Conv2d:
    """A convolution that pads by replication, since zeros paint a frame along the border."""
    padding = (kernel - 1) // 2
    mode = "replicate" if padding else "zeros"
    return nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=bias, padding_mode=mode)  # type: ignore[arg-type]


def doubled(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # on a GPU, it would make this float32
        return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def _moments(x: Tensor) -> Tensor:
    x = x.float()
    return torch.stack([x.mean((2, 3), keepdim=True), x.square().mean((2, 3), keepdim=True)])


class InstanceNorm(nn.GroupNorm):
    """Instance norm by the group-norm kernel, the one that keeps channels last."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, eps=1e-3)  # 1e-5 would blow up a clear sky's noise

    def forward(self, x: Tensor) -> Tensor:
        if tiler.get() is None and not torch.compiler.is_exporting():
            # The kernel's backward pass is ten times slower in bfloat16 than in float32.
            dtype = torch.float32 if x.requires_grad else x.dtype
            weight, bias = self.weight.to(dtype), self.bias.to(dtype)
            return torch.group_norm(x.to(dtype), self.num_groups, weight, bias, self.eps).to(
                x.dtype
            )
        mean, square = spatial_mean(_moments, x)
        scale = self.weight[:, None, None] * ((square - mean**2).clamp_min(0) + self.eps).rsqrt()
        return torch.addcmul(self.bias[:, None, None] - mean * scale, x, scale).to(x.dtype)
