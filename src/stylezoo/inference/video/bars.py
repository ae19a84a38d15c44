"""Finding the picture between letterbox or pillarbox bars."""

import numpy as np

from stylezoo.inference.video.fields import Array, Box, brightest

BLACK = 12  # compression leaves a bar this uneven
RINGING = 4  # pixels; it also blurs a bar's edge this far
SAMPLES = 128  # along each row or column
Widths = tuple[int, int]


def _lit_shares(frame: Array) -> Array:
    """The share of each row that is not black. In a fade, black is darker."""
    light = brightest(frame[:, :: max(1, frame.shape[1] // SAMPLES)])
    return (light > np.clip(light.max() / 10, 1, BLACK)).mean(1)


def _are_bars(lit: Array, widths: Widths) -> bool:
    """Whether both ends are black, but for subtitles or a logo."""
    bars = lit[: widths[0]], lit[len(lit) - widths[1] :][::-1]
    return all(len(bar) and bar.mean() < 0.2 and bar[-RINGING:].min() < 0.25 for bar in bars)


def _widths(lit: Array, known: Widths) -> Widths:
    """Bars come in pairs, and end in a straight edge. Known ones outlast a dark scene."""
    first, last = (int(np.argmax(each >= 0.25)) for each in (lit, lit[::-1]))
    edges = [
        width
        for width, each in ((first, lit), (last, lit[::-1]))
        if each[width : width + RINGING].max() > 0.6
    ]
    if _are_bars(lit, known) and (len(edges) < 2 or min(first, last) < max(known) + RINGING):
        return known
    pairs = [(first, last)] if edges and abs(first - last) <= RINGING + len(lit) // 100 else []
    pairs += [(width, width) for width in sorted(edges, reverse=True)]
    likely = (pair for pair in pairs if sum(pair) < 0.8 * len(lit) and _are_bars(lit, pair))
    return next(likely, (0, 0))


class Bars:
    def __init__(self) -> None:
        self.above_below = self.left_right = (0, 0)

    def inside(self, frame: Array) -> Box:
        height, width = frame.shape[:2]
        between = frame[:, self.left_right[0] : width - self.left_right[1]]
        self.above_below = top, bottom = _widths(_lit_shares(between), self.above_below)
        rows = slice(top, height - bottom)
        columns = _lit_shares(frame[rows].swapaxes(0, 1))
        self.left_right = left, right = _widths(columns, self.left_right)
        return rows, slice(left, width - right)
