"""The upload. It is one commit, so a repository shows all of a push or none of it."""

import re
from collections.abc import Iterator
from functools import cached_property

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard, get_token

from stylezoo.errors import StylezooError, reason
from stylezoo.text import printable
from stylezoo.zoo.hub.card import hub_card
from stylezoo.zoo.hub.merging import Merged
from stylezoo.zoo.index import CARD, FILES, INDEX, WITHDRAWN, Index
from stylezoo.zoo.remote import LOG_IN, RemoteZoo
from stylezoo.zoo.store import Zoo
from stylezoo.zoo.writing import json_bytes

Changes = dict[str, bytes | None]  # by path; None deletes a file

# What a repository that was made on the Hub's site starts with.
_FIRST_FILES = re.compile(r"\.gitattributes|README\.md|LICEN[CS]E(\.\w+)?")
_ADVICE = {
    401: f"the Hub refused your token; {LOG_IN}",
    403: "your token may not write there; check the name, and use a token with write access",
    412: "someone changed it meanwhile; push again",
}


class Snapshot(RemoteZoo):
    """A repository at its latest commit. It need not hold a zoo yet."""

    def __init__(self, api: HfApi, repository: str) -> None:
        info = api.model_info(repository)
        super().__init__(f"hf://{repository}@{info.sha}")
        self.repository, self.commit, self.private = repository, info.sha, info.private
        self.paths = {file.rfilename for file in info.siblings or []}

    @property
    def address(self) -> str:
        return f"hf://{self.repository}"

    @cached_property
    def index(self) -> Index:
        if INDEX in self.paths:
            return Index.parse(self._get(INDEX), self)
        if others := sorted(path for path in self.paths if not _FIRST_FILES.fullmatch(path)):
            raise StylezooError(
                f"{self.address} is no zoo, and holds {printable(others[0])}; name a new repository"
            )
        return Index()

    @cached_property
    def card(self) -> str:
        return self._get(CARD).decode("utf-8-sig") if CARD in self.paths else ""


def _changes(merged: Merged, there: Snapshot, card: ModelCard) -> Changes:
    """Only what an index lists is sent, whatever else lies in the zoo's folder."""
    changes: Changes = {}
    for entry in merged.index.entries:
        for file in FILES if entry in merged.ours.index.entries else ():
            if (path := f"{entry.folder}/{file}") not in there.paths:
                changes[path] = merged.read(entry, file)
            elif entry not in there.index.entries:
                raise StylezooError(f"{there} has a {path} that it does not list; delete it there")
    for ref, hashes in merged.index.withdrawn.items():
        if ref not in there.index.withdrawn:
            changes[f"{ref.replace('@', '/')}/{WITHDRAWN}"] = json_bytes(hashes)
    for entry in there.index.entries:
        if entry.ref in merged.index.withdrawn:
            changes |= dict.fromkeys({f"{entry.folder}/{file}" for file in FILES} & there.paths)
    if merged.index != there.index or INDEX not in there.paths:
        changes[INDEX] = json_bytes(merged.index.dump())
    if card.content != there.card:
        changes[CARD] = card.content.encode()
    return changes


def _news(before: Index, after: Index) -> Iterator[str]:
    if added := [entry.ref for entry in after.entries if entry not in before.entries]:
        yield f"added {' '.join(added)}"
    for entry in before.entries:
        if entry.ref in after.withdrawn:
            yield f"withdrew {entry.ref}; the repository's history still holds it"
    for entry in after.all_champions():
        if before.champions.get(entry.name, entry.version) != entry.version:
            yield f"{entry.ref} is the champion"


def _push(ours: Zoo, repository: str, public: bool) -> list[str]:
    api = HfApi()
    url = api.create_repo(repository, private=not public, exist_ok=True)
    there = Snapshot(api, repository)
    merged = Merged(ours, there)
    card = hub_card(merged, there.address, there.card)
    news = list(_news(there.index, merged.index))
    if changes := _changes(merged, there, card):
        api.create_commit(
            repository,
            [
                CommitOperationDelete(path) if data is None else CommitOperationAdd(path, data)
                for path, data in changes.items()
            ],
            commit_message="Update the zoo",
            commit_description="\n".join(news),
            parent_commit=there.commit,  # or a push that came between would be undone
        )
    seen = "private (its settings on the Hub change that)" if there.private else "public"
    return [
        *news,
        *merged.notes,
        f"{there.address} {'is now' if changes else 'was already'} up to date: {url}",
        f"it is {seen}, and its licence is {card.data.license_name or card.data.license}",
    ]


def push(ours: Zoo, address: str, public: bool) -> list[str]:
    """Add `ours` to the repository at `address`, made if need be; return what happened."""
    if not (named := re.fullmatch(r"hf://([\w.-]+/[\w.-]+)/?", address)):
        raise StylezooError(f"push takes a model repository as hf://USER/REPO, not {address!r}")
    if faults := ours.faults():
        raise StylezooError(faults[0])
    if not get_token():
        raise StylezooError(f"a push needs a Hugging Face token with write access; {LOG_IN}")
    try:
        return _push(ours, named[1], public)
    except StylezooError:
        raise
    except Exception as error:  # the hub client raises its HTTP library's errors too
        status = getattr(getattr(error, "response", None), "status_code", 0)
        why = _ADVICE.get(status) or f"{reason(error)[:200]}; it is safe to push again"
        raise StylezooError(f"cannot push to {address}: {why}") from error
