"""What a repository holds once a zoo is pushed into it: all that it had, and all that is new.

Versions are matched by their weights, since two zoos may each have given out the same number.
"""

import copy
from collections.abc import Iterator

from stylezoo.errors import StylezooError
from stylezoo.zoo.index import Entry, Index
from stylezoo.zoo.store import Zoo


def _numbers(index: Index) -> dict[str, str]:
    """The weights that each NAME@vN stands or stood for."""
    withdrawn = {ref: hashes["sha256"] for ref, hashes in index.withdrawn.items()}
    return withdrawn | {entry.ref: entry.sha256 for entry in index.entries}


class Merged(Zoo):
    """`ours` on top of `theirs`. `notes` say where the result differs from ours."""

    def __init__(self, ours: Zoo, theirs: Zoo) -> None:
        super().__init__(theirs.location)
        self.ours, self.theirs = ours, theirs
        self.index = copy.deepcopy(theirs.index)
        self.notes = [*self._add_versions(), *self._choose_champions()]
        self._withdraw()

    @property
    def layers(self) -> list[Zoo]:
        return [self.ours, self.theirs]

    def read(self, entry: Entry, file: str) -> bytes:
        return self.layer_of(entry).read(entry, file)

    def _add_versions(self) -> Iterator[str]:
        taken = _numbers(self.index)
        for entry in self.ours.index.entries:
            if self.index.withdrawal_of(entry):
                yield f"{entry.ref} was withdrawn there, and stays so"
            elif entry.ref not in taken:
                self.index.entries.append(entry)
            elif taken[entry.ref] != entry.sha256:
                raise StylezooError(
                    f"{entry.ref} stands for other weights in {self.theirs}, and a version never "
                    "changes; push to another repository, or publish yours under another name "
                    f"and `stylezoo remove {entry.ref}`"
                )

    def _choose_champions(self) -> Iterator[str]:
        """Ours, unless it was chosen without knowing of theirs."""
        ours, listed = self.ours.index, {entry.ref for entry in self.index.entries}
        for entry in ours.all_champions():
            rival = self.index.find(entry.name) if entry.name in self.index.champions else None
            if rival and not ours.accounts_for(rival):
                yield f"{rival.ref}, which your zoo lacks, stays the champion there"
            elif entry.ref in listed:
                self.index.champions[entry.name] = entry.version
        for entry in reversed(self.index.entries):  # where ours is withdrawn there
            self.index.champions.setdefault(entry.name, entry.version)

    def _withdraw(self) -> None:
        for entry in list(self.index.entries):
            if hashes := self.ours.index.withdrawal_of(entry):
                self.index.withdraw(entry, hashes["tensors_sha256"])
        taken = _numbers(self.index)
        for ref, hashes in self.ours.index.withdrawn.items():
            if ref not in taken:  # a stale copy of our zoo must not bring it in later
                self.index.withdrawn[ref] = hashes
