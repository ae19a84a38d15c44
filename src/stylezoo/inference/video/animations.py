"""Animated GIF, WebP, PNG and AVIF, with their timing, loops and transparency."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stylezoo.errors import StylezooError, reason
from stylezoo.images.io import UnreadableImageError, image_format, save_image, to_srgb
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.scale import Size
from stylezoo.inference.video.clip import Clip, Frame, Timed, frames_between, trimmed

MAX_PIXELS = 250_000_000  # of all frames together, since Pillow holds them until it writes
CLEAR = 255  # the transparent entry of a GIF's palette


def _plays(image: Image.Image) -> int:
    """A GIF counts its repeats, and the others their plays. In all, 0 is for ever."""
    loop = image.info.get("loop")
    if image.format != "GIF":
        return loop or 0
    return 1 if loop is None else loop and loop + 1


def _timing(image: Any) -> Iterator[Timed[int]]:
    start = Fraction()
    for index in range(bool(image.info.get("default_image")), image.n_frames):  # a PNG's poster
        image.seek(index)
        image.load()
        milliseconds = round(image.info.get("duration", 0))
        duration = Fraction(milliseconds if milliseconds > 10 else 100, 1000)  # as browsers do
        yield Timed(index, start, duration)
        start += duration


@contextmanager
def read_animation(path: Path, cut: FileOptions) -> Iterator[Clip]:
    try:
        with Image.open(path) as image:
            plays, timing = _plays(image), list(_timing(image))
    except Exception as error:  # decoders raise anything from EOFError to struct.error
        raise UnreadableImageError(path, reason(error)) from error
    rate = 1 / min(each.duration for each in timing)
    frames_between(timing[-1].start + timing[-1].duration, rate, cut, path)
    timing = list(trimmed(timing, rate, cut, path))

    def frame(timed: Timed[int]) -> Frame:
        image.seek(timed.content)
        return Timed(np.asarray(to_srgb(image, path)), timed.start, timed.duration)

    with Image.open(path) as image:
        yield Clip(map(frame, timing), len(timing), rate, Fraction(1, 1000), plays=plays)


def _delays(frames: list[Frame], kind: str) -> dict[int, int]:
    """Milliseconds, by frame. Browsers slow down frames under 20 ms, so such frames are dropped."""
    step, least = (10, 20) if kind == "GIF" else (1, 11)
    times = [each.start for each in frames] + [frames[-1].start + frames[-1].duration]
    *starts, end = (round(1000 * (time - times[0]) / step) * step for time in times)
    kept = [0]
    for index, start in enumerate(starts):
        if start - starts[kept[-1]] >= least and end - start >= least:
            kept.append(index)
    spans = itertools.pairwise([*(starts[index] for index in kept), max(end, least)])
    return {index: after - start for index, (start, after) in zip(kept, spans, strict=True)}


def _palette(frames: list[Frame]) -> Image.Image:
    """One for all frames, used without dithering, so that what stands still stays still."""
    step = (1 + len(frames) * frames[0].content[..., 0].size // 2**18) | 1
    samples = (each.content.reshape(-1, each.content.shape[2])[::step] for each in frames)
    visible = np.concatenate([each[(each[:, 3:] > 127).all(1), :3] for each in samples])
    return Image.fromarray(
        visible[None] if len(visible) else np.zeros((1, 1, 3), np.uint8)
    ).quantize(CLEAR, kmeans=1)


def _indexed(pixels: np.ndarray, palette: Image.Image) -> Image.Image:
    image = Image.fromarray(pixels[..., :3]).quantize(palette=palette, dither=Image.Dither.NONE)
    colors = palette.getpalette() or []
    image.putpalette(colors + [0] * (3 * 256 - len(colors)))
    if pixels.shape[2] == 4:
        image.paste(CLEAR, mask=Image.fromarray(pixels[..., 3] < 128))
    return image


def _save(frames: list[Frame], path: Path, plays: int, quality: int | None) -> None:
    kind = image_format(path)
    delays = _delays(frames, kind)
    clear = any(each.content.shape[2] == 4 for each in frames)
    options: dict[str, Any] = {"save_all": True, "duration": list(delays.values())}
    if kind == "GIF":
        palette = _palette(frames)
        images = [_indexed(frames[index].content, palette) for index in delays]
        options |= {"transparency": CLEAR, "disposal": 2, "optimize": False} if clear else {}
        options |= {} if plays == 1 else {"loop": max(0, plays - 1)}
    else:
        mode = "RGBA" if clear else "RGB"
        images = [Image.fromarray(frames[index].content).convert(mode) for index in delays]
        options |= {"loop": min(plays, 2**16 - 1)}
    frames.clear()
    save_image(images[0], path, quality, append_images=images[1:], **options)


@contextmanager
def write_animation(
    path: Path, clip: Clip, size: Size, files: FileOptions
) -> Iterator[Callable[[Frame], None]]:
    frames: list[Frame] = []
    width = max(1, round(size[1] * clip.aspect))  # an animation's pixels are square

    def check(count: int) -> None:
        if count > (most := MAX_PIXELS // (size[0] * width)):
            raise StylezooError(
                f"cannot write {path}: an animation of {width}×{size[0]} takes at most {most} "
                "frames; shorten it with --duration, or write a video"
            )

    def write(frame: Frame) -> None:
        check(len(frames) + 1)
        pixels = np.asarray(Image.fromarray(frame.content).resize((width, size[0])))
        opaque = (pixels[..., 3:] == 255).all()
        frames.append(Timed(pixels[..., :3] if opaque else pixels, frame.start, frame.duration))

    check(clip.count or 0)
    yield write
    _save(frames, path, clip.plays, files.quality)
