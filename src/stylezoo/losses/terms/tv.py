"""l_TV of Cheng's Eq. 8: squared differences of neighbouring pixels."""

from torch import Tensor

from stylezoo.losses.terms import Term, View


class Tv(Term):
    def score(self, pictures: View, target: Tensor) -> Tensor:
        images = pictures.images
        return images.diff(dim=2).square().mean() + images.diff(dim=3).square().mean()
