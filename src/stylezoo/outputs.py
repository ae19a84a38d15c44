"""The one rule for a command's outputs: only what stylezoo itself wrote is ever replaced.

A file is known by its content. So it may be of any format and be moved, and once someone has
edited it, it is theirs.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.files import check_writable, sha256_file
from stylezoo.locations import cache_folder


def _mark(path: Path) -> Path:
    sha256 = sha256_file(path)
    return cache_folder() / "written" / sha256[:2] / sha256


def remember(path: Path) -> None:
    """Note an output that was just written, so that a later command may replace it."""
    with suppress(OSError):  # a read-only home costs only a --force
        mark = _mark(path)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def is_own(path: Path, signature: bytes | None = None) -> bool:
    """Whether stylezoo wrote this file. A page that travels between machines has a signature."""
    with suppress(OSError):
        if path.is_file():
            return signature in path.read_bytes() if signature else _mark(path).exists()
    return False


def protect(targets: list[Path], sources: Iterable[Path] = (), force: bool = False) -> None:
    """Refuse, before any work, targets that are someone else's files or can't be written.

    Even `force` doesn't replace a folder, or one of `sources` under any name.
    """

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    read = {identity(path) for path in sources if path.exists()}
    existing = [target for target in targets if target.exists()]
    for target in existing:
        if identity(target) in read:
            raise StylezooError(
                f"{target} is also an input and would be lost; choose another output"
            )
        if not target.is_file():
            raise StylezooError(f"cannot write {target}: it is a folder or a device")
    if not force and (foreign := [path for path in existing if not is_own(path)]):
        more = f" (and {len(foreign) - 1} more)" if foreign[1:] else ""
        raise StylezooError(
            f"{foreign[0]}{more} exists and is not as stylezoo wrote it; "
            "move it, write elsewhere, or replace it with --force"
        )
    for target in {target.parent: target for target in targets}.values():
        check_writable(target)
