"""Styling a video, keeping its sound, timing, size and orientation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from stylezoo.errors import StylezooError, missing_extra
from stylezoo.files import atomic
from stylezoo.inference.jobs import VIDEO_FORMATS, Job
from stylezoo.inference.options import Options
from stylezoo.inference.stylizer import Stylizer
from stylezoo.parallel import imap
from stylezoo.progress import progress

try:
    import av
except ImportError as error:
    raise missing_extra("video") from error

BT709 = 1  # FFmpeg's number for this colour matrix


@dataclass
class _Frame:
    pixels: np.ndarray  # H×W×3, upright
    pts: int
    duration: int


def _upright(frame: av.VideoFrame) -> np.ndarray:
    return np.ascontiguousarray(
        np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
    )


class _Writer:
    """Encodes frames and passes sound through, re-encoding it only if the container needs that."""

    def __init__(self, output: Any, source: Any) -> None:
        self.output, self.frames, self.durations = output, 0, dict[int, int]()
        original, webm = source.streams.video[0], output.format.name == "webm"
        first = next(source.decode(original), None)
        if first is None:
            raise StylezooError(f"cannot read {source.name}: it has no frames")
        height, width = _upright(first).shape[:2]
        self.video = output.add_stream("libvpx-vp9" if webm else "libx264", original.guessed_rate)
        self.video.options = (
            {"crf": "28", "b": "0", "cpu-used": "5"}
            if webm
            else {"crf": "20", "preset": "veryfast"}
        )
        self.video.width, self.video.height = width, height
        self.video.pix_fmt = (
            "yuv444p" if width % 2 or height % 2 else "yuv420p"
        )  # 4:2:0 needs even sides
        codec = self.video.codec_context
        self.time_base = self.video.time_base = codec.time_base = original.time_base
        codec.colorspace = BT709
        codec.color_primaries, codec.color_trc = (
            original.codec_context.color_primaries,
            original.codec_context.color_trc,
        )
        codec.max_b_frames = 0  # reordering loses the end of a variable-rate clip in MP4
        if aspect := original.sample_aspect_ratio:
            codec.sample_aspect_ratio = aspect if width == first.width else 1 / aspect
        self.copied, self.encoded = {}, {}
        for sound in source.streams.audio:
            if sound.codec_context is None:  # a phone's spatial track, beside the ordinary one
                continue
            if sound.codec_context.codec.canonical_name in output.supported_codecs:
                self.copied[sound.index] = output.add_stream_from_template(sound)
            else:
                self.encoded[sound.index] = output.add_stream("libopus" if webm else "aac", 48000)

    def write(self, item: Any) -> None:
        if isinstance(item, _Frame):
            frame = av.VideoFrame.from_ndarray(item.pixels, format="rgb24").reformat(
                format=self.video.pix_fmt, dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            frame.pts, frame.time_base = item.pts, self.time_base
            self.durations[item.pts] = item.duration
            self._encode(frame)
            self.frames += 1
        elif item.stream.index in self.encoded:
            for sound in item.decode():
                self.output.mux(self.encoded[item.stream.index].encode(sound))
        elif item.stream.index in self.copied and item.dts is not None:
            item.stream = self.copied[item.stream.index]
            self.output.mux(item)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self.video.encode(frame):
            packet.duration = self.durations.pop(packet.pts, 0)
            self.output.mux(packet)

    def flush(self) -> None:
        self._encode(None)
        for stream in self.encoded.values():
            self.output.mux(stream.encode(None))


def _read(source: Any) -> Iterator[Any]:
    """Frames and sound packets, in the file's order."""
    video = source.streams.video[0]
    video.thread_type = "AUTO"
    last, end = None, 0.0
    for packet in source.demux():
        if packet.pts is not None:
            end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.type == "audio":
            yield packet
        if packet.stream is not video:
            continue
        if packet.is_corrupt:
            raise StylezooError(f"cannot read {source.name}: it is damaged or cut short")
        for frame in packet.decode():
            pts = frame.pts
            if pts is None or (last and pts <= last.pts):  # AVI and raw streams keep no true times
                pts = last.pts + max(1, last.duration) if last else 0
            yield (last := _Frame(_upright(frame), pts, frame.duration))
    # FFmpeg takes a file that ends early for a shorter one. Headers can be a little off.
    if 0 < end < 0.95 * (source.duration or 0) / av.time_base - 0.2:
        raise StylezooError(f"cannot read {source.name}: it is cut short at {end:.1f} s")


def style_video(stylizer: Stylizer, job: Job, options: Options) -> None:
    """Every frame gets the same noise, so that still parts stay still."""

    def paint(item: Any) -> Any:
        if isinstance(item, _Frame):
            picture = stylizer.paint(
                torch.from_numpy(item.pixels)[None].permute(0, 3, 1, 2), options
            )
            return _Frame(picture[0].permute(1, 2, 0).numpy(), item.pts, item.duration)
        return item

    container = VIDEO_FORMATS[job.target.suffix.lower()]
    with atomic(job.target) as draft:
        try:
            with av.open(job.source.resolve()) as probe, av.open(job.source.resolve()) as source:
                if not source.streams.video:
                    raise StylezooError(f"cannot read {job.source}: it has no video stream")
                with av.open(draft.resolve(), "w", container) as output:
                    writer = _Writer(output, probe)
                    with progress(
                        job.source.name, source.streams.video[0].frames or None
                    ) as report:
                        for _ in imap(writer.write, map(paint, _read(source)), workers=1, ahead=8):
                            report(writer.frames)
                    writer.flush()
        except av.FFmpegError as error:
            raise StylezooError(f"cannot style {job.source}: {error.strerror}") from error
