"""Styling many files, with decoding and encoding running beside the network."""

from collections.abc import Iterator

from PIL import Image

from stylezoo.errors import StylezooError
from stylezoo.images.io import load_image, save_image
from stylezoo.inference.jobs import Job
from stylezoo.inference.options import Options
from stylezoo.inference.stylizer import Stylizer
from stylezoo.parallel import cores, imap
from stylezoo.progress import progress

Outcome = tuple[Job, Image.Image | StylezooError]


def _load(job: Job) -> Outcome:
    try:
        return job, load_image(job.source)
    except StylezooError as error:
        return job, error


def _save(outcome: Outcome) -> StylezooError | None:
    job, picture = outcome
    if isinstance(picture, StylezooError):
        return picture
    try:
        save_image(picture, job.target)
    except StylezooError as error:
        return error
    return None


def run_jobs(stylizer: Stylizer, jobs: list[Job], options: Options) -> Iterator[StylezooError]:
    """Style every job's file, yielding what goes wrong: one bad file doesn't stop the rest."""

    def paint(outcome: Outcome) -> Outcome:
        job, image = outcome
        if isinstance(image, StylezooError):
            return outcome
        try:
            return job, stylizer.paint_image(image, options)
        except StylezooError as error:
            return job, StylezooError(f"{job.source}: {error}")

    images = [job for job in jobs if not job.video]
    # One thread each way keeps up with a CPU, and few pictures wait in memory. A GPU needs more.
    threads = 1 if stylizer.device.type == "cpu" else min(8, cores())
    with progress("images", len(images)) as report:
        painted = map(paint, imap(_load, images, threads, ahead=threads))
        for done, failure in enumerate(imap(_save, painted, threads, ahead=threads), 1):
            report(done)
            if failure:
                yield failure
    for job in jobs:
        if job.video:
            from stylezoo.inference.video import style_video

            try:
                style_video(stylizer, job, options)
            except StylezooError as error:
                yield error
