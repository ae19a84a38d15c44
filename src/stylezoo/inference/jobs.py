"""Which file each input goes to. It is all settled, without torch, before any work starts."""

from dataclasses import dataclass
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.files import check_writable
from stylezoo.images.io import SUFFIXES, find_images, image_format

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
VIDEO_SUFFIXES = {*VIDEO_FORMATS, ".avi", ".mpg", ".mpeg", ".mts", ".3gp", ".wmv", ".flv"}
_KEPT_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", *VIDEO_FORMATS}


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path

    @property
    def video(self) -> bool:
        return self.source.suffix.lower() in VIDEO_SUFFIXES


def _named(path: Path) -> Path:
    """a.jpg keeps its name; a.heic becomes a.heic.png, which can't collide with a.png."""
    suffix = path.suffix.lower()
    if suffix in _KEPT_SUFFIXES:
        return path
    return path.with_name(path.name + (".mp4" if suffix in VIDEO_SUFFIXES else ".png"))


def _from_folder(folder: Path, out: Path, into: Path) -> list[Job]:
    found = find_images(folder)
    # Nothing tells earlier results there from originals, which must not be replaced.
    if folder.resolve() in out.resolve().parents and out.is_dir() and find_images(out):
        raise StylezooError(f"{out} is inside {folder} and holds images; choose another output")
    if not found:
        raise StylezooError(f"{folder} holds no images")
    return [Job(folder / path, into / _named(path)) for path in found]


def plan_jobs(inputs: list[Path], out: Path, also_read: list[Path]) -> list[Job]:
    """`out` is a file if it is named like one, and otherwise a folder."""
    for path in inputs:
        if not path.exists():
            raise StylezooError(f"cannot read {path}: there is no such file or folder")
    jobs = []
    if out.is_dir() or not out.suffix or len(inputs) > 1 or inputs[0].is_dir():
        if not out.is_dir() and out.suffix.lower() in SUFFIXES.keys() | VIDEO_SUFFIXES:
            raise StylezooError(
                f"{out} names one file, and there are several inputs; give a folder"
            )
        for path in dict.fromkeys(inputs):
            if path.is_dir():
                jobs += _from_folder(
                    path, out, out if len(inputs) == 1 else out / path.resolve().name
                )
            else:
                jobs.append(Job(path, out / _named(Path(path.name))))
    else:
        jobs = [Job(inputs[0], out)]
        if not jobs[0].video:
            image_format(out)
        elif out.suffix.lower() not in VIDEO_FORMATS:
            raise StylezooError(
                f"cannot write a video to {out}: end it in {', '.join(VIDEO_FORMATS)}"
            )
    taken: dict[Path, Job] = {}
    for job in jobs:
        if (other := taken.setdefault(job.target, job)) is not job:
            raise StylezooError(f"{other.source} and {job.source} would both become {job.target}")
    protect_inputs([job.source for job in jobs] + also_read, list(taken))
    return jobs


def protect_inputs(sources: list[Path], targets: list[Path]) -> None:
    """Refuse a target that is a source under any name, or that can't be written."""

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    read = {identity(path) for path in sources if path.exists()}
    for target in targets:
        if target.exists() and identity(target) in read:
            raise StylezooError(
                f"{target} is also an input and would be lost; choose another output"
            )
    check_writable(targets[0])
