"""The objective of every kind of model: Cheng's Eq. 8, of which Durand's Eq. 1 is a case."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor

from stylezoo.config.recipe import Loss
from stylezoo.images.color import grain
from stylezoo.losses.heads import DepthHead, fitted_head
from stylezoo.losses.palette import Palette, cell_colors
from stylezoo.losses.terms import distance, gram, out_of_range, total_variation
from stylezoo.losses.trunks import VGG, Dino, Features

# A style that all but equals the photos, or flat photos, must not divide by zero.
_SMALLEST_SCALE = 1e-12


@cache
def frozen_vgg(name: str, device: torch.device, dtype: torch.dtype) -> VGG:
    return VGG.pretrained(name).frozen(device, dtype)


class Objective:
    """Scores pictures against a style and against the photos they were made from.

    Each term is divided by a scale measured on sample `photos`: a kept feature by its variance,
    and each style layer by the photos' own distance to the style. The style term therefore reads
    as the share of the gap that is left: 1 for an untouched photo, 0 for the style itself.
    """

    def __init__(
        self, loss: Loss, style: Tensor, photos: Sequence[Tensor], dtype: torch.dtype
    ) -> None:
        self.loss = loss
        names = ("content", "style", "edge", "depth", "palette", "tv", "range")
        self.weights = {name: getattr(loss, name) for name in names if getattr(loss, name)}
        self.vgg = frozen_vgg(loss.network, style.device, dtype)
        self.palette = Palette(style)
        self.kept_layers = {loss.content_layer} if loss.content else set()
        if loss.edge:
            self.edge = fitted_head("edge", style.device, dtype)
            self.kept_layers |= set(self.edge.layers)
        if loss.depth:
            self.dino = Dino().frozen(style.device, dtype)
            self.depth = fitted_head("depth", style.device, dtype)
        with torch.no_grad():
            self.style_grams = self._grams(style)
            scales = [self._scales(batch) for batch in photos]
        self.scales = {
            name: torch.stack([each[name] for each in scales]).mean().clamp_min(_SMALLEST_SCALE)
            for name in scales[0]
        }

    def _scales(self, photos: Tensor) -> Features:
        kept, grams = self._describe(photos)
        variances = {name: x.float().var() for name, x in kept.items()}
        return variances | {name: distance(x, self.style_grams[name]) for name, x in grams.items()}

    def _grams(self, images: Tensor, features: Features | None = None) -> Features:
        if features is None:
            seen = (grain(images) + 0.5).expand_as(images) if self.loss.grain_only else images
            features = self.vgg(seen, set(self.loss.style_layers))
        return {layer: gram(features[layer]) for layer in self.loss.style_layers}

    def _kept(self, images: Tensor, features: Features) -> Features:
        """What the picture should share with its photo."""
        kept = {}
        if self.loss.content:
            kept["content"] = features[self.loss.content_layer]
        if self.loss.edge:
            kept["edge"] = self.edge(features).sigmoid()
        if self.loss.depth:
            assert isinstance(self.depth, DepthHead)
            kept["depth"] = self.depth.hidden(self.dino(images))
        if self.loss.palette:
            kept["palette"] = cell_colors(images)
        return kept

    def _describe(self, images: Tensor) -> tuple[Features, Features]:
        """Kept features and Gram matrices, which share one VGG pass when they see one image."""
        if self.loss.grain_only:
            return self._kept(images, self.vgg(images, self.kept_layers)), self._grams(images)
        features = self.vgg(images, self.kept_layers | set(self.loss.style_layers))
        return self._kept(images, features), self._grams(images, features)

    @torch.no_grad()
    def targets(self, photos: Tensor) -> Features:
        targets = self._kept(photos, self.vgg(photos, self.kept_layers))
        if self.loss.palette:
            targets["palette"] = self.palette.recolor(photos)
        return targets

    def __call__(self, pictures: Tensor, targets: Features) -> dict[str, Tensor]:
        """Each term before weighting, and their weighted `total`."""
        kept, grams = self._describe(pictures)
        terms = {name: distance(x, targets[name]) / self.scales[name] for name, x in kept.items()}
        gaps = [
            distance(x, self.style_grams[name]) / self.scales[name] for name, x in grams.items()
        ]
        terms["style"] = torch.stack(gaps).mean()
        terms["tv"] = total_variation(pictures)
        terms["range"] = out_of_range(pictures)
        total = torch.stack([weight * terms[name] for name, weight in self.weights.items()]).sum()
        return terms | {"total": total}
