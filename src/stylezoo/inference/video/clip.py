"""What readers give to writers, for video and animations alike."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from stylezoo.errors import StylezooError
from stylezoo.inference.file_options import FileOptions


@dataclass(frozen=True)
class Timed[Content]:
    content: Content
    start: Fraction  # in seconds
    duration: Fraction


Frame = Timed[np.ndarray]  # H×W×3, or 4 with alpha: upright 8-bit sRGB


@dataclass(frozen=True)
class Clip:
    frames: Iterator[Frame]
    count: int | None  # an estimate
    rate: Fraction  # the usual number of frames a second
    time_base: Fraction
    aspect: Fraction = Fraction(1)  # a pixel's width over its height
    plays: int = 0  # as an animation; 0 is for ever
    sound: Path | None = None  # the file that may have some


def frames_between(seconds: Fraction, rate: Fraction, cut: FileOptions, name: Path) -> int:
    """About how many frames `trimmed` keeps of a clip of this length."""
    if cut.start >= seconds:
        raise StylezooError(f"--start is past the end of {name}, at {float(seconds):.2f} s")
    return math.ceil((min(seconds, cut.end) - cut.start) * rate)


def trimmed[Content](
    frames: Iterable[Timed[Content]], rate: Fraction, cut: FileOptions, name: Path
) -> Iterator[Timed[Content]]:
    """The frames in the cut, timed from its start. Only a frame that is held long is shortened."""
    found = False
    for frame in frames:
        if frame.start >= cut.end:
            break
        start, end = max(frame.start, cut.start), frame.start + frame.duration
        if frame.start >= cut.start or end - start >= min(1 / rate, cut.end - cut.start):
            found, left = True, max(cut.end - start, 1 / rate)
            yield Timed(frame.content, start - cut.start, Fraction(min(end - start, left)))
    if not found:
        where = " between --start and the end of --duration" if cut.trims else ""
        raise StylezooError(f"cannot read {name}: it has no frames{where}")
