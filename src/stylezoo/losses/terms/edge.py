"""Cheng, Eq. 6, for local structure: the picture keeps its photo's edge map."""

from torch import Tensor

from stylezoo.config.recipe import Loss
from stylezoo.losses.heads import EDGE_LAYERS, fitted_head
from stylezoo.losses.terms import Kept, Setting, View


class Edge(Kept):
    refines = True

    @classmethod
    def layers(cls, loss: Loss) -> list[str]:
        return list(EDGE_LAYERS)

    def prepare(self, setting: Setting) -> None:
        self.head = fitted_head("edge", setting.painting.device, setting.dtype)

    def describe(self, view: View) -> Tensor:
        return self.head(view.features).sigmoid()
