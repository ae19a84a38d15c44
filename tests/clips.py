"""Small clips of every kind, and styling them."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from helpers import photo

import stylezoo
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.jobs import Job
from stylezoo.inference.options import Options
from stylezoo.inference.video.convert import style_clip

MILLISECOND = Fraction(1, 1000)
TIMES = [0, 40, 80, 200, 240, 500]  # a variable frame rate
TAGS = {"colorspace": 1, "color_primaries": 1, "color_trc": 1}  # BT.709


def make_clip(path, pictures=None, times=TIMES, sound=None, turn=(0,), tags=TAGS, options=None):
    """`sound` is a codec, its rate and its samples. `turn` is degrees, and whether to mirror."""
    pictures = [np.asarray(each) for each in pictures or [photo()] * len(times)]
    deep, interlaced = pictures[0].dtype == np.uint16, "x264-params" in (options or {})
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", 25, {"crf": "1", "bf": "0"} | (options or {}))
        codec = video.codec_context
        codec.height, codec.width = pictures[0].shape[:2]
        codec.pix_fmt = "yuv444p10le" if deep else "yuv420p" if interlaced else "yuv444p"
        video.time_base = codec.time_base = MILLISECOND
        for name, value in tags.items():
            setattr(codec, name, value)
        if any(turn):
            video.set_display_rotation(turn[0], hflip=any(turn[1:]))
        audio = sound and output.add_stream(sound[0], sound[1], layout="mono")
        for picture, time in zip(pictures, times, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb48le" if deep else "rgb24")
            frame = frame.reformat(format=codec.pix_fmt, dst_colorspace=tags.get("colorspace", 1))
            frame.pts, frame.time_base = time, MILLISECOND
            output.mux(video.encode(frame))
        output.mux(video.encode())
        if audio:
            frame = av.AudioFrame.from_ndarray(sound[2].astype(np.float32)[None], "fltp", "mono")
            frame.sample_rate, frame.pts = sound[1], sound[1] * times[0] // 1000
            output.mux([*audio.encode(frame), *audio.encode()])


def tone(codec="aac", rate=48000, seconds=0.5):
    return codec, rate, 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


def decoded(path, kind="video"):
    with av.open(path) as clip:
        return list(clip.decode(**{kind: 0}))


def styled(zoo, source, target, strength=0, style="fine", **files):
    """At a strength of 0, the result shows what reading and writing do by themselves."""
    job, options = Job(Path(source), Path(target)), Options(strength=strength)
    style_clip(stylezoo.load(style, zoo), job, options, FileOptions(**{"quality": 100} | files))
    return target
