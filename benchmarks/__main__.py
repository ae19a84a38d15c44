"""Run benchmarks and print their tables as Markdown."""

import tempfile
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks import arithmetic, browser, commands, networks, pictures, quality, video
from benchmarks.common import DEVICE, Inputs
from stylezoo.hardware import describe
from stylezoo.locations import STARTER

# Inference goes first, since the others change the process's allocator.
SUITES = (
    networks.inference,
    arithmetic.arithmetic,
    networks.optimize,
    networks.training,
    quality.quality,
    quality.schedule,
    quality.parent,
    pictures.peers,
    pictures.steady,
    commands.photos,
    commands.using,
    browser.browser,
    video.steadiness,
    video.video,
    commands.pipeline,
)
NAMES = [suite.__name__ for suite in SUITES]


def main(
    suites: Annotated[
        list[str] | None, typer.Argument(help=f"Of {', '.join(NAMES)}; all by default.")
    ] = None,
    photos: Path = STARTER / "photos",
    held_out: Path | None = None,
    style: Path = STARTER / "styles" / "cafe-terrace.jpg",
    peers: Path | None = None,
) -> None:
    if unknown := set(suites or []) - set(NAMES):
        raise typer.BadParameter(f"there is no suite {min(unknown)}")
    print(f"{describe(DEVICE)}, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        for suite in SUITES:
            if suite.__name__ in (suites or NAMES):
                suite(Inputs(photos, held_out or photos, style, Path(scratch), peers))


if __name__ == "__main__":
    typer.run(main)
