"""Which file each input goes to. It is all settled, without torch, before any work starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.images.io import SUFFIXES, can_animate, find_images, image_format, is_animated
from stylezoo.inference.sheet import check_cells
from stylezoo.outputs import is_own, protect

VIDEO_FORMATS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska", ".webm": "webm"}
VIDEO_SUFFIXES = {*VIDEO_FORMATS, ".avi", ".mpg", ".mpeg", ".mts", ".m2ts", ".3gp", ".wmv", ".flv"}
_KEPT_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", *VIDEO_FORMATS}


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _moves(path: Path) -> bool:
    return is_video(path) or is_animated(path)


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    style: str = ""

    @cached_property
    def is_clip(self) -> bool:
        """Of an animation, a format such as JPEG gets the first frame."""
        return (is_video(self.target) or can_animate(self.target)) and _moves(self.source)


@dataclass(frozen=True)
class Plan:
    photos: list[Path]  # those that are wanted as still pictures, in files or on the sheet
    jobs: list[Job]  # none, if only a sheet is wanted
    sheet: Path | None


def _name(source: Path) -> str:
    """a.jpg keeps its name; a.heic becomes a.heic.png, which can't collide with a.png."""
    suffix = source.suffix.lower()
    if suffix in _KEPT_SUFFIXES or (can_animate(source) and is_animated(source)):
        return source.name
    return source.name + (".mp4" if suffix in VIDEO_SUFFIXES else ".png")


def _in_folder(folder: Path, outputs: list[Path]) -> list[Path]:
    """The folder's images and clips, without the results that an earlier run left inside it."""
    inside = [path.resolve() for path in outputs if path.resolve().is_relative_to(folder.resolve())]

    def is_result(path: Path) -> bool:
        return any(path.resolve().is_relative_to(each) for each in inside) and is_own(path)

    found = find_images(folder, SUFFIXES.keys() | VIDEO_SUFFIXES)
    found = [path for path in found if not is_result(folder / path)]
    if not found:
        raise StylezooError(f"{folder} holds no images or clips")
    return found


def _sources(inputs: list[Path], outputs: list[Path]) -> list[tuple[Path, Path]]:
    """Every file to style, with its name in an output folder."""
    sources = []
    for path in dict.fromkeys(inputs):
        if not path.exists():
            raise StylezooError(f"cannot read {path}: there is no such file or folder")
        if path.is_dir():
            into = Path(path.resolve().name if len(inputs) > 1 else "")
            for each in _in_folder(path, outputs):
                sources.append((path / each, into / each.with_name(_name(path / each))))
        else:
            sources.append((path, Path(_name(path))))
    return sources


def _is_one_file(inputs: list[Path], out: Path) -> bool:
    """`out` is a file if it is named like one, and otherwise a folder."""
    if out.is_dir() or not out.suffix:
        return False
    if len(inputs) > 1 or inputs[0].is_dir():
        if out.suffix.lower() in SUFFIXES.keys() | VIDEO_SUFFIXES:
            raise StylezooError(
                f"{out} names one file, and there are several inputs; give a folder"
            )
        return False
    if not (is_video(inputs[0]) or (is_video(out) and is_animated(inputs[0]))):
        image_format(out)
    elif out.suffix.lower() not in VIDEO_FORMATS and not can_animate(out):
        suffixes = ", ".join([*VIDEO_FORMATS, ".gif", ".webp", ".png"])
        raise StylezooError(f"cannot write a clip to {out}: end its name in {suffixes}")
    return True


def plan_jobs(
    inputs: list[Path],
    out: Path | None,
    styles: dict[str, str],
    sheet: Path | None = None,
    also_read: Iterable[Path] = (),
    force: bool = False,
) -> Plan:
    """`styles` gives each style's name, and what it adds to the names of its files."""
    named = _sources(inputs, [path for path in (out, sheet) if path])
    sources, jobs = list(dict.fromkeys(source for source, _ in named)), []
    if out:
        one_file = _is_one_file(inputs, out)
        for source, name in named:
            target = out if one_file else out / name
            for style, ending in styles.items():
                jobs.append(Job(source, target.with_stem(target.stem + ending), style))
    elif clips := list(filter(is_video, sources if all(map(is_video, sources)) else inputs)):
        raise StylezooError(f"a sheet can't show {clips[0]}; give --out for it")
    moving = {job.source for job in jobs if job.is_clip}
    photos = [each for each in sources if not is_video(each) and (sheet or each not in moving)]
    taken: dict[Path, object] = {}
    if sheet:
        image_format(sheet)
        check_cells(len(photos), len(styles))
        taken[sheet.absolute()] = "the sheet"
    for job in jobs:
        if other := taken.get(job.target.absolute()):
            raise StylezooError(f"{other} and {job.source} would both become {job.target}")
        taken[job.target.absolute()] = job.source
    targets = [job.target for job in jobs] + ([sheet] if sheet else [])
    protect(targets, [*sources, *also_read], force)
    return Plan(photos, jobs, sheet)
