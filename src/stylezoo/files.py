"""Hashes, and writes that either land whole or leave nothing."""

import hashlib
import json
import os
import platform
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from stylezoo.errors import StylezooError, reason

_HOST = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_DRAFT = re.compile(r"\.(?:(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-)?[0-9a-f]{12}\.partial")
ABANDONED_SECONDS = 24 * 3600


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _discard(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()


@cache  # once for each folder, however many files go into it
def _clear_abandoned(folder: Path) -> None:
    """Remove the drafts of killed processes. Another machine's can be judged only by their age."""
    for draft in folder.glob(".*.partial"):
        if name := _DRAFT.fullmatch(draft.name):
            from psutil import pid_exists

            with suppress(OSError):
                old = time.time() - draft.stat().st_mtime > ABANDONED_SECONDS
                if not pid_exists(int(name["pid"])) if name["host"] == _HOST else old:
                    _discard(draft)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`; the file or folder made there is renamed to `path`."""
    draft = path.with_name(f".{_HOST}-{os.getpid()}-{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(path.parent.absolute())
        yield draft
        for written in [draft, *draft.rglob("*")]:
            if written.is_file():
                with written.open("rb+") as file:
                    os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise StylezooError(f"cannot write {path}: {reason(error)}") from error
    finally:
        _discard(draft)


def write_bytes(path: Path, data: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise StylezooError(f"cannot read {path}: {reason(error)}") from error


def existing_part(path: Path) -> Path:
    """`path` or its nearest parent that exists."""
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def check_writable(path: Path) -> None:
    """Fail now, rather than after the work, if nothing can be written at `path`."""
    try:
        tempfile.TemporaryFile(dir=existing_part(path.absolute().parent)).close()
    except OSError as error:
        raise StylezooError(f"cannot write {path}: {reason(error)}") from error
