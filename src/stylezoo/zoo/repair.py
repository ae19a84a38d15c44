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
Files = dict[str, bytes]
Change = tuple[Entry, Files, str]  # what to write, and what to say of it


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
    """Where a zoo's index disagrees with its folders, its withdrawals or its history."""
    index = Zoo(folder).index
    listed = {entry.ref for entry in index.entries}
    found = [
        f"{path} holds weights that {INDEX} does not list"
        for ref, path in _versions_with(folder, WEIGHTS).items()
        if ref not in listed
    ]
    found += [
        f"{entry.ref} has the number or the weights of a withdrawn version"
        for entry in index.entries
        for number, hashes in index.withdrawals(entry.name).items()
        if number == entry.version or hashes["sha256"] == entry.sha256
    ]
    found += [
        f"a merge lost {entry.ref}, which {source} has"
        for source, entry in history.lost_in_merges(folder)
        if not index.accounts_for(entry)
    ]
    return found


def _claims(zoos: list[Zoo]) -> list[Claim]:
    return [(zoo, entry) for zoo in zoos for entry in zoo.index.entries]


def _files(entry: Entry, zoos: list[Zoo]) -> Files | None:
    """A version's files, from the first of these that has them whole."""
    for zoo in zoos:
        with suppress(StylezooError):
            return {file: zoo.checked(entry, file) for file in FILES}
    return None


def _renumbered(zoo: Zoo, files: Files, number: int) -> tuple[Entry, Files]:
    config = json.loads(files[CONFIG]) | {"version": number}
    return drafted(config | {"terms": zoo.terms(config)}, files[WEIGHTS], files[PREVIEW])


def _settle(folder: Path, index: Index, claims: list[Claim]) -> Iterator[Change]:
    """Give each claimed version a place in `index`."""
    here, displaced = Zoo(folder), []
    listed = [entry for _, entry in _claims(history.readable(here))]
    for zoo, entry in claims:
        taken = entry.ref in index.withdrawn or any(e.ref == entry.ref for e in index.entries)
        if taken and index.accounts_for(entry):
            continue
        files = _files(entry, [here, *(each for each, claimed in claims if claimed == entry)])
        if taken:
            if files:
                displaced.append((zoo, entry, files))
        elif withdrawal := index.withdrawal_of(entry):
            index.withdrawn[entry.ref] = withdrawal
            yield entry, {}, f"withdrew {entry.ref}, whose weights were withdrawn elsewhere"
        elif files or entry in listed:  # a damaged one keeps its place, for a copy to fill
            index.entries.append(entry)
            if files and not (entry in listed and holds(folder, entry)):
                yield entry, files, f"restored {entry.ref}"
    for zoo, entry, files in displaced:
        if not index.accounts_for(entry):
            numbers = itertools.count(index.last_number(entry.name) + 1)
            number = next(n for n in numbers if is_free(folder, index, entry.name, n))
            moved, files = _renumbered(zoo, files, number)
            index.entries.append(moved)
            which = f"the one with sha256 {entry.sha256[:12]}"
            yield moved, files, f"there were two {entry.ref}; {which} is {moved.ref}"


def _reconcile(
    folder: Path, zoos: list[Zoo], champions: list[Entry], more: list[Claim]
) -> list[str]:
    """Make the zoo hold all that these accounts have; return what was done."""
    index = Index(withdrawn=Index.layered([zoo.index for zoo in zoos]).withdrawn)
    for ref, path in _versions_with(folder, WITHDRAWN).items():
        index.withdrawn.setdefault(ref, read_json(path / WITHDRAWN))
    claims = _claims(zoos) + more
    claims += [(Zoo(folder), entry) for entry in _unlisted(folder, [e for _, e in claims])]
    changes = list(_settle(folder, index, claims))
    kept = {(entry.name, entry.sha256): entry for entry in index.entries}
    for wanted in (*champions, *reversed(index.entries)):
        if champion := kept.get((wanted.name, wanted.sha256)):
            index.champions.setdefault(champion.name, champion.version)
    for entry, files, _ in reversed(changes):  # a moved version, before its old place is filled
        for file, data in files.items():
            write_bytes(folder / entry.folder / file, data)
    write_json(folder / INDEX, index.dump())
    for ref in index.withdrawn:
        bury(folder, index, ref)
    return [note for _, _, note in changes]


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
