"""Hash-checked downloads that resume."""

import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
from filelock import FileLock
from rich.filesize import decimal

from stylezoo.config.params import Pointer, ShardPointer, read_pointer
from stylezoo.errors import StylezooError, reason
from stylezoo.files import sha256_file
from stylezoo.locations import USER_AGENT
from stylezoo.progress import progress, say

CHUNK = 2**16


def local_file(source: Path, downloads: Path) -> Path:
    """`source` itself or, if it is a pointer, the file that it stands for."""
    pointer = read_pointer(source)
    if isinstance(pointer, ShardPointer):
        raise StylezooError(f"{source} names shards, where one file is needed")
    return download(pointer, downloads) if pointer else source


def _places(pointer: Pointer, folder: Path) -> tuple[Path, Path, Path]:
    """Where the file goes, where it goes if that name is taken, and where it grows."""
    path = folder / (PurePosixPath(urlsplit(pointer.url).path).name or pointer.sha256)
    aside = path.with_name(f"{pointer.sha256[:12]}-{path.name}")
    return path, aside, folder / f".{pointer.sha256}.partial"


def bytes_left(pointer: Pointer, folder: Path) -> int | None:
    """How much `download` would fetch, judging by sizes alone; None if that is not known."""
    *places, partial = _places(pointer, folder)
    if any(each.exists() and pointer.bytes in (None, each.stat().st_size) for each in places):
        return 0
    return pointer.bytes and pointer.bytes - (partial.stat().st_size if partial.exists() else 0)


def download_unchecked(url: str, path: Path) -> None:
    """For a file that has no known hash, and that its reader will check."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".shards.lock")):
        if not path.exists():
            _fetch(url, partial := path.with_name(f".{path.name}.partial"), path.name)
            partial.replace(path)


def download(pointer: Pointer, folder: Path) -> Path:
    path, aside, partial = _places(pointer, folder)
    if aside.exists():
        path = aside
    elif path.exists():
        if sha256_file(path) == pointer.sha256:
            return path
        # It is another pointer's file of the same name, or a damaged copy.
        say(f"{path} does not have the sha256 {pointer.sha256}, so it is left alone")
        path = aside
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(partial.with_suffix(".lock")):
            if not path.exists():
                _fetch(pointer.url, partial, path.name)
                if (found := sha256_file(partial)) != pointer.sha256:
                    partial.unlink()
                    raise StylezooError(
                        f"{path.name} was downloaded with sha256 {found}, not {pointer.sha256}; "
                        "check its pointer's url and sha256"
                    )
                return partial.replace(path)
    if (found := sha256_file(path)) != pointer.sha256:
        raise StylezooError(
            f"{path} has sha256 {found}, not {pointer.sha256}; move it away to download it afresh"
        )
    return path


def _fetch(url: str, partial: Path, name: str) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity", "User-Agent": USER_AGENT} | (
        {"Range": f"bytes={have}-"} if have else {}
    )
    try:
        with requests.get(url, headers=headers, stream=True, timeout=30) as response:
            if response.status_code == 416:  # nothing is left to send
                return
            response.raise_for_status()
            coming = int(response.headers.get("Content-Length", 0))
            if coming > (free := shutil.disk_usage(partial.parent).free):
                raise StylezooError(
                    f"{name} needs {decimal(coming)} and {partial.parent} has {decimal(free)} free"
                )
            with partial.open("ab" if response.status_code == 206 else "wb") as file:
                total = file.tell() + coming
                with progress(f"{name}, MB", total // 10**6) as report:
                    for chunk in response.iter_content(CHUNK):
                        file.write(chunk)
                        report(file.tell() // 10**6)
    except OSError as error:
        raise StylezooError(
            f"cannot download {name} ({reason(error)[:200]}); run again to resume, "
            f"or put the file in {partial.parent}"
        ) from error
