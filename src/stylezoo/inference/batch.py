"""Styling many files in many styles, with decoding and encoding running beside the networks."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PIL import Image

from stylezoo.errors import StylezooError
from stylezoo.images.io import load_image, save_image
from stylezoo.inference.file_options import FileOptions
from stylezoo.inference.jobs import Job, Plan
from stylezoo.inference.options import Options
from stylezoo.inference.scale import working_size
from stylezoo.inference.sheet import Cell, cell, draw_sheet
from stylezoo.inference.stylizer import Stylizer
from stylezoo.outputs import remember
from stylezoo.parallel import cores, imap
from stylezoo.progress import progress

Styles = dict[str, tuple[Stylizer, Options]]  # by the names that jobs use
Outcome = tuple[Image.Image, Path] | StylezooError


def _load(source: Path) -> Image.Image | StylezooError:
    try:
        return load_image(source)
    except StylezooError as error:
        return error


def _save(quality: int | None, outcome: Outcome) -> StylezooError | None:
    if isinstance(outcome, StylezooError):
        return outcome
    try:
        save_image(*outcome, quality)
    except StylezooError as error:
        return error
    remember(outcome[1])
    return None


def _paint_photos(plan: Plan, styles: Styles, threads: int) -> Iterator[Outcome]:
    """Each picture with its file, and then the sheet. A photo is decoded once for all styles."""
    targets = defaultdict(list)
    for job in plan.jobs:
        if not job.is_clip:
            targets[job.source, job.style].append(job.target)
    photos = plan.photos
    rows: list[list[Cell]] = []
    with progress("images", len(photos) * len(styles)) as report:
        for index, image in enumerate(imap(_load, photos, threads, ahead=threads)):
            if isinstance(image, StylezooError):
                yield image
                continue
            if plan.sheet:
                rows.append([cell("photo", image)])
            for done, (name, (stylizer, options)) in enumerate(styles.items(), 1):
                if not plan.jobs and options.scale == "auto":  # a sheet needs only the look
                    image = image.resize(working_size(image.size, "auto"))
                try:
                    picture = stylizer.paint_image(image, options)
                except StylezooError as error:
                    yield StylezooError(f"{photos[index]}: {error}")
                    break
                yield from ((picture, target) for target in targets[photos[index], name])
                if plan.sheet:
                    rows[-1].append(cell(name, picture))
                report(index * len(styles) + done)
    if plan.sheet and rows:
        yield draw_sheet(rows), plan.sheet


def _paint_clip(job: Job, styles: Styles, files: FileOptions) -> Iterator[StylezooError]:
    try:
        from stylezoo.inference.video.convert import style_clip
    except StylezooError as error:
        yield StylezooError(f"cannot style {job.source}: {error}")
        return
    stylizer, options = styles[job.style]
    try:
        style_clip(stylizer, job, options, files)
        remember(job.target)
    except StylezooError as error:
        yield error


def run_plan(plan: Plan, styles: Styles, files: FileOptions) -> Iterator[StylezooError]:
    """Write every output, yielding what goes wrong: one bad file doesn't stop the rest."""
    # One thread each way keeps up with a CPU, and few pictures wait in memory. A GPU needs more.
    on_cpu = all(stylizer.device.type == "cpu" for stylizer, _ in styles.values())
    threads = 1 if on_cpu else min(8, cores())
    outcomes = _paint_photos(plan, styles, threads)
    yield from filter(None, imap(partial(_save, files.quality), outcomes, threads, ahead=threads))
    for job in plan.jobs:
        if job.is_clip:
            yield from _paint_clip(job, styles, files)
