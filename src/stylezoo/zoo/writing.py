"""Changing a zoo in a folder. Replacing index.json is the one step that makes a change real."""

import itertools
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from stylezoo.errors import StylezooError
from stylezoo.files import atomic, sha256_file, write_json
from stylezoo.zoo.index import (
    CARD,
    CONFIG,
    FILES,
    FORMAT,
    INDEX,
    PREVIEW,
    WEIGHTS,
    WITHDRAWN,
    Entry,
    Index,
)
from stylezoo.zoo.rendering import model_card
from stylezoo.zoo.store import LayeredZoo, Zoo
from stylezoo.zoo.weights import described, tensors_sha256


def lock(folder: Path) -> BaseFileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock", mode=0o666)  # a team's members share it


@contextmanager
def locked(folder: Path) -> Iterator[Index]:
    """The zoo's current index, with other writers held off."""
    with lock(folder):
        yield Zoo(folder).index if (folder / INDEX).exists() else Index()


def _write_version(folder: Path, entry: Entry, files: dict[str, bytes]) -> None:
    with atomic(folder / entry.folder) as draft:
        draft.mkdir()
        for file, data in files.items():
            (draft / file).write_bytes(data)


def holds(folder: Path, entry: Entry) -> bool:
    paths = {folder / entry.folder / file: sha256 for file, sha256 in entry.files.items()}
    return all(path.is_file() and sha256_file(path) == sha256 for path, sha256 in paths.items())


def is_free(folder: Path, index: Index, name: str, number: int) -> bool:
    return number > index.last_number(name) and not (folder / name / f"v{number}").exists()


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"


def drafted(
    config: dict[str, Any], weights: bytes, preview: bytes
) -> tuple[Entry, dict[str, bytes]]:
    """The version that a whole config describes, and its files."""
    files = {
        WEIGHTS: weights,
        CONFIG: json_bytes(config),
        CARD: model_card(config).encode(),
        PREVIEW: preview,
    }
    return Entry.of(config, files), files


def publish(
    folder: Path,
    name: str,
    config: dict[str, Any],
    weights: bytes,
    preview: bytes,
    objection: Callable[[Entry], str | None],
) -> tuple[Entry | None, str]:
    """Add a version unless these weights are or were there; return it and what happened.

    `objection(champion)` says why the new version should not take over, or None if it should.
    """
    with locked(folder) as index:
        config = {"format": FORMAT, "name": name, "version": 0, **config}
        config["terms"] = LayeredZoo(folder).terms(config)
        versions, tensors = index.versions(name), tensors_sha256(weights)
        for same in reversed(versions):
            if tensors_sha256(Zoo(folder).read(same, WEIGHTS)) == tensors:
                return same, f"{same.ref} has these weights already"
        for number, hashes in index.withdrawals(name).items():
            if hashes["tensors_sha256"] == tensors:
                return None, f"these weights were withdrawn as {name}@v{number}, and stay so"
        weights = described(weights, config)
        config["metrics"] = config["metrics"] | {"bytes": len(weights)}
        champion = index.find(name) if versions else None
        why_not = objection(champion) if champion else None
        # A folder that the index doesn't list is a killed publish, or a version whose index was
        # reverted. It is taken up if it is this very version, and otherwise left alone.
        for number in itertools.count(index.last_number(name) + 1):
            entry, files = drafted(config | {"version": number}, weights, preview)
            fresh = is_free(folder, index, name, number)
            if fresh or holds(folder, entry):
                break
        if fresh:
            _write_version(folder, entry, files)
        index.entries.append(entry)
        if not why_not:
            index.champions[name] = number
        try:
            write_json(folder / INDEX, index.dump())
        except StylezooError:
            if fresh:
                shutil.rmtree(folder / entry.folder)
            raise
    if champion and why_not:
        return entry, (
            f"published {entry.ref}; it stays a challenger because {why_not}. "
            f"See `stylezoo compare {champion.ref} {entry.ref}`, "
            f"and switch with `stylezoo promote {entry.ref}`"
        )
    return entry, f"published {entry.ref} as the champion"


def promote(folder: Path, ref: str) -> Entry:
    with locked(folder) as index:
        entry = index.find(ref)
        Zoo(folder).saved_model(entry)  # a damaged version must not become the default
        index.champions[entry.name] = entry.version
        write_json(folder / INDEX, index.dump())
    return entry


def bury(folder: Path, index: Index, ref: str) -> None:
    """Delete a withdrawn version's files. Its folder stays, to keep its number through merges."""
    grave = folder / ref.replace("@", "/")
    write_json(grave / WITHDRAWN, index.withdrawn[ref])
    for file in FILES:
        (grave / file).unlink(missing_ok=True)


def withdraw(folder: Path, ref: str) -> None:
    with locked(folder) as index:
        if ref not in index.withdrawn or any(each.ref == ref for each in index.entries):
            entry = index.find(ref)
            tensors = entry.sha256  # all that is known of it, if its file is lost
            with suppress(StylezooError):
                tensors = tensors_sha256(Zoo(folder).read(entry, WEIGHTS))
            index.withdraw(entry, tensors)
            write_json(folder / INDEX, index.dump())
        bury(folder, index, ref)


def download(zoo: Zoo, entry: Entry, folder: Path) -> Path:
    """Copy one version into `folder`, which thereby becomes a zoo too."""
    files = {file: zoo.read(entry, file) for file in FILES}
    with locked(folder) as index:
        if not (folder / entry.folder).exists():
            _write_version(folder, entry, files)
        elif not holds(folder, entry):
            raise StylezooError(
                f"{folder / entry.folder} holds something else; choose another folder"
            )
        new = entry not in index.entries
        index.entries = [other for other in index.entries if other.ref != entry.ref] + [entry]
        # A version that was here already may have been rolled back from.
        if entry.name not in index.champions or (new and zoo.index.is_champion(entry)):
            index.champions[entry.name] = entry.version
        write_json(folder / INDEX, index.dump())
    return folder / entry.folder


def halved(weights: bytes) -> bytes:
    """Weights with their kernels in float16, which halves a download."""
    from safetensors.numpy import load, save

    return save(
        {key: x.astype("float16") if x.ndim == 4 else x for key, x in load(weights).items()}
    )
