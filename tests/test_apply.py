import os
import sys
from fractions import Fraction
from pathlib import Path
from unittest.mock import Mock

import av
import numpy as np
import pillow_heif
import pytest
import torch
from helpers import add_version, encoded, gap, photo, run, tree
from PIL import Image, ImageDraw, ImageFont

import stylezoo
from stylezoo import StylezooError
from stylezoo.cli import app
from stylezoo.config.recipe import ALL_SCALES_LOSS, COARSE_LOSS, FINE_LOSS, Loss
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.inference.jobs import Job, plan_jobs
from stylezoo.inference.options import Options
from stylezoo.inference.sheet import GAP, LABEL
from stylezoo.inference.video import style_video
from stylezoo.losses.objective import Objective
from stylezoo.models import load_network
from stylezoo.training.optimize import PixelDescent

ONE = {"fire": ""}


def test_a_messy_folder(zoo, tmp_path):
    pillow_heif.register_heif_opener()
    good = {"a.jpg": "JPEG", "a.png": "PNG", "été 1/b c.JPG": "JPEG", "a.heic": "HEIF"}
    files = {name: encoded(photo(), kind) for name, kind in good.items()}
    files |= {".DS_Store": b"", "._a.jpg": b"x", "Thumbs.db": b"x"}
    files |= {"cut.jpg": encoded(photo())[:1500], "text.png": b"hello"}
    for name, data in files.items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    before = tree("in")
    command = ["stylezoo", "apply", "in", "-s", "coarse+fine", "-o", "out", "--zoo", zoo]
    cut, text = run(
        *command, "--seed=4", "--strength=0.8", "--color=content", status=1
    ).splitlines()
    assert "cut.jpg" in cut and "truncated" in cut and "text.png" in text and "not an image" in text
    assert set(map(str, tree("out"))) == {"a.jpg", "a.png", "été 1/b c.JPG", "a.heic.png"}
    expected = stylezoo.load("coarse+fine", zoo)(photo(), seed=4, strength=0.8, color="content")
    assert gap(load_image("out/a.png"), expected).max() <= 1
    assert tree("in") == before


@pytest.mark.parametrize(
    ("inputs", "out", "message"),
    [
        (["in/a.png"], "in/a.png", "also an input"),
        (["in/a.png"], "in", "also an input"),
        (["in"], "in/../in", "also an input"),
        (["in/a.png"], "linked.png", "also an input"),
        (["in/a.png"], "mask.png", "also an input"),
        (["in/a.png", "other/a.png"], "out", "would both become"),
        (["in"], "out.png", "give a folder"),
        (["in/a.png"], "out.pgn", "end its name in"),
        (["in/a.png"], "mask.png/out.png", "cannot write"),
        (["gone.png"], "out.png", "no such file"),
    ],
)
def test_an_output_that_would_lose_something_is_refused_first(inputs, out, message):
    for name in ("in/a.png", "other/a.png", "mask.png"):
        Path(name).parent.mkdir(exist_ok=True)
        photo().save(name)
    os.link("in/a.png", "linked.png")
    with pytest.raises(StylezooError, match=message):
        plan_jobs(list(map(Path, inputs)), Path(out), ONE, None, [Path("mask.png")], force=True)


def test_linked_folders_are_followed_and_originals_in_a_subfolder_are_safe():
    for folder in ("in/2020", "disk"):
        Path(folder).mkdir(parents=True)
        photo().save(f"{folder}/a.png")
    Path("in/linked").symlink_to("../disk")
    Path("disk/loop").symlink_to("../in")
    targets = [str(job.target) for job in plan_jobs([Path("in")], Path("in/new"), ONE).jobs]
    assert targets == ["in/new/2020/a.png", "in/new/linked/a.png"]
    photo().save("in/a.png")
    with pytest.raises(StylezooError, match="also an input"):
        plan_jobs([Path("in")], Path("in/2020"), ONE)


def apply(zoo, *arguments):
    """The command, in this process."""
    app(["apply", *arguments, "--zoo", str(zoo), "--precision=float32"], standalone_mode=False)


@pytest.fixture(autouse=True)
def _allocator_left_alone(monkeypatch):
    monkeypatch.setattr("stylezoo.hardware.reuse_freed_memory", lambda: None)


def test_results_inside_the_input_folder_are_replaced_and_never_styled_again(zoo):
    Path("trip").mkdir()
    photo().save("trip/a.png")
    for style in ("fire", "fine"):
        apply(zoo, "trip", "-s", style, "-o", "trip/styled", "--sheet", "trip/sheet.png")
    assert set(map(str, tree("trip"))) == {"a.png", "styled/a.png", "sheet.png"}
    expected = stylezoo.load("fine", zoo, precision="float32")(photo())
    assert gap(load_image("trip/styled/a.png"), expected).max() == 0


def test_someone_elses_file_is_replaced_only_by_force(zoo):
    photo().save("a.png")
    Path("b.png").write_text("mine")
    with pytest.raises(StylezooError, match="--force"):
        apply(zoo, "a.png", "-s", "fine", "-o", "b.png")
    assert Path("b.png").read_text() == "mine"
    apply(zoo, "a.png", "-s", "fine", "-o", "b.png", "--force")
    assert load_image("b.png").size == photo().size


def test_each_style_gets_its_own_file_from_one_load_and_one_decoding(zoo, monkeypatch):
    Path("in").mkdir()
    photos = {"a": photo(), "b": photo(50, 70, "bison")}
    for name, image in photos.items():
        image.save(f"in/{name}.png")
    loads, decodings = Mock(wraps=load_network), Mock(wraps=load_image)
    monkeypatch.setattr("stylezoo.inference.painter.load_network", loads)
    monkeypatch.setattr("stylezoo.inference.batch.load_image", decodings)
    apply(zoo, "in", "-s", "fire", "-s", "coarse+fine", "-s", "fire@v1", "-o", "out")
    assert (loads.call_count, decodings.call_count, len(tree("out"))) == (3, 2, 4)
    for style in ("fire", "coarse+fine"):
        paint = stylezoo.load(style, zoo, precision="float32")
        for name, image in photos.items():
            assert gap(load_image(f"out/{name}-{style}.png"), paint(image)).max() == 0


def test_all_means_every_generator_and_versions_are_told_apart():
    for seed, name in enumerate(["one", "one", "two"]):
        add_version(Path("zoo"), name, "fire", seed)
    add_version(Path("zoo"), "grain", "fine")
    photo().save("a.png")
    apply("zoo", "a.png", "-s", "all", "-o", "out/x.jpg")
    apply("zoo", "a.png", "-s", "one@v1", "-s", "one@v2", "-o", "out/y.jpg")
    assert set(map(str, tree("out"))) == {"x-one.jpg", "x-two.jpg", "y-one@v1.jpg", "y-one@v2.jpg"}


@pytest.mark.parametrize(("photos", "last"), [(["a.png"], (1, 0)), (["b.png", "a.png"], (1, 2))])
def test_a_sheet_shows_each_picture_under_its_label(zoo, photos, last):
    photo(120, 64).save("a.png")
    photo(120, 64, "bison").save("b.png")
    apply(zoo, *photos, "-s", "fire", "-s", "fine", "--sheet", "sheet.png")
    assert {path.name for path in Path().glob("*.png")} == {"a.png", "b.png", "sheet.png"}
    sheet = load_image("sheet.png")
    top, left = GAP + last[0] * (LABEL + 64 + GAP), GAP + last[1] * (120 + GAP)
    expected = stylezoo.load("fine", zoo, precision="float32")(photo(120, 64))
    assert gap(sheet.crop((left, top + LABEL, left + 120, top + LABEL + 64)), expected).max() == 0
    label = Image.new("RGB", (120, LABEL), "white")
    font = ImageFont.load_default(LABEL * 0.6)
    ImageDraw.Draw(label).text((0, LABEL // 2), "fine", "black", font, anchor="lm")
    assert gap(sheet.crop((left, top, left + 120, top + LABEL)), label).max() == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png", "--out or --sheet"),
        ("a.png -o b.png --scale big", "auto or a number"),
        ("a.png -o b.png --scale nan", "auto or from"),
        ("a.png -o b.png -s fier", "did you mean fire"),
        ("a.png -o b.png --sheet b.png", "would both become"),
        ("a.png --sheet a.png", "also an input"),
        ("a.png --sheet sheet.pdf", "end its name in"),
        ("a.png a.mp4 --sheet b.png", "give --out"),
        ("many --sheet b.png", "at most 400"),
    ],
)
def test_a_bad_command_names_the_cause_and_writes_nothing(zoo, arguments, message):
    photo().save("a.png")
    Path("many").mkdir()
    for name in ["a.mp4", *(f"many/{index}.png" for index in range(201))]:
        Path(name).touch()
    before = tree(".")
    with pytest.raises(StylezooError, match=message):
        apply(zoo, "-s", "fire", *arguments.split())
    assert tree(".") == before


TIMES = [0, 40, 80, 200, 240, 500]  # a variable frame rate, in milliseconds


def make_clip(path, size, sound="aac", rotation=0):
    with av.open(path, "w") as output:
        video = output.add_stream("libx264", 25, {"crf": "5", "bf": "0"}, pix_fmt="yuv444p")
        video.width, video.height = size
        video.time_base = video.codec_context.time_base = Fraction(1, 1000)
        video.set_display_rotation(rotation)
        audio = output.add_stream(sound, 48000)
        for time in TIMES:
            frame = av.VideoFrame.from_image(photo(*size))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            output.mux(video.encode(frame))
        tone = 0.5 * np.sin(np.arange(24000, dtype=np.float32) / 10)[None]
        frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        output.mux([*audio.encode(frame), *audio.encode(), *video.encode()])


def decoded(path, kind):
    with av.open(path) as clip:
        return list(clip.decode(**{kind: 0}))


@pytest.mark.parametrize(
    ("source", "target", "size", "sound", "rotation"),
    [
        ("a.mp4", "b.mp4", (96, 64), "aac", 90),
        ("a.mov", "b.mkv", (97, 63), "pcm_s16le", 0),
        ("a.mp4", "b.webm", (96, 64), "aac", 0),
    ],
)
def test_a_video_keeps_sound_timing_size_and_orientation(
    zoo, source, target, size, sound, rotation
):
    make_clip(source, size, sound, rotation)
    paint = stylezoo.load("fine", zoo)
    style_video(paint, Job(Path(source), Path(target)), Options())
    frames, expected = decoded(target, "video"), paint(photo(*size).rotate(rotation, expand=True))
    assert [1000 * (frame.time - frames[0].time) for frame in frames] == pytest.approx(TIMES, abs=1)
    assert all(
        frame.rotation == 0 and gap(frame.to_image(), expected).mean() < 7 for frame in frames
    )
    assert gap(frames[0].to_image(), frames[-1].to_image()).mean() < 2
    assert sum(each.samples for each in decoded(target, "audio")) == pytest.approx(24000, abs=2100)


@pytest.mark.parametrize("clip", [Path("a.mp4"), Path("a.mkv")])
def test_a_cut_video_is_named_and_leaves_nothing(zoo, clip):
    make_clip(clip, (96, 64), "pcm_s16le" if clip.suffix == ".mkv" else "aac")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 4])
    with pytest.raises(StylezooError, match=clip.name):
        style_video(stylezoo.load("fine", zoo), Job(clip, Path("b.mp4")), Options())
    assert list(Path().iterdir()) == [clip]


def test_texture_and_optimize_write_their_pictures(zoo):
    run(
        "stylezoo", "texture", "coarse-texture+fine", "--size", "70x33", "-o", "t.png", "--zoo", zoo
    )
    expected = stylezoo.load("coarse-texture+fine", zoo).texture((70, 33))
    assert gap(load_image("t.png"), expected).max() <= 1
    photo(50, 37).save("a.png")
    run(
        "stylezoo",
        "optimize",
        "a.png",
        "--style",
        "t.png",
        "--steps=3",
        "--style-size=32",
        "-o",
        "b.png",
    )
    assert gap(load_image("b.png"), photo(50, 37)).mean() > 1


@pytest.mark.parametrize("method", ["one_style", "sequential", "joint", "gatys"])
def test_optimizing_brings_a_photo_closer_to_its_styles(method):
    image, coarse, fine = (
        to_tensor(photo(48, 48, name)) for name in ("red-pyramid", "jaguar", "petra")
    )
    goals = (
        [(ALL_SCALES_LOSS, coarse)]
        if method == "one_style"
        else [(COARSE_LOSS, coarse), (FINE_LOSS, fine)]
    )
    picture = getattr(PixelDescent(12), method)(image, *(style for _, style in goals))
    for loss, style in goals:
        objective = Objective(Loss(**loss), style, [image], torch.float32)
        assert objective(picture, objective.targets(image))["style"] < 0.9


TRAINING_LIBRARIES = {"dvc", "mlflow", "accelerate", "transformers", "webdataset"}


@pytest.mark.parametrize(
    "command",
    ["--help", "list", "info fire", "download fire -o out", "apply a.png -s fire -o b.png"],
)
def test_commands_import_no_more_than_they_need(zoo, command):
    photo().save("a.png")
    output = run(
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "stylezoo",
        *command.split(),
        STYLEZOO_ZOO=str(zoo),
    )
    imported = {line.split("|")[-1].strip() for line in output.splitlines()}
    assert not imported & TRAINING_LIBRARIES
    assert ("torch" in imported) == command.startswith("apply")
