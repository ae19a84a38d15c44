"""The objective's terms. The weight `NAME` in a recipe's `loss` brings in `NAME.py`'s class."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from stylezoo.config.recipe import Loss
from stylezoo.losses.equations import distance
from stylezoo.losses.trunks import Features

# A style that all but equals the photos, or flat photos, must not divide by zero.
SMALLEST_SCALE = 1e-12


@dataclass(frozen=True)
class View:
    """Images, and the VGG features of them that the terms asked for."""

    images: Tensor
    features: Features  # at every term's `layers`
    style_features: Features  # at every term's `style_layers`, of the grain if `grain_only`


@dataclass(frozen=True)
class Setting:
    """What a term is built from."""

    loss: Loss
    painting: Tensor
    photos: Sequence[Tensor]  # batches of samples, on which a term measures its scale
    dtype: torch.dtype
    view: Callable[[Tensor], View]  # at the layers of the term being built


@dataclass(frozen=True)
class Lesson:
    """What a training step has besides its pictures: this rank's part of the batch."""

    photos: Tensor
    noise: Tensor
    paint: Callable[[Tensor, Tensor], Tensor]  # photos and noise to pictures
    slots: range  # the photos' places in the batch
    batch: int
    mean_over_ranks: Callable[[Tensor], Tensor]  # from a mean over this part, the batch's
    painting_crops: View | None  # the same on every rank; there if a term `needs_painting_crops`


class Term(nn.Module):
    """A number for a batch of pictures; lower is better.

    Parameters that need a gradient are trained on `own_loss`, and saved in checkpoints.
    """

    scores = True  # false if it means something only within a run; it then has just `teach`
    refines = False  # true if it is costly, and does its work in the steps after a run's `draft`
    needs_painting_crops = False

    def __init__(self, setting: Setting) -> None:
        super().__init__()

    @classmethod
    def layers(cls, loss: Loss) -> Collection[str]:
        """The VGG layers that it reads of both photos and pictures."""
        return ()

    @classmethod
    def style_layers(cls, loss: Loss) -> Collection[str]:
        """The VGG layers at which it compares pictures with the painting."""
        return ()

    def target(self, photos: View) -> Tensor:
        """What it keeps of the photos, for `score`."""
        return photos.images

    def score(self, pictures: View, target: Tensor) -> Tensor:
        raise NotImplementedError

    def teach(self, pictures: View, target: Tensor, lesson: Lesson) -> Tensor:
        """The value in training. Weighted by their shares, the ranks' must sum to the batch's."""
        return self.score(pictures, target)

    def own_loss(self, pictures: View, lesson: Lesson) -> Tensor:
        raise NotImplementedError


class Kept(Term):
    """The distance between some description of the picture and of the photo, over its variance."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.prepare(setting)
        variances = [self.describe(setting.view(some)).float().var() for some in setting.photos]
        self.scale = torch.stack(variances).mean().clamp_min(SMALLEST_SCALE)

    def prepare(self, setting: Setting) -> None:
        """Set up what `describe` needs."""

    def describe(self, view: View) -> Tensor:
        raise NotImplementedError

    def target(self, photos: View) -> Tensor:
        return self.describe(photos)

    def score(self, pictures: View, target: Tensor) -> Tensor:
        return distance(self.describe(pictures), target) / self.scale
