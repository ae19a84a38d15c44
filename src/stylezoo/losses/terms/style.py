"""Cheng, Eq. 4: the picture has the painting's Gram matrices."""

import torch
from torch import Tensor

from stylezoo.config.recipe import Loss
from stylezoo.losses.equations import gram
from stylezoo.losses.terms import SMALLEST_SCALE, Lesson, Setting, Term, View

EIGENVALUE_FLOOR = 0.01  # of their mean; features that the painting lacks would count without limit


class _Goal:
    """One layer's Gram matrix of the painting, and squared distances to it.

    They are taken in its eigenbasis and weighted by (λi + λj)^-whiten, so that rare strokes count.
    """

    def __init__(self, target: Tensor, whiten: float, dtype: torch.dtype) -> None:
        self.target, self.whiten = target, whiten
        if whiten:
            values, basis = torch.linalg.eigh(target[0])
            self.basis = basis.to(dtype)
            values = (values / values.mean().clamp_min(SMALLEST_SCALE)).clamp_min(0)
            self.weights = (values[:, None] + values + 2 * EIGENVALUE_FLOOR) ** -whiten

    def distance(self, grams: Tensor) -> Tensor:
        gaps = grams - self.target
        if not self.whiten:
            return gaps.square().mean()
        turned = self.basis.T @ gaps.to(self.basis.dtype) @ self.basis
        return (turned.float().square() * self.weights).mean()


class Style(Term):
    """The share of the gap that is left: 1 for untouched photos, 0 for the painting itself.

    The share `pool` of it compares the batch's mean, so that not every crop must hold the whole
    painting.
    """

    @classmethod
    def style_layers(cls, loss: Loss) -> list[str]:
        return loss.style_layers

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.pool, features = setting.loss.pool, setting.view(setting.painting).style_features
        self.goals = {
            layer: _Goal(gram(features[layer]), setting.loss.whiten, setting.dtype)
            for layer in setting.loss.style_layers
        }
        gaps = torch.stack([self._gaps(setting.view(some)) for some in setting.photos])
        self.scales = gaps.mean(0).clamp_min(SMALLEST_SCALE)

    def _gaps(self, view: View, lesson: Lesson | None = None) -> Tensor:
        gaps = []
        for layer, goal in self.goals.items():
            grams = gram(view.style_features[layer])
            gap = goal.distance(grams)
            if self.pool:
                mean = grams.mean(0, keepdim=True)
                pooled = goal.distance(lesson.mean_over_ranks(mean) if lesson else mean)
                gap = gap.lerp(pooled, self.pool)
            gaps.append(gap)
        return torch.stack(gaps)

    def score(self, pictures: View, target: Tensor) -> Tensor:
        return (self._gaps(pictures) / self.scales).mean()

    def teach(self, pictures: View, target: Tensor, lesson: Lesson) -> Tensor:
        return (self._gaps(pictures, lesson) / self.scales).mean()
