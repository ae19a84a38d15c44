"""Hash-checked downloads that resume."""

from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
from filelock import FileLock

from stylezoo.config.params import Pointer, read_pointer
from stylezoo.errors import StylezooError, reason
from stylezoo.files import sha256_file
from stylezoo.locations import USER_AGENT
from stylezoo.progress import progress, say

CHUNK = 2**16


def local_file(source: Path, downloads: Path) -> Path:
    """`source` itself or, if it is a pointer, the file that it stands for."""
    pointer = read_pointer(source)
    return download(pointer, downloads) if pointer else source


def download(pointer: Pointer, folder: Path) -> Path:
    path = folder / (PurePosixPath(urlsplit(pointer.url).path).name or pointer.sha256)
    aside = path.with_name(f"{pointer.sha256[:12]}-{path.name}")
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
        partial = folder / f".{pointer.sha256}.partial"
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
            with partial.open("ab" if response.status_code == 206 else "wb") as file:
                total = file.tell() + int(response.headers.get("Content-Length", 0))
                with progress(f"{name}, MB", total // 10**6) as report:
                    for chunk in response.iter_content(CHUNK):
                        file.write(chunk)
                        report(file.tell() // 10**6)
    except OSError as error:
        raise StylezooError(
            f"cannot download {name} ({reason(error)[:200]}); run again to resume, "
            f"or put the file in {partial.parent}"
        ) from error
