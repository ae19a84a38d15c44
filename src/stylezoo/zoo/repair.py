"""Finding and restoring the versions that git or DVC dropped from a zoo in a folder.

Every account of the zoo (its index, git's revisions, its folders) lays claim to version numbers.
The first claim to a number keeps it, and the others get the next free ones.
"""

import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.files import read_json, write_bytes, write_json
from stylezoo.zoo import history
from stylezoo.zoo.index import CONFIG, FILES, INDEX, PREVIEW, WEIGHTS, WITHDRAWN, Entry, Index
from stylezoo.zoo.store import Zoo
from stylezoo.zoo.writing import bury, drafted, holds, is_free, lock

Claim = tuple[Zoo, Entry]


def _versions_with(folder: Path, file: str) -> dict[str, Path]:
    folders = (path.parent for path in sorted(folder.glob(f"*/v[1-9]*/{file}")))
    return {f"{each.parent.name}@{each.name}": each for each in folders}


def _unlisted(folder: Path, listed: list[Entry]) -> Iterator[Entry]:
    """The whole versions on disk that are none of these, nor a damaged copy of one."""
    known = {(entry.name, entry.files[file]) for entry in listed for file in (WEIGHTS, CONFIG)}
    for ref, path in _versions_with(folder, WEIGHTS).items():
        with suppress(OSError, ValueError, KeyError, TypeError):
            files = {file: (path / file).read_bytes() for file in FILES}
            entry = Entry.of(json.loads(files[CONFIG]), files)
            if entry.ref == ref and not known & {(entry.name, h) for h in entry.files.values()}:
                yield entry


def strays(folder: Path) -> list[str]:
    """What a zoo should list, and doesn't."""
    index = Zoo(folder).index
    listed = {entry.ref for entry in index.entries}
    found = [
        f"{path} holds weights that {INDEX} does not list"
        for ref, path in _versions_with(folder, WEIGHTS).items()
        if ref not in listed
    ]
    found += [
        f"a merge lost {entry.ref}, which {source} has"
        for source, entry in history.lost_in_merges(folder)
        if not index.accounts_for(entry)
    ]
    return [f"{fault}; run `stylezoo repair`" for fault in found]


def _claims(zoos: list[Zoo]) -> list[Claim]:
    return [(zoo, entry) for zoo in zoos for entry in zoo.index.entries]


def _files(entry: Entry, claims: list[Claim]) -> dict[str, bytes] | None:
    """A version's files, from the first account that has them whole."""
    for zoo in (zoo for zoo, claimed in claims if claimed == entry):
        with suppress(StylezooError):
            return {file: zoo.checked(entry, file) for file in FILES}
    return None


def _renumbered(zoo: Zoo, files: dict[str, bytes], number: int) -> tuple[Entry, dict[str, bytes]]:
    config = json.loads(files[CONFIG]) | {"version": number}
    config["terms"] = zoo.terms(config)
    return drafted(config, files[WEIGHTS], files[PREVIEW])


def _reconcile(
    folder: Path, zoos: list[Zoo], champions: list[Entry], more: list[Claim]
) -> list[str]:
    """Make the zoo hold all that these accounts have; return what was done."""
    here, index, notes = Zoo(folder), Index(), []
    before = [entry for _, entry in _claims(history.readable(here))]
    for zoo in zoos:
        index.withdrawn = zoo.index.withdrawn | index.withdrawn
    for ref, path in _versions_with(folder, WITHDRAWN).items():
        index.withdrawn.setdefault(ref, read_json(path / WITHDRAWN))
    claims = _claims(zoos) + more
    claims += [(here, entry) for entry in _unlisted(folder, [entry for _, entry in claims])]
    claims += [(here, entry) for _, entry in claims]  # the files may be on disk and not in git

    displaced, writes = [], []
    for zoo, entry in claims:
        if index.accounts_for(entry):
            continue
        if entry.ref in index.withdrawn or any(e.ref == entry.ref for e in index.entries):
            displaced.append((zoo, entry))
            continue
        index.entries.append(entry)
        if not holds(folder, entry) and (files := _files(entry, claims)):
            writes.append((entry, files))
            notes.append(f"restored {entry.ref}")
        elif entry not in before:
            notes.append(f"listed {entry.ref}")
    for zoo, entry in displaced:
        if index.accounts_for(entry):
            continue
        if not (files := _files(entry, claims)):
            raise StylezooError(f"there were two {entry.ref}, and no copy of the second is whole")
        numbers = itertools.count(index.last_number(entry.name) + 1)
        number = next(n for n in numbers if is_free(folder, index, entry.name, n))
        moved, files = _renumbered(zoo, files, number)
        index.entries.append(moved)
        writes.insert(0, (moved, files))  # before its old place is written over
        notes.append(
            f"there were two {entry.ref}; the one with sha256 {entry.sha256[:12]} is {moved.ref}"
        )

    kept = {(entry.name, entry.sha256): entry for entry in index.entries}
    for wanted in (*champions, *reversed(index.entries)):
        if champion := kept.get((wanted.name, wanted.sha256)):
            index.champions.setdefault(champion.name, champion.version)
    for entry, files in writes:
        for file, data in files.items():
            write_bytes(folder / entry.folder / file, data)
    write_json(folder / INDEX, index.dump())
    for ref in index.withdrawn:
        bury(folder, index, ref)
    return notes


def _champions(zoos: list[Zoo]) -> list[Entry]:
    return [entry for zoo in zoos for entry in zoo.index.all_champions()]


def repair(folder: Path, keep: str | None = None) -> list[str]:
    """Restore the zoo during or after a merge. The revision `keep` has first claim to numbers."""
    first: list[Zoo] = [history.Revision(folder, keep)] if keep else []
    if not folder.is_dir():
        raise StylezooError(f"there is no zoo at {folder}")
    with lock(folder):
        settled = first + history.before_apply(folder) + history.readable(Zoo(folder))
        incoming, base = history.merge_in_progress(folder)
        branches = history.revisions(folder, "HEAD") + incoming
        # As git merges lines: a champion that one branch changed wins over one left as it was.
        changed = [entry for entry in _champions(branches) if entry not in _champions(base)]
        champions = _champions(settled[len(first) :]) + changed + _champions(first + branches)
        if not settled + branches and not _versions_with(folder, WEIGHTS):
            raise StylezooError(f"there is no zoo at {folder}")
        return _reconcile(folder, settled + branches, champions, history.lost_in_merges(folder))


def undo_apply(folder: Path) -> list[str]:
    """`dvc exp apply` takes a tracked zoo back to the day of the trial. Bring it forward again."""
    if not (before := history.before_apply(folder)):
        return []
    with lock(folder):
        zoos = [*before, Zoo(folder)]
        return _reconcile(folder, zoos, _champions(zoos), [])
