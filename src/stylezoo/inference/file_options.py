"""How files are cut and written. It needs neither torch nor the video extra."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from stylezoo.errors import StylezooError


def _seconds(text: str, option: str) -> Fraction:
    if not re.fullmatch(r"(\d{1,6}:){0,2}(\d{1,6}\.?\d*|\.\d+)", text):
        raise StylezooError(
            f"{option} takes seconds or [H:]M:S, such as 90 or 1:30.5, not {text!r}"
        )
    parts = reversed(text.split(":"))
    return sum((Fraction(part) * 60**place for place, part in enumerate(parts)), Fraction())


@dataclass(frozen=True)
class FileOptions:
    start: Fraction = Fraction()  # in seconds
    end: Fraction | float = math.inf
    quality: int | None = None  # from 1 to 100; each format has its own default
    steady: bool = True

    @classmethod
    def parse(cls, start: str, duration: str | None, quality: int | None, steady: bool) -> Self:
        first = _seconds(start, "--start")
        end = math.inf if duration is None else first + _seconds(duration, "--duration")
        if end == first:
            raise StylezooError("--duration must be more than 0")
        return cls(first, end, quality, steady)

    @property
    def trims(self) -> bool:
        return self.start > 0 or self.end < math.inf
