"""Reading video, with its timing, as a player shows it."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from stylezoo.errors import StylezooError
from stylezoo.images.io import check_size
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.video.clip import Clip, Frame, Timed, frames_between, trimmed
from stylezoo.inference.video.filters import display_graph, filtered, is_sideways, kind_of

INDEXED = {"mov", "matroska"}  # in others, seeking can land past the key frame that is needed


def open_at(path: Path, start: Fraction) -> tuple[Any, Fraction]:
    """The file, read from `start` or somewhat before, and its own time at its beginning."""
    source = av.open(path.resolve())
    origin = Fraction(source.start_time or 0, av.time_base)
    if start > 1 and source.format.name.split(",")[0] in INDEXED:
        source.seek(int((origin + start - 1) * av.time_base))
    return source, origin


def _decoded(source: Any, video: Any, path: Path) -> Iterator[av.VideoFrame]:
    end = 0.0
    for packet in source.demux():
        if packet.pts is not None:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is video:
            if packet.is_corrupt:
                raise StylezooError(f"cannot read {path}: it is damaged or cut short")
            for frame in packet.decode():
                if source.format.name == "avi":  # it keeps only the times of decoding
                    frame.pts = frame.dts
                yield frame
    # FFmpeg takes a file that ends early for a shorter one. Headers can be a little off.
    if 0 < end < 0.95 * (source.duration or 0) / av.time_base - 0.2:
        raise StylezooError(f"cannot read {path}: it is cut short at {end:.1f} s")


def _timed(
    frames: Iterable[av.VideoFrame], time_base: Fraction, origin: Fraction, rate: Fraction
) -> Iterator[Timed[av.VideoFrame]]:
    """Each frame lasts until the next."""
    last = None
    for frame in frames:
        start = max(Fraction(), (frame.pts or 0) * time_base - origin)
        if last:
            if start <= last.start:  # as in raw streams, which keep no times
                start = last.start + last.duration
            yield replace(last, duration=start - last.start)
        last = Timed(frame, start, frame.duration * time_base or 1 / rate)
    if last:
        yield last


def _displayed(frames: Iterable[Timed[av.VideoFrame]], first: av.VideoFrame) -> Iterator[Frame]:
    waiting: deque[Timed[av.VideoFrame]] = deque()  # the deinterlacer is one frame behind

    def through(graph: Any, frame: av.VideoFrame | None) -> Iterator[Frame]:
        for shown in filtered(graph, frame):
            timed = waiting.popleft()
            yield Timed(shown.to_ndarray(), timed.start, timed.duration)

    for _, run in itertools.groupby(frames, lambda each: kind_of(each.content)):
        graph = None
        for timed in run:
            graph = graph or display_graph(timed.content, first)
            waiting.append(timed)
            yield from through(graph, timed.content)
        yield from through(graph, None)


@contextmanager
def read_video(path: Path, cut: FileOptions) -> Iterator[Clip]:
    source, origin = open_at(path, cut.start)
    with source:
        if (video := source.streams.best("video")) is None:
            raise StylezooError(f"cannot read {path}: it has no video stream")
        video.codec_context.thread_type = "AUTO"
        rate, time_base = Fraction(video.guessed_rate or 25), Fraction(video.time_base)
        count = None
        if source.duration:
            seconds = Fraction(source.duration, av.time_base)
            count = frames_between(seconds, Fraction(video.average_rate or rate), cut, path)
            count = count if cut.trims else video.frames or count
        timed = _timed(_decoded(source, video, path), time_base, origin, rate)
        frames = trimmed(timed, rate, cut, path)
        first = next(frames)
        check_size(first.content.width, first.content.height, path)
        aspect = Fraction(video.sample_aspect_ratio or 1)
        yield Clip(
            _displayed(itertools.chain([first], frames), first.content),
            count,
            rate,
            time_base,
            1 / aspect if is_sideways(first.content) else aspect,
            sound=path,
        )
