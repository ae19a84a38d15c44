"""The objective of every kind of model: a weighted sum of terms that share one VGG pass.

It generalises Cheng's Eq. 8, of which Durand's Eq. 1 is a case.
"""

import copy
import pkgutil
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from stylezoo.config.recipe import Loss
from stylezoo.images.color import grain
from stylezoo.losses import terms
from stylezoo.losses.terms import Lesson, Setting, Term, View
from stylezoo.losses.trunks import Features, frozen_vgg

Terms = dict[str, Tensor]  # each term before weighting, and their weighted `total`


def term_class(name: str) -> type[Term]:
    """The weight `two_words` means the class `TwoWords` in terms/two_words.py."""
    title = name.title().replace("_", "")
    found: type[Term] = pkgutil.resolve_name(f"{terms.__name__}.{name}:{title}")
    return found


class Objective:
    """Scores pictures against a painting and against the photos they were made from.

    Each term is divided by a scale measured on sample `photos`, so the same weights serve any
    painting. Unless it is for `training`, it leaves out the terms that mean nothing outside a run.
    """

    @torch.no_grad()
    def __init__(
        self,
        loss: Loss,
        painting: Tensor,
        photos: Sequence[Tensor],
        dtype: torch.dtype,
        training: bool = False,
    ) -> None:
        self.loss, self.painting = loss, painting
        self.vgg = frozen_vgg(loss.network, painting.device, dtype)
        built: dict[str, Term] = {}
        for name in loss.weights():
            if (term := term_class(name)).scores or training:
                layers, style_layers = term.layers(loss), term.style_layers(loss)
                view = partial(self._view, layers=layers, style_layers=style_layers)
                built[name] = term(Setting(loss, painting, photos, dtype, view))
        self._take(built)

    def draft(self) -> Self:
        """The same terms, without those that only refine a picture."""
        draft = copy.copy(self)
        draft._take({name: term for name, term in self.terms.items() if not term.refines})
        return draft

    def _take(self, taken: dict[str, Term]) -> None:
        self.terms, loss = taken, self.loss
        self.layers = {layer for term in taken.values() for layer in term.layers(loss)}
        self.style_layers = {layer for term in taken.values() for layer in term.style_layers(loss)}
        self.weights = {name: getattr(loss, name) for name in taken}
        self.learners = nn.ModuleDict(
            {
                name: term
                for name, term in self.terms.items()
                if any(parameter.requires_grad for parameter in term.parameters())
            }
        )

    def _view(self, images: Tensor, layers: Collection[str], style_layers: Collection[str]) -> View:
        if self.loss.grain_only and style_layers:
            seen = (grain(images) + 0.5).expand_as(images)
            return View(images, self.vgg(images, layers), self.vgg(seen, style_layers))
        features = self.vgg(images, {*layers, *style_layers})
        return View(images, features, features)

    def _summed(self, values: Terms) -> Terms:
        weighted = [self.weights[name] * value for name, value in values.items()]
        return values | {"total": torch.stack(weighted).sum()}

    @torch.no_grad()
    def targets(self, photos: Tensor) -> Features:
        view = self._view(photos, self.layers, ())
        return {name: term.target(view) for name, term in self.terms.items()}

    def __call__(self, pictures: Tensor, targets: Features) -> Terms:
        """The terms that any picture can be scored by, whatever run it came from."""
        view = self._view(pictures, self.layers, self.style_layers)
        scoring = {name: term for name, term in self.terms.items() if term.scores}
        return self._summed({name: x.score(view, targets[name]) for name, x in scoring.items()})

    @torch.no_grad()
    def view_of_painting(self, crops: Callable[[Tensor], Tensor]) -> View | None:
        """For a `Lesson`, if any term needs it."""
        needing = [term for term in self.terms.values() if term.needs_painting_crops]
        layers = {layer for term in needing for layer in term.style_layers(self.loss)}
        return self._view(crops(self.painting), (), layers) if needing else None

    def teach(self, pictures: Tensor, targets: Features, lesson: Lesson) -> tuple[Terms, Terms]:
        """All terms in a training step, and the losses of the `learners` themselves."""
        view = self._view(pictures, self.layers, self.style_layers)
        values = {name: x.teach(view, targets[name], lesson) for name, x in self.terms.items()}
        own = {name: self.terms[name].own_loss(view, lesson) for name in self.learners}
        return self._summed(values), own
