"""Style transfer with no network: Gatys et al.'s descent on the pixels, and Durand's Fig. 2."""

from typing import Any

import torch
from torch import Tensor

from stylezoo.config.recipe import ALL_SCALES_LOSS, COARSE_LOSS, FINE_LOSS, Loss
from stylezoo.hardware import pick_dtype
from stylezoo.images.color import color_moments, grain, match_colors
from stylezoo.losses.objective import Objective
from stylezoo.progress import progress
from stylezoo.training.optimizer import rate_at

LEARNING_RATE = 0.06
# The paper's L_F, which sees colour and tone too. Its baselines need that to show their faults.
_PLAIN_FINE_LOSS = FINE_LOSS | {"grain_only": False}
# Free pixels hold on to the photo far more easily than a coarse module can.
_BOLD_COARSE_LOSS = COARSE_LOSS | {"style": 20.0}


class PixelDescent:
    def __init__(self, steps: int, network: str = "vgg16") -> None:
        self.steps, self.network = steps, network

    def _descend(self, photo: Tensor, *goals: tuple[dict[str, Any], Tensor]) -> Tensor:
        """Minimise the sum of some (loss, style) goals, starting from the photo."""
        dtype = pick_dtype(photo.device)
        losses = [
            (Loss.model_validate(loss | {"network": self.network}), style) for loss, style in goals
        ]
        objectives = [Objective(loss, style, [photo], dtype) for loss, style in losses]
        targets = [objective.targets(photo) for objective in objectives]
        only_grain = all(loss.grain_only for loss, _ in losses)
        # A flat area has the same gradient everywhere until a little noise tells its pixels apart.
        noise = torch.randn(photo.shape, generator=torch.Generator().manual_seed(0))
        change = (0.01 * noise).to(photo.device).requires_grad_()
        optimizer = torch.optim.Adam([change], eps=1e-12)

        def picture() -> Tensor:
            return photo + (grain(change) if only_grain else change)

        with progress("optimize", self.steps) as report:
            for step in range(self.steps):
                optimizer.param_groups[0]["lr"] = LEARNING_RATE * rate_at(step, self.steps)
                optimizer.zero_grad()
                for objective, target in zip(objectives, targets, strict=True):
                    objective(picture(), target)["total"].backward()
                optimizer.step()
                report(step + 1)
        return picture().detach().clamp(0, 1)

    def one_style(self, photo: Tensor, style: Tensor) -> Tensor:
        """L_A: all scales of one style."""
        return self._descend(photo, (ALL_SCALES_LOSS, style))

    def sequential(self, photo: Tensor, coarse: Tensor, fine: Tensor) -> Tensor:
        """Fig. 2g, which the modules imitate: L_C and the colour layer, then L_F."""
        shaped = match_colors(
            self._descend(photo, (_BOLD_COARSE_LOSS, coarse)), *color_moments(coarse)
        )
        return self._descend(shaped.clamp(0, 1), (FINE_LOSS, fine))

    def joint(self, photo: Tensor, coarse: Tensor, fine: Tensor) -> Tensor:
        """L_C + L_F at once, which puts the two styles in different places."""
        return self._descend(photo, (_BOLD_COARSE_LOSS, coarse), (_PLAIN_FINE_LOSS, fine))

    def gatys(self, photo: Tensor, coarse: Tensor, fine: Tensor) -> Tensor:
        """Gatys et al. 2017: paint the coarse style with the fine one, and transfer that."""
        mixed = match_colors(
            self._descend(coarse, (_PLAIN_FINE_LOSS, fine)), *color_moments(coarse)
        )
        return self.one_style(photo, mixed.clamp(0, 1))
