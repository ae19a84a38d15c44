import io
import os
import sys
from pathlib import Path
from unittest.mock import Mock

import pillow_heif
import pytest
import torch
from clips import decoded, make_clip
from helpers import add_version, encoded, gap, photo, run, tree
from PIL import Image, ImageDraw, ImageFont

import stylezoo
from stylezoo import StylezooError
from stylezoo.cli import app
from stylezoo.config.recipe import ALL_SCALES_LOSS, COARSE_LOSS, FINE_LOSS, Loss
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.inference.jobs import plan_jobs
from stylezoo.inference.sheet import GAP, LABEL
from stylezoo.losses.objective import Objective
from stylezoo.models import load_network
from stylezoo.training.pixel_descent import PixelDescent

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
    monkeypatch.setattr("stylezoo.hardware.reuse_freed_memory", lambda **_: None)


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


def test_a_folders_clips_are_styled_with_its_photos(zoo):
    Path("in/more").mkdir(parents=True)
    photo().save("in/a.jpg")
    photo().save("in/still.gif")
    make_clip("in/more/b.MTS")
    turned = [photo().rotate(angle) for angle in (90, 180)]
    photo().save("in/c.gif", save_all=True, append_images=turned, duration=100)
    arguments = ["--start=0.08", "--duration=0:0.2", "--quality=20", "--sheet=sheet.png"]
    apply(zoo, "in", "-s", "fine", "-o", "out", *arguments)
    assert set(map(str, tree("out"))) == {"a.jpg", "still.gif.png", "c.gif", "more/b.MTS.mp4"}
    assert [each.time for each in decoded("out/more/b.MTS.mp4")] == pytest.approx([0, 0.12, 0.16])
    with Image.open("out/c.gif") as animation, Image.open("out/a.jpg") as still:
        assert animation.n_frames == 2
        assert (
            still.quantization == Image.open(io.BytesIO(encoded(photo(), quality=20))).quantization
        )
    apply(zoo, "in/c.gif", "-s", "fine", "-o", "first.bmp")
    paint = stylezoo.load("fine", zoo, precision="float32")
    assert gap(load_image("first.bmp"), paint("in/c.gif")).max() == 0
    for arguments, message in [
        (["in/a.jpg", "-o", "b.jpg", "--start=1"], "only stills"),
        (["in/a.jpg", "-o", "b.mp4"], "end its name in .png"),
        (["in/more/b.MTS", "-o", "b.jpg"], "end its name in .mp4"),
    ]:
        with pytest.raises(StylezooError, match=message):
            apply(zoo, *arguments, "-s", "fine")


def test_without_the_video_extra_photos_are_styled_and_clips_are_named(zoo):
    Path("in").mkdir()
    photo().save("in/a.png")
    make_clip("in/b.mp4")
    program = "import sys; sys.modules.update(av=None, cv2=None); import stylezoo.__main__"
    arguments = ["apply", "in", "-s", "fine", "-o", "out", "--zoo", zoo]
    (line,) = run(sys.executable, "-c", program, *arguments, status=1).splitlines()
    assert "b.mp4" in line and "video extra" in line and set(tree("out")) == {Path("a.png")}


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
