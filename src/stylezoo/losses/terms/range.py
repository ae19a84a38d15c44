"""The squared distance outside 0 to 1, which a display would clip."""

from torch import Tensor

from stylezoo.losses.equations import distance
from stylezoo.losses.terms import Term, View


class Range(Term):
    def score(self, pictures: View, target: Tensor) -> Tensor:
        return distance(pictures.images, pictures.images.detach().clamp(0, 1))
