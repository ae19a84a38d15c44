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


def using(inputs: Inputs) -> None:
    here, photo = inputs.scratch, load_image(STARTER / "photos" / "machu-picchu.jpg")
    for name, size in {
        "small": (640, 480),
        "hd": (1920, 1080),
        "phone": (4032, 3024),
        "huge": (8660, 5774),
    }.items():
        ImageOps.fit(photo, size).save(here / f"{name}.jpg")
    _copies(inputs, here / "many", 1000)
    apply = "stylezoo apply -s starry-night"
    header("Command", "Time", "Peak memory")
    time_command("`--help`", "stylezoo --help", here)
    time_command("`list`", "stylezoo list", here)
    time_command("`apply`, 640×480", f"{apply} small.jpg -o out.jpg", here)
    time_command("`apply`, 12 megapixels", f"{apply} phone.jpg -o out.jpg", here)
    time_command("`apply`, 50 megapixels", f"{apply} huge.jpg -o out.jpg", here)
    time_command(
        "`apply`, 12 megapixels, `--color content`",
        f"{apply} phone.jpg -o out.jpg --color content",
        here,
    )
    time_command(
        "`apply`, 12 megapixels, `--color IMAGE`",
        f"{apply} phone.jpg -o out.jpg --color small.jpg",
        here,
    )
    time_command("`apply`, 1,000 photos", f"{apply} many -o styled", here, 1000, "photos/s")
    time_command("`apply`, a pair, 1920×1080", f"stylezoo apply -s {PAIR} hd.jpg -o out.jpg", here)
    time_command(
        "`apply`, a pair, 50 megapixels", f"stylezoo apply -s {PAIR} huge.jpg -o out.jpg", here
    )
    time_command(
        "`texture`, 2048×2048",
        "stylezoo texture brick-texture-coarse --size 2048x2048 -o out.jpg",
        here,
    )
    time_command(
        "`optimize`, 341×256",
        "stylezoo optimize small.jpg --style hd.jpg --size 256 -o out.jpg",
        here,
    )
    time_command("`export`", "stylezoo export starry-night -o out.onnx", here)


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
            "stylezoo stage prepare coco",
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
