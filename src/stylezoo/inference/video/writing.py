"""Writing video: H.264 or VP9, in SDR and tagged BT.709."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from stylezoo.files import atomic
from stylezoo.images.io import on_white
from stylezoo.images.spaces import BT709
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.jobs import VIDEO_FORMATS
from stylezoo.inference.scale import Size
from stylezoo.inference.video.clip import Clip, Frame
from stylezoo.inference.video.reading import open_at
from stylezoo.inference.video.sound import Sound

QUALITY = 75
LIMITED_RANGE = 1  # FFmpeg's number


def _encoder(container: str, quality: int) -> tuple[str, dict[str, str]]:
    """The usual quality is a rate factor of 20 for H.264, and 28 for VP9."""
    if container == "webm":
        factor = round(63 - 0.47 * quality)
        return "libvpx-vp9", {"crf": str(factor), "b": "0", "cpu-used": "5", "row-mt": "1"}
    return "libx264", {"crf": f"{50 - 0.4 * quality:.1f}", "preset": "veryfast"}


class _Track:
    def __init__(self, output: Any, clip: Clip, size: Size, quality: int) -> None:
        self.output, self.durations = output, dict[int, int]()
        name, settings = _encoder(output.format.name, quality)
        self.stream = output.add_stream(name, clip.rate, settings)
        self.codec = codec = self.stream.codec_context
        codec.height, codec.width = size
        codec.pix_fmt = "yuv444p" if size[0] % 2 or size[1] % 2 else "yuv420p"  # needs even sides
        self.time_base = self.stream.time_base = codec.time_base = clip.time_base
        codec.colorspace = codec.color_primaries = codec.color_trc = BT709
        codec.color_range, codec.sample_aspect_ratio = LIMITED_RANGE, clip.aspect
        codec.max_b_frames = 0  # reordering loses the end of a variable-rate clip in MP4
        codec.thread_type = "AUTO"
        self.last = -1

    def write(self, frame: Frame) -> None:
        pixels = frame.content
        if pixels.shape[2] == 4:
            pixels = np.asarray(on_white(Image.fromarray(pixels)))
        picture = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
            format=self.codec.pix_fmt,
            dst_colorspace="ITU709",
            dst_color_range="MPEG",
            interpolation="AREA",
        )
        picture.pts = self.last = max(round(frame.start / self.time_base), self.last + 1)
        picture.time_base = self.time_base
        self.durations[self.last] = round(frame.duration / self.time_base)
        self.encode(picture)

    def encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self.stream.encode(picture):
            packet.duration = self.durations.pop(packet.pts, 0)
            self.output.mux(packet)


@contextmanager
def write_video(
    path: Path, clip: Clip, size: Size, files: FileOptions
) -> Iterator[Callable[[Frame], None]]:
    container = VIDEO_FORMATS[path.suffix.lower()]
    with atomic(path) as draft, ExitStack() as stack:
        output = stack.enter_context(av.open(draft.resolve(), "w", container))
        track, sound = _Track(output, clip, size, files.quality or QUALITY), None
        if clip.sound:
            source, origin = open_at(clip.sound, files.start)
            sound = Sound(stack.enter_context(source), origin, output, files)

        def write(frame: Frame) -> None:
            track.write(frame)
            if sound:
                sound.write_until(frame.start)

        yield write
        track.encode(None)
        if sound:
            sound.finish()
