"""FFmpeg's filters, which turn a decoded frame into what a player shows."""

import tempfile
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import av.filter
import numpy as np

from stylezoo.images.spaces import HLG, PQ, WHITE_NITS, is_like_srgb, srgb_light, srgb_pixels

Filter = tuple[str, dict[str, str]]
UNSPECIFIED = 2  # FFmpeg's number for a missing colour tag
SDR_GAMMA = 2.4  # of the display that SDR video is made for (ITU-R BT.1886)
PEAK_NITS = 1000  # becomes white. One curve serves a whole clip, or its light would pump


def chain(graph: Any, source: Any, filters: list[Filter], sink: str) -> Any:
    nodes = [graph.add(name, **settings) for name, settings in filters]
    graph.link_nodes(source, *nodes, graph.add(sink)).configure()
    return graph


def filtered(graph: Any, frame: Any) -> Iterator[Any]:
    """What comes out of a graph once a frame, or None for the end, has gone in."""
    try:
        graph.push(frame)
        while True:
            yield graph.pull()
    except BlockingIOError, EOFError:
        return


def turns(frame: av.VideoFrame) -> list[Filter]:
    """The display matrix, to the nearest quarter turn, with its mirroring."""
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(data), np.int32)[:5]
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    steps = {"transpose": sideways, "hflip": across < 0, "vflip": down < 0}
    return [(name, {}) for name, wanted in steps.items() if wanted]


def is_sideways(frame: av.VideoFrame) -> bool:
    return ("transpose", {}) in turns(frame)


def kind_of(frame: av.VideoFrame) -> tuple[object, ...]:
    """A graph serves frames of one kind."""
    colors = frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc
    return frame.width, frame.height, frame.format.name, frame.interlaced_frame, *colors


@cache
def _cube(primaries: int, transfer: int) -> str:
    """The conversion that photos get, as a table for `lut3d`, with red changing fastest."""
    signals = 3 * np.indices((86,) * 3, np.uint8).reshape(3, -1).T[:, ::-1]
    levels, peak = np.arange(256) / 255, 1.0
    if transfer in (PQ, HLG):
        levels, peak = srgb_light(levels) ** (1 / SDR_GAMMA), PEAK_NITS / WHITE_NITS
    words = np.array([f"{level:.4f}" for level in levels], object)
    rows = words[srgb_pixels(signals, primaries, transfer, peak)]
    return "LUT_3D_SIZE 86\n" + "%s %s %s\n" * len(rows) % tuple(rows.flat)


def display_graph(frame: av.VideoFrame, first: av.VideoFrame) -> Any:
    """Gives an RGB or RGBA frame for each of this kind, with the size and turn of the first."""
    filters: list[Filter] = [("bwdif", {"mode": "send_frame"})] if frame.interlaced_frame else []
    scale = {"w": str(first.width), "h": str(first.height)}
    if frame.colorspace == UNSPECIFIED:  # as players guess
        high_definition = frame.width >= 1280 or frame.height > 576
        matrix = "bt709" if high_definition else "bt601"
        scale["in_color_matrix"] = "bt2020" if frame.color_trc in (PQ, HLG) else matrix
    filters.append(("scale", scale))
    alpha = frame.format.has_palette or any(each.is_alpha for each in frame.format.components)
    graph = av.filter.Graph()
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base=str(frame.time_base or Fraction(1)),
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    with tempfile.TemporaryDirectory() as folder:
        if not is_like_srgb(frame.color_primaries, frame.color_trc):
            cube = Path(folder, "colors.cube")
            cube.write_text(_cube(frame.color_primaries, frame.color_trc))
            filters += [("format", {"pix_fmts": "gbrap12le" if alpha else "gbrp12le"})]
            filters += [("lut3d", {"file": str(cube)})]
        filters += [("format", {"pix_fmts": "rgba" if alpha else "rgb24"}), *turns(first)]
        return chain(graph, source, filters, "buffersink")
