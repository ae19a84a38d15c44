"""Clips whose motion is known, and how steadily they are painted. Differences are out of 255."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from stylezoo.images.io import load_image
from stylezoo.locations import STARTER

Frames = list[np.ndarray]
Paint = Callable[[Frames], Frames]
Size = tuple[int, int]  # width and height
FINER = 5  # a pan is cut from a photo this much larger, so that fifths of a pixel are exact


def photo(name: str, size: Size) -> Image.Image:
    return ImageOps.fit(load_image(STARTER / "photos" / f"{name}.jpg"), size)


def as_bytes(pixels: np.ndarray) -> np.ndarray:
    return pixels.round().clip(0, 255).astype(np.uint8)


def write_clip(path: Path, frames: Iterable[np.ndarray], size: Size) -> None:
    """An .mkv is lossless, so that its noise arrives as it was made."""
    codec, layout = ("ffv1", "bgr0") if path.suffix == ".mkv" else ("libx264", "yuv420p")
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, 30, {"preset": "veryfast"} if codec == "libx264" else {})
        tags = stream.codec_context
        (tags.width, tags.height), tags.pix_fmt = size, layout
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            output.mux(stream.encode(frame.reformat(format=layout, dst_colorspace="ITU709")))
        output.mux(stream.encode())


def read_clip(path: Path) -> Frames:
    with av.open(path) as clip:
        return [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]


def difference(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.abs(a.astype(np.float32) - b).mean())


def flicker(frames: Frames) -> float:
    return float(np.mean(list(map(difference, frames, frames[1:], strict=False))))


def sharpness(frame: np.ndarray) -> float:
    """The mean difference between neighbouring pixels."""
    return difference(frame[1:], frame[:-1]) + difference(frame[:, 1:], frame[:, :-1])


def noisy_still(paint: Paint, size: Size, count: int = 24) -> float:
    random, still = np.random.default_rng(0), np.asarray(photo("machu-picchu", size))
    return flicker(paint([as_bytes(random.normal(still, 2)) for _ in range(count)]))


def flat_grey(paint: Paint, size: Size, count: int = 24) -> float:
    noise = np.random.default_rng(0).integers(-1, 2, (count, size[1], size[0], 3))
    return flicker(paint(list(as_bytes(128 + noise))))


def _shifted(frame: np.ndarray, step: float) -> np.ndarray:
    """Moved to the left, by a band-limited interpolation, which doesn't blur."""
    both = np.concatenate([frame, frame[:, ::-1]], 1).astype(np.float32)
    phases = np.exp(2j * np.pi * step * np.fft.rfftfreq(both.shape[1]))[:, None]
    return np.fft.irfft(np.fft.rfft(both, axis=1) * phases, axis=1)[:, : frame.shape[1]]


def pan(paint: Paint, size: Size, step: float, count: int = 100) -> tuple[float, float]:
    """The change between frames with the motion taken out, and the last frame's sharpness.

    The scene is a photo and its mirror image, in turn. So every frame shows much the same things,
    and their sharpness can be compared.
    """
    width, height = FINER * size[0], size[1]
    half = np.asarray(photo("machu-picchu", size).resize((width // 2, height)))
    scene = np.concatenate([half, half[:, ::-1]], 1)
    views = (np.roll(scene, -round(FINER * step * index), 1) for index in range(count))
    frames = paint([np.asarray(Image.fromarray(each).resize(size)) for each in views])
    kept = slice(0, -int(step) - 1)
    changes = [
        difference(_shifted(earlier, step)[:, kept], later[:, kept])
        for earlier, later in itertools.pairwise(frames)
    ]
    return float(np.mean(changes)), sharpness(frames[-1]) / sharpness(frames[0])


def fade(paint: Paint, size: Size, to: int = 0, count: int = 24) -> list[float]:
    """How far each frame is from the level that the clip fades to."""
    still = np.asarray(photo("machu-picchu", size), float)
    frames = [as_bytes(still + share * (to - still)) for share in np.linspace(0, 1, count)]
    return [difference(frame, np.float32(to)) for frame in paint(frames)]


def cut(paint: Paint, size: Size) -> float:
    """The frame after a cut, against the same frame at the start of a clip."""
    before, after = (np.asarray(photo(name, size)) for name in ("machu-picchu", "bison"))
    return difference(paint([before] * 12 + [after] * 12)[12], paint([after] * 12)[0])


def far_corner(paint: Paint, size: Size, count: int = 24) -> float:
    """How much the bottom right quarter changes while a black square enters the top left."""
    frames = [np.array(photo("machu-picchu", size))] * count
    side = size[1] * 9 // 20
    for index in range(count):
        frames[index] = frames[index].copy()
        frames[index][:side, : side * index // (count - 1)] = 0
    first, *_, last = (each[size[1] // 2 :, size[0] // 2 :] for each in paint(frames))
    return difference(first, last)
