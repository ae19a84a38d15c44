import itertools
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from clips import decoded, make_clip, styled
from helpers import gap, photo
from PIL import Image, ImageSequence

import stylezoo
from stylezoo import StylezooError

DELAYS = [120, 40, 500]
SUFFIXES = [".gif", ".webp", ".png"]


def sprites():
    """A square that moves over nothing."""
    frames = [Image.new("RGBA", (96, 64)) for _ in DELAYS]
    for index, frame in enumerate(frames):
        frame.paste(photo(40, 40), (20 * index, 12))
    return frames


def animate(path, frames, delays=DELAYS, **options):
    options |= {"disposal": 2} if path.endswith(".gif") else {"lossless": True}
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=delays, **options)


def opened(path):
    with Image.open(path) as image:
        frames = [each.convert("RGBA") for each in ImageSequence.Iterator(image)]
    return [np.asarray(each) for each in frames], [each.info["duration"] for each in frames]


@pytest.mark.parametrize(("source", "target"), list(itertools.product(SUFFIXES, repeat=2)))
def test_an_animation_keeps_its_timing_loops_and_transparency(zoo, source, target):
    three_plays = {".gif": 2, ".webp": 3, ".png": 3}
    animate(f"a{source}", sprites(), loop=three_plays[source])
    frames, delays = opened(styled(zoo, f"a{source}", f"b{target}"))
    with Image.open(f"b{target}") as image:
        assert delays == DELAYS and image.info["loop"] == three_plays[target]
    for frame, sprite in zip(frames, map(np.asarray, sprites()), strict=True):
        assert np.array_equal(frame[..., 3], sprite[..., 3])
        assert gap(frame, sprite)[sprite[..., 3] > 0].mean() < 5


@pytest.mark.parametrize("loop", [{}, {"loop": 0}])
def test_a_gif_is_painted_and_plays_once_or_for_ever(zoo, loop):
    pictures = [photo(name=name) for name in ("astronaut", "bison", "petra")]
    animate("a.gif", pictures, [0, 10, 20], **loop)
    frames, delays = opened(styled(zoo, "a.gif", "b.gif", strength=1, style="fire"))
    with Image.open("b.gif") as image:
        assert delays == [100, 100, 20] and image.info.get("loop") == loop.get("loop")
    for frame, picture in zip(frames, pictures, strict=True):
        expected = stylezoo.load("fire", zoo)(picture.quantize())
        assert gap(frame[..., :3], expected).mean() < gap(picture, expected).mean() / 3


def test_an_avif_stays_animated(zoo):
    animate("a.avif", sprites())
    frames, delays = opened(styled(zoo, "a.avif", "b.avif"))
    assert delays == DELAYS and gap(frames[2][..., 3], sprites()[2].getchannel("A")).mean() < 1


def test_a_pngs_poster_is_no_frame(zoo):
    animate("a.png", [photo().convert("RGBA"), *sprites()], default_image=True)
    frames, delays = opened(styled(zoo, "a.png", "b.png"))
    assert delays == DELAYS and frames[0][0, 0, 3] == 0


def test_an_animation_becomes_a_video_on_white(zoo):
    animate("a.webp", sprites())
    frames = decoded(styled(zoo, "a.webp", "b.mp4"))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.12, 0.16])
    assert np.asarray(frames[0].to_image())[:, 64:].min() > 250
    with av.open("b.mp4") as clip:
        assert clip.duration == 660_000


def test_a_fast_video_becomes_a_gif_of_the_same_length(zoo):
    pictures = [photo().rotate(3 * index) for index in range(30)]
    make_clip("a.mp4", pictures, [round(index * 1000 / 60) for index in range(30)])
    _, delays = opened(styled(zoo, "a.mp4", "b.gif", end=Fraction(2, 5)))
    assert min(delays) >= 20 and sum(delays) == pytest.approx(400, abs=20) and len(delays) > 12


def test_an_animation_too_long_to_hold_is_refused_at_once(zoo):
    make_clip("a.mp4", [photo(1000, 1000)] * 2, [0, 40])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StylezooError, match="at most 1 "):
        patch.setattr("stylezoo.inference.video.animations.MAX_PIXELS", 1_500_000)
        patch.setattr("stylezoo.inference.video.frames.FramePainter.__call__", None)
        styled(zoo, "a.mp4", "b.gif")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_damaged_animation_is_named_and_leaves_nothing(zoo, suffix):
    path = Path(f"a{suffix}")
    animate(path.name, sprites())
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(StylezooError, match=f"cannot read {path}"):
        styled(zoo, path, "b.gif")
    assert list(Path().iterdir()) == [path]
