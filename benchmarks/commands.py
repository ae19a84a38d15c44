"""The commands, timed from a cold start as users call them."""

import itertools
import subprocess
import time
from pathlib import Path

from PIL import ImageOps

from benchmarks.common import Inputs, header, row
from stylezoo.images.io import find_images, load_image
from stylezoo.locations import STARTER
from stylezoo.parallel import cores
from stylezoo.zoo import writing
from stylezoo.zoo.index import PREVIEW, WEIGHTS
from stylezoo.zoo.store import open_zoo

PAIR = "udnie-coarse+gravel-fine"
SIZES = {"small": (640, 480), "hd": (1920, 1080), "phone": (4032, 3024), "huge": (8660, 5774)}


def _run(command: str, cwd: Path) -> tuple[float, float]:
    """Seconds and peak MiB. Started from this process, a command would inherit its peak."""
    start = time.perf_counter()
    probe = (
        "import os, sys; child = os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]); "
        "_, status, usage = os.wait4(child, 0); print(status, usage.ru_maxrss)"
    )
    done = subprocess.run(
        ["python", "-S", "-c", probe, *command.split()], cwd=cwd, capture_output=True, text=True
    )
    status, kibibytes = map(int, done.stdout.split()[-2:])
    if status:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return time.perf_counter() - start, kibibytes / 1024


def time_command(title: str, command: str, cwd: Path, count: int = 0, unit: str = "") -> None:
    took, memory = _run(command, cwd)
    row(
        title,
        f"{took:.2f} s" + (f" ({count / took:.1f} {unit})" if count else ""),
        f"{memory:.0f} MiB",
    )


def _copies(inputs: Inputs, folder: Path, count: int) -> None:
    folder.mkdir()
    for index, path in zip(range(count), itertools.cycle(find_images(inputs.photos))):
        (folder / f"{index}{path.suffix}").symlink_to((inputs.photos / path).resolve())


def _write_photos(here: Path) -> None:
    photo = load_image(STARTER / "photos" / "machu-picchu.jpg")
    for name, size in SIZES.items():
        ImageOps.fit(photo, size).save(here / f"{name}.jpg")


def photos(inputs: Inputs) -> None:
    _write_photos(inputs.scratch)
    header("`apply`", "Time", "Peak memory")
    for title, arguments in {
        "640×480": "small.jpg -s starry-night",
        "12 megapixels": "phone.jpg -s starry-night",
        "The same, `--color content`": "phone.jpg -s starry-night --color content",
        "The same, `--color IMAGE`": "phone.jpg -s starry-night --color small.jpg",
        "The same, `--scale 1`": "phone.jpg -s starry-night --scale 1",
        "50 megapixels": "huge.jpg -s starry-night",
        "A pair, 1920×1080": f"hd.jpg -s {PAIR}",
        "A pair, 12 megapixels": f"phone.jpg -s {PAIR}",
        "A pair, 50 megapixels": f"huge.jpg -s {PAIR}",
    }.items():
        time_command(title, f"stylezoo apply {arguments} -o out.jpg", inputs.scratch)
    sheet = "stylezoo apply phone.jpg -s all --sheet out.jpg"
    time_command("A sheet of every generator, 12 megapixels", sheet, inputs.scratch)


def using(inputs: Inputs) -> None:
    here = inputs.scratch
    _write_photos(here)
    _copies(inputs, here / "many", 1000)
    header("Command", "Time", "Peak memory")
    many = "stylezoo apply -s starry-night many -o styled"
    time_command("`apply`, 1,000 photos", many, here, 1000, "photos/s")
    for title, command in {
        "`--help`": "--help",
        "`list`": "list",
        "`texture`, 2048×2048": "texture brick-texture-coarse --size 2048x2048 -o out.jpg",
        "`optimize`, 341×256": "optimize small.jpg --style hd.jpg --size 256 -o out.jpg",
        "`export`": "export starry-night -o out.onnx",
        "`export --size 1280x720`": "export starry-night --size 1280x720 -o out.onnx",
        "`export`, a pair": f"export {PAIR} -o out.onnx",
    }.items():
        time_command(title, f"stylezoo {command}", here)


def pipeline(inputs: Inputs) -> None:
    here = inputs.scratch / "workspace"
    _run("stylezoo init workspace", inputs.scratch)
    starter = (here / "params.yaml").read_text()
    header("Command", "Time", "Peak memory")
    for count in (1000, 10000):
        _copies(inputs, here / f"photos{count}", count)
        (here / "params.yaml").write_text(
            starter.replace("train: src/stylezoo/starter/photos", f"train: photos{count}")
        )
        time_command(
            f"Sharding {count:,} photos",
            "stylezoo stage prepare photos",
            here,
            count // cores(),
            "photos/s a core",
        )
    (here / "params.yaml").write_text(starter.replace("train: {}", "train: {steps: 40, crop: 64}"))
    _run("dvc repro", here)
    time_command("`dvc repro` with nothing to do", "dvc repro", here)
    time_command("Evaluating a generator on 8 photos", "stylezoo stage evaluate cafe-terrace", here)
    zoo = open_zoo(here / "zoo")
    entry = zoo.index.find("cafe-terrace")
    config = {
        key: value for key, value in zoo.config(entry).items() if key not in ("name", "version")
    }
    files = [zoo.read(entry, file) for file in (WEIGHTS, PREVIEW)]
    for index in range(50):
        writing.publish(here / "large", f"model{index}", config, *files, lambda _: None)
    (here / "params.yaml").write_text(
        (here / "params.yaml").read_text().replace("zoo: zoo", "zoo: large")
    )
    time_command("Publishing into a zoo of 50 models", "stylezoo stage publish cafe-terrace", here)
