"""A critic that learns to tell the picture's VGG features from the painting's, place by place.

Gram matrices are content with hatching in the right colours; the critic asks for real strokes.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stylezoo.config.recipe import Loss
from stylezoo.losses.terms import Lesson, Setting, Term, View

WIDTH = 96


class _UnitConv(nn.Conv2d):
    """Each filter has length 1, which bounds how sharply the critic can turn."""

    def forward(self, x: Tensor) -> Tensor:
        assert self.bias is not None
        weight = self.weight / torch.linalg.vector_norm(self.weight, dim=(1, 2, 3), keepdim=True)
        return self._conv_forward(x, weight.to(x.dtype), self.bias.to(x.dtype))


class _Head(nn.Module):
    """One layer's features to logits, which are high where they look like the painting's."""

    def __init__(self, layer: str, painting: Tensor) -> None:
        super().__init__()
        self.mean = painting.mean((0, 2, 3), keepdim=True)
        self.gain = (1 / (painting.float().std() + 1e-3)).to(painting.dtype)
        stride = {"1": 4, "2": 2}.get(layer[len("relu")], 1)  # down to a quarter of the size
        self.layers = nn.Sequential(
            _UnitConv(painting.shape[1], WIDTH, stride, stride),
            nn.LeakyReLU(0.2, inplace=True),
            _UnitConv(WIDTH, WIDTH, 4, 2),
            nn.LeakyReLU(0.2, inplace=True),
            _UnitConv(WIDTH, 1, 1),
        ).to(painting.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(torch.addcmul(-self.mean * self.gain, features, self.gain)).float()


class Critic(Term):
    """Goodfellow et al.'s non-saturating loss, averaged over layers."""

    scores = False
    needs_painting_crops = True

    @classmethod
    def style_layers(cls, loss: Loss) -> list[str]:
        return loss.critic_layers

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        features = setting.view(setting.painting).style_features
        self.heads = nn.ModuleDict(
            {layer: _Head(layer, features[layer]) for layer in setting.loss.critic_layers}
        )

    def _surprise(self, view: View, is_painting: bool) -> Tensor:
        """The cross-entropy of the critic's verdicts against this answer."""
        logits = (head(view.style_features[layer]) for layer, head in self.heads.items())
        return torch.stack([F.softplus(-x if is_painting else x).mean() for x in logits]).mean()

    def teach(self, pictures: View, target: Tensor, lesson: Lesson) -> Tensor:
        return self._surprise(pictures, is_painting=True)

    def own_loss(self, pictures: View, lesson: Lesson) -> Tensor:
        assert lesson.painting_crops
        real = self._surprise(lesson.painting_crops, is_painting=True)
        return real + self._surprise(pictures, is_painting=False)
