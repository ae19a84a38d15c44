"""A photo and its slightly noisy copy get the same picture.

Otherwise a generator paints from the sensor's noise, which differs in every video frame.
"""

import math

import torch
from torch import Tensor

from stylezoo.losses.equations import distance
from stylezoo.losses.terms import Lesson, Term, View

SIGMA = 4 / 255  # any less would drown in bfloat16's rounding
SHARE = 0.25  # of the batch is painted again


class Steady(Term):
    """The square of the factor by which the noise grows."""

    scores = False
    refines = True

    def teach(self, pictures: View, target: Tensor, lesson: Lesson) -> Tensor:
        repainted = math.ceil(SHARE * lesson.batch)
        own = sum(slot < repainted for slot in lesson.slots)
        if not own:
            return pictures.images.new_zeros(())
        noise = lesson.noise[:own]
        # Mirrored, the generator's noise is as good as new. One sample of it shifts the exposure.
        grain = torch.cat([noise.flip(2), noise.flip(3), noise.flip(2, 3)], 1)
        nudge = SIGMA * (grain + 0.5 * noise[:, :, :1, :1])
        again = lesson.paint(lesson.photos[:own] + nudge, noise)
        weight = (own / repainted) / (len(lesson.slots) / lesson.batch)
        return weight * distance(again, pictures.images[:own]) / SIGMA**2
