"""How steadily clips are painted, measured on the decoded files, and how fast."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import stylezoo
from benchmarks import scenes
from benchmarks.commands import PAIR, time_command
from benchmarks.common import Inputs, header, row
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.jobs import Job
from stylezoo.inference.options import Options
from stylezoo.inference.stylizer import Stylizer
from stylezoo.inference.video.convert import style_clip

GENERATOR = "starry-night"
SMALL, HD = (320, 208), (1920, 1080)


def _through_files(
    stylizer: Stylizer, steady: bool, folder: Path, frames: scenes.Frames
) -> scenes.Frames:
    job = Job(folder / "scene.mkv", folder / "scene.mp4")
    scenes.write_clip(job.source, frames, SMALL)
    style_clip(stylizer, job, Options(scale="auto"), FileOptions(steady=steady))
    return scenes.read_clip(job.target)


def steadiness(inputs: Inputs) -> None:
    steps = (0.4, 1, 3)
    pans = (f"Pan, {step} px" for step in steps)
    header("Style", "Noisy still", "Flat grey", *pans, "Fade's end", "After a cut", "Far corner")
    for style in (GENERATOR, PAIR):
        for steady in (True, False):
            paint = partial(_through_files, stylezoo.load(style), steady, inputs.scratch)
            row(
                f"`{style}{'' if steady else ' --no-steady'}`",
                f"{scenes.noisy_still(paint, SMALL):.1f}",
                f"{scenes.flat_grey(paint, SMALL):.1f}",
                *("{:.1f}, {:.0%}".format(*scenes.pan(paint, SMALL, step)) for step in steps),
                f"{scenes.fade(paint, SMALL)[-1]:.1f}",
                f"{scenes.cut(paint, SMALL):.1f}",
                f"{scenes.far_corner(paint, SMALL):.1f}",
            )


def _shot(count: int, pan: int = 0, shake: float = 0, things: int = 0) -> Iterator[np.ndarray]:
    """A camera that pans by pixels a frame, or sways and rolls, and things that cross before it."""
    scene = np.asarray(scenes.photo("machu-picchu", (HD[0] + 240, HD[1])))
    thing = np.asarray(scenes.photo("astronaut", (280, 480)))
    oval = np.hypot(*np.meshgrid(np.linspace(-1, 1, 280), np.linspace(-1, 1, 480))) < 1
    for index in range(count):
        camera = cv2.getRotationMatrix2D((960, 540), shake * np.sin(index / 7) / 20, 1)
        camera[:, 2] += -pan * index + shake * np.sin(index / 5), shake * np.sin(index / 3) / 2
        frame = cv2.warpAffine(scene, camera, HD, borderMode=cv2.BORDER_REFLECT)
        for each in range(things):
            left = abs((600 * each + (6 + 2 * each) * index) % 3200 - 1600)
            frame[100 + 200 * each :, left:][:480, :280][oval] = thing[oval]
        yield frame


def video(inputs: Inputs) -> None:
    header("1080p", "Time", "Peak memory")
    for title, count, shot, options in (
        ("A still camera and one moving thing", 60, {"things": 1}, f"-s {GENERATOR}"),
        ("A swaying camera and three things", 60, {"shake": 20, "things": 3}, f"-s {GENERATOR}"),
        ("A pan of 4 px a frame", 60, {"pan": 4}, f"-s {GENERATOR}"),
        ("The pan, with a pair", 60, {"pan": 4}, f"-s {PAIR}"),
        ("The pan, `--no-steady`", 10, {"pan": 4}, f"-s {GENERATOR} --no-steady"),
        ("The pan, ten times as long", 600, {"pan": 4}, f"-s {GENERATOR}"),
    ):
        scenes.write_clip(inputs.scratch / "clip.mp4", _shot(count, **shot), HD)
        command = f"stylezoo apply clip.mp4 -o out.mp4 {options}"
        time_command(f"{title}, {count} frames", command, inputs.scratch, count, "frames/s")
