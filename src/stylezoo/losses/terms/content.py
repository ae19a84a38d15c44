"""Cheng, Eq. 3: the picture keeps its photo's VGG features."""

from torch import Tensor

from stylezoo.config.recipe import Loss
from stylezoo.losses.terms import Kept, Setting, View


class Content(Kept):
    @classmethod
    def layers(cls, loss: Loss) -> list[str]:
        return [loss.content_layer]

    def prepare(self, setting: Setting) -> None:
        self.layer = setting.loss.content_layer

    def describe(self, view: View) -> Tensor:
        return view.features[self.layer]
