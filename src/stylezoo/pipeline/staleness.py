"""Telling DVC of changes that it cannot see for itself."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from stylezoo.config.params import ShardPointer, read_pointer
from stylezoo.config.workspace import Workspace
from stylezoo.data.locating import local_shards
from stylezoo.files import atomic, sha256_json, write_text


def stay_stale(workspace: Workspace, output: Path) -> None:
    """Have the running stage run again in the next `dvc repro`.

    DVC has no call for that. The output becomes a link to dvc.lock, which cannot hold its own hash.
    """
    if not (lock := workspace.root / "dvc.lock").exists():
        write_text(lock, "schema: '2.0'\nstages: {}\n")
    with atomic(output) as draft:
        draft.symlink_to(os.path.relpath(lock, output.parent.resolve()))


def _behind_links(source: Path) -> Iterator[Path]:
    """Each linked subfolder, at any depth, and the files in it."""
    seen = {source.resolve()}
    for top, folders, files in os.walk(source, followlinks=True):
        here = Path(top)
        folders[:] = sorted(name for name in folders if (here / name).resolve() not in seen)
        seen |= {(here / name).resolve() for name in folders}
        if here.resolve() != source.resolve() / here.relative_to(source):
            yield here
            yield from (here / name for name in sorted(files) if (here / name).exists())


def unseen_files(workspace: Workspace, source: Path) -> Iterable[Path]:
    """The files of a source that lie beyond its own path."""
    pointer = read_pointer(source)
    return (
        local_shards(workspace, pointer)
        if isinstance(pointer, ShardPointer)
        else _behind_links(source)
    )


def write_checked(workspace: Workspace) -> None:
    """The output of `check`. Linked subfolders and shard patterns make it look on every run."""
    shutil.rmtree(workspace.checked, ignore_errors=True)
    write_text(workspace.checked / "zoo", workspace.params.zoo)
    for name, data in workspace.params.data.items():
        found = [
            (os.path.relpath(path, source), path.stat().st_size, path.stat().st_mtime_ns)
            for source in map(workspace.path, dict.fromkeys((data.train, data.held_out)))
            for path in unseen_files(workspace, source)
        ]
        write_text(workspace.checked / "data" / name, sha256_json(found))
        if found:
            stay_stale(workspace, workspace.checked / "again")
