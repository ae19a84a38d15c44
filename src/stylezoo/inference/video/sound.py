"""Carrying a clip's sound over: copied where it can be, and otherwise encoded again."""

import io
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av.filter

from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.video.filters import Filter, chain, filtered

RATE = 48000
LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}  # AAC and Opus both take these, and stereo


def _fits(stream: Any, container: str) -> bool:
    """Only the muxer knows: it lists codecs that it then refuses, some at the file's end."""
    if container == "mp4" and stream.codec_context.name.startswith("pcm"):
        return False  # the standard allows it, but few players do
    try:
        with av.open(stream.container.name) as source, av.open(io.BytesIO(), "w", container) as out:
            original = source.streams[stream.index]
            copy = _Copied(original, out, Fraction())
            out.mux(list(copy.packets(next(source.demux(original)))))
    except av.FFmpegError, ValueError:
        return False
    return True


class _Copied:
    def __init__(self, stream: Any, output: Any, origin: Fraction) -> None:
        self.stream = output.add_stream_from_template(stream)
        self.shift = round(origin / stream.time_base)

    def packets(self, packet: Any) -> Iterator[Any]:
        if packet.size and packet.dts is not None:
            packet.pts = (packet.dts if packet.pts is None else packet.pts) - self.shift
            packet.dts -= self.shift
            packet.stream = self.stream
            yield packet

    def flush(self) -> list[Any]:
        return []


class _Encoded:
    """Cut to the sample."""

    def __init__(self, stream: Any, output: Any, origin: Fraction, cut: FileOptions) -> None:
        self.layout = LAYOUTS.get(stream.codec_context.channels, "stereo")
        codec = "libopus" if output.format.name == "webm" else "aac"
        self.stream = output.add_stream(codec, RATE, layout=self.layout)
        self.stream.codec_context.bit_rate = 96000 * av.AudioLayout(self.layout).nb_channels
        self.time_base, self.start = stream.time_base, origin + cut.start
        self.length, self.written = cut.end - cut.start, 0  # in seconds, and in samples
        self.graph: Any = None
        self.kind: dict[str, Any] = {}

    def _graph(self) -> Any:
        """Silence fills a late start, and any gaps."""
        filters: list[Filter] = [
            ("asetpts", {"expr": f"PTS-({float(self.start + Fraction(self.written, RATE))})/TB"}),
            ("atrim", {"start": "0"}),
            ("aresample", {"sample_rate": str(RATE), "async": "1", "first_pts": "0"}),
            ("aformat", {"channel_layouts": self.layout, "sample_fmts": "fltp"}),
        ]
        if self.length < math.inf:
            left = round(self.length * RATE) - self.written
            filters.append(("atrim", {"end_sample": str(max(0, left))}))
        graph = av.filter.Graph()
        source = graph.add_abuffer(**self.kind, time_base=self.time_base)
        return chain(graph, source, filters, "abuffersink")

    def _encode(self, frame: av.AudioFrame | None) -> Iterator[Any]:
        for sound in filtered(self.graph, frame) if self.graph else ():
            sound.pts, sound.time_base = self.written, Fraction(1, RATE)
            self.written += sound.samples
            yield from self.stream.encode(sound)

    def packets(self, packet: Any) -> Iterator[Any]:
        for frame in packet.decode():
            kind = {
                "sample_rate": frame.sample_rate,
                "format": frame.format.name,
                "layout": frame.layout.name,
            }
            if kind != self.kind:  # a broadcast goes from stereo to 5.1 and back
                yield from self._encode(None)
                self.kind = kind
                self.graph = self._graph()
            yield from self._encode(frame)

    def flush(self) -> list[Any]:
        return [*self._encode(None), *self.stream.encode(None)]


class Sound:
    """Every sound track of `source`, written to `output` in step with the frames."""

    def __init__(self, source: Any, origin: Fraction, output: Any, cut: FileOptions) -> None:
        self.output, self.cut, self.origin = output, cut, origin
        self.tracks: dict[Any, _Copied | _Encoded] = {}
        for stream in source.streams.audio:
            if stream.codec_context is None:  # a phone's spatial track, beside the ordinary one
                continue
            if not cut.trims and _fits(stream, output.format.name):
                self.tracks[stream] = _Copied(stream, output, origin)
            else:
                self.tracks[stream] = _Encoded(stream, output, origin, cut)
            if language := stream.language:
                self.tracks[stream].stream.metadata["language"] = language
        self.packets = source.demux(*self.tracks) if self.tracks else iter(())
        self.reached = -math.inf

    def write_until(self, seconds: Fraction | float) -> None:
        while self.reached < seconds and (packet := next(self.packets, None)) is not None:
            if packet.dts is not None:
                self.reached = packet.dts * packet.time_base - self.origin - self.cut.start
            self.output.mux(list(self.tracks[packet.stream].packets(packet)))

    def finish(self) -> None:
        self.write_until(self.cut.end - self.cut.start + 2)  # tracks are interleaved loosely
        for track in self.tracks.values():
            self.output.mux(track.flush())
