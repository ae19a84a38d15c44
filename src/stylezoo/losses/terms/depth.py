"""Cheng, Eq. 6, for global structure: the picture keeps the depth head's view of its photo."""

from torch import Tensor

from stylezoo.losses.heads import DepthHead, fitted_head
from stylezoo.losses.terms import Kept, Setting, View
from stylezoo.losses.trunks import frozen_dino


class Depth(Kept):
    refines = True

    def prepare(self, setting: Setting) -> None:
        head = fitted_head("depth", setting.painting.device, setting.dtype)
        assert isinstance(head, DepthHead)
        self.head, self.trunk = head, frozen_dino(setting.painting.device, setting.dtype)

    def describe(self, view: View) -> Tensor:
        return self.head.hidden(self.trunk(view.images))
