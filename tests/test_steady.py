"""Frames in turn: paint follows the scene, and light and bars are kept."""

import itertools
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import ROOT, gap
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import stylezoo
from stylezoo import StylezooError
from stylezoo.inference.video.patches import cover

sys.path.append(str(ROOT))
from benchmarks import scenes

SIZE = (192, 128)
GENERATOR, PAIR = "udnie@v2", "udnie-coarse+gravel-fine"


@cache
def model(style):
    return stylezoo.load(style, ROOT / "zoo", precision="float32")


def painter(style=GENERATOR, **options):
    return lambda frames: list(model(style).frames(frames, **options))


def still(name="machu-picchu", size=SIZE):
    return np.array(scenes.photo(name, size))


@pytest.mark.parametrize("style", [GENERATOR, "starry-night", PAIR])
def test_what_stands_still_stays_still_until_a_cut(style):
    paint = painter(style)
    assert scenes.noisy_still(paint, SIZE, 12) < 0.1 and scenes.flat_grey(paint, SIZE, 12) < 0.1
    assert scenes.far_corner(paint, SIZE, 12) < 0.5
    assert (
        gap(
            paint([still(), still(), still("bison")])[2], model(style)(scenes.photo("bison", SIZE))
        ).max()
        <= 1
    )


@pytest.mark.parametrize(("style", "step"), [(GENERATOR, 0.4), ("starry-night", 1), (PAIR, 3)])
def test_paint_follows_a_pan_and_stays_sharp(style, step):
    change, sharpness = scenes.pan(painter(style), SIZE, step)
    assert change <= 4 and 0.85 <= sharpness <= 1.2


def test_without_steadying_each_frame_is_painted_alone():
    frames = [scenes.photo("bison", SIZE).rotate(angle, fillcolor="grey") for angle in (0, 1)]
    for picture, frame in zip(painter(steady=False)(frames), frames, strict=True):
        assert picture.tobytes() == model(GENERATOR)(frame).tobytes()


def test_a_thing_carries_its_paint_and_leaves_no_ghost():
    empty, thing = still(size=(256, 160)), still("scarlet-macaw", (64, 64))
    frames = [empty.copy() for _ in range(80)]
    for index, frame in enumerate(frames[1:64]):
        shown = frame[48:112, 4 * index :][:, :64]
        shown[:] = thing[:, : shown.shape[1]]
    pictures, alone = painter()(frames), painter(steady=False)(frames[20:22])

    def change(first, second):
        return gap(first[60:100, 88:128], second[60:100, 92:132]).mean()

    assert change(*pictures[20:22]) < 5
    ghost = gap(alone[0], pictures[0])[48:112, 76:140].mean()
    assert gap(pictures[24], pictures[0])[48:112, 48:84].mean() < ghost / 3  # just behind it
    assert gap(pictures[-1], pictures[0])[48:112].mean() < ghost / 10


def test_a_plain_wall_stands_still_behind_things_that_move_together():
    thing, frames = still("hawa-mahal", (72, 100)), []
    for index in range(7):
        frames.append(np.full((200, 400, 3), 150, np.uint8))
        frames[-1][150:190, 120:280] = still("jaguar", (160, 40))  # a quarter of the corners
        for left in (10, 318):
            frames[-1][80 - 3 * index :][:100, left : left + 72] = thing
    first, *_, last = painter()(frames)
    assert np.array_equal(first[:, 150:250], last[:, 150:250])


def test_a_slow_dissolve_ends_on_the_new_scene():
    before, after = still().astype(float), still("bison")
    shares = np.linspace(0, 1.5, 60).clip(0, 1)
    pictures = painter()([scenes.as_bytes(before + each * (after - before)) for each in shares])
    (expected,) = painter()([after])
    assert gap(pictures[-1], expected).mean() < gap(pictures[0], expected).mean() / 4


@pytest.mark.parametrize("color", [None, "style"])
@pytest.mark.parametrize("to", [0, 255])
def test_a_fade_goes_evenly_to_black_or_white(to, color):
    left = scenes.fade(painter(color=color), SIZE, to, 12)
    assert left == pytest.approx(np.linspace(left[0], 0, 12), abs=8) and left[-1] == 0


def test_a_fade_from_black_ends_fully_painted():
    gains = np.linspace(0, 2, 36).clip(0, 1)
    pictures = painter()([scenes.as_bytes(gain * still()) for gain in gains])
    assert pictures[0].max() == 0 and pictures[1].mean() < 40
    assert pictures[-1].mean() == pytest.approx(painter()([still()])[0].mean(), abs=5)


@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize("bars", [((18, 19), (0, 0)), ((0, 0), (40, 40)), ((9, 9), (12, 12))])
def test_bars_and_their_subtitles_stay_as_they_are(bars, steady):
    (top, _), (left, _) = bars
    inside = np.s_[top : top + SIZE[1], left : left + SIZE[0]]
    frames = [np.pad(still(), (*bars, (0, 0)), constant_values=2) for _ in range(3)]
    if top > 10:
        frames[1][-12:-6, 60:120] = 255
    for picture, frame in zip(painter(steady=steady)(frames), frames, strict=True):
        frame[inside] = painter(steady=steady)([still()])[0]
        assert np.array_equal(picture, frame)


def test_a_dark_side_is_no_bar():
    frame = still()
    frame[:30] = 0
    assert gap(painter()([frame])[0], model(GENERATOR)(Image.fromarray(frame))).max() <= 1


def test_frames_come_back_one_by_one_as_they_went_in(zoo):
    taken = []
    camera = (taken.append(index) or still()[..., ::-1] for index in itertools.count())
    picture = next(stylezoo.load("fine", zoo).frames(camera, strength=0.5))
    expected = stylezoo.load("fine", zoo)(Image.fromarray(still()[..., ::-1]), strength=0.5)
    assert taken == [0] and picture.dtype == np.uint8 and gap(picture, expected).max() <= 1
    for wrong in (still() / 255, still()[..., 0], "a.png"):
        with pytest.raises(StylezooError, match="H×W×3 uint8"):
            painter()([wrong])


@given(
    st.lists(st.tuples(st.integers(1, 300), st.integers(1, 70)), min_size=1, max_size=2),
    st.sampled_from([0.5, 1, 3]),
    st.booleans(),
)
def test_frames_of_any_size_keep_it_and_their_alpha(zoo, sizes, scale, upright):
    frames = [
        Image.fromarray(np.roll(still(size=size[::-1] if upright else size), 2 * index, 1))
        for size in sizes
        for index in range(10)
    ]
    for frame in frames:
        frame.putalpha(200)
    pictures = stylezoo.load("fine", zoo).frames(frames, scale=scale)
    for picture, frame in zip(pictures, frames, strict=True):
        assert picture.size == frame.size and picture.getextrema()[3] == (200, 200)


def test_a_tiled_frame_has_its_averages_smoothed_too(zoo):
    whole, tiled = (stylezoo.load("fire", zoo, precision="float32") for _ in range(2))
    tiled.tilings = [replace(each, side=96, largest_untiled=0) for each in tiled.tilings]
    frames = [still(), still()]
    frames[1][:50, :50] = 0
    for a, b in zip(whole.frames(frames), tiled.frames(frames), strict=True):
        assert gap(a, b).max() <= 1


@given(st.lists(st.tuples(st.integers(0, 499), st.integers(0, 899)), max_size=3))
def test_patches_hold_every_needed_pixel_and_little_else(places):
    needed, count = np.zeros((500, 900), bool), np.zeros((500, 900), int)
    for place in places:
        needed[place] = True
    for core, _ in cover(needed, 16):
        count[core] += 1
    assert count[needed].all() and count.mean() < 0.1
