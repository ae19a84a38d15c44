"""index.json, which alone says what a zoo holds. Plain dataclasses keep `list` quick to start."""

import difflib
import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any, Self

from stylezoo.errors import StylezooError, reason

FORMAT = 1
INDEX = "index.json"
WEIGHTS, CONFIG, CARD, PREVIEW = FILES = (
    "model.safetensors",
    "config.json",
    "README.md",
    "preview.jpg",
)
WITHDRAWN = "withdrawn.json"  # all that is left in a withdrawn version's folder
NAME = re.compile(r"[a-z][a-z0-9_-]*")
_SHA256 = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class Entry:
    """One version of one model."""

    name: str
    version: int
    kind: str
    texture: bool
    title: str
    metrics: dict[str, float]
    files: dict[str, str]  # each file's sha256

    def __post_init__(self) -> None:
        # Names, numbers and hashes become paths, in the zoo and in the cache.
        if not NAME.fullmatch(self.name) or self.version < 1:
            raise ValueError(f"{self.ref!r} is not a model's name")
        if not all(_SHA256.fullmatch(self.files[file]) for file in FILES):
            raise ValueError(f"{self.ref} has a malformed hash")

    @classmethod
    def of(cls, config: dict[str, Any], files: dict[str, bytes]) -> Self:
        hashes = {file: hashlib.sha256(data).hexdigest() for file, data in files.items()}
        name, version, recipe = config["name"], config["version"], config["recipe"]
        facts = recipe["kind"], recipe["texture"], config["title"], config["metrics"]
        return cls(name, version, *facts, hashes)

    @property
    def ref(self) -> str:
        return f"{self.name}@v{self.version}"

    @property
    def folder(self) -> str:
        return f"{self.name}/v{self.version}"

    @property
    def sha256(self) -> str:
        return self.files[WEIGHTS]


@dataclass
class Index:
    entries: list[Entry] = field(default_factory=list)
    champions: dict[str, int] = field(default_factory=dict)
    # By NAME@vN, the `sha256` of its weights file and its `tensors_sha256`.
    withdrawn: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def layered(cls, indexes: list[Index]) -> Self:
        """One view of several zoos, in which a name or a version means the first that has it."""
        view, taken = cls(), set[str]()
        for index in indexes:
            view.entries += [entry for entry in index.entries if entry.ref not in taken]
            taken |= {entry.ref for entry in index.entries}
            view.champions = index.champions | view.champions
            view.withdrawn = index.withdrawn | view.withdrawn
        return view

    @classmethod
    def parse(cls, data: bytes, where: object) -> Self:
        index = cls()
        try:
            values = json.loads(data)
            check_format(values, where)
            for name, model in values["models"].items():
                for number, version in model["versions"].items():
                    facts = (
                        version[key] for key in ("kind", "texture", "title", "metrics", "files")
                    )
                    index.entries.append(Entry(name, int(number), *facts))
                index.champions[name] = int(model["champion"])
            for ref, hashes in values.get("withdrawn", {}).items():
                index.withdrawn[ref] = {key: hashes[key] for key in ("sha256", "tensors_sha256")}
                if not re.fullmatch(rf"{NAME.pattern}@v[1-9][0-9]*", ref):
                    raise ValueError(f"{ref!r} is not a version")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            hint = "; after a merge, run `stylezoo repair`" if b"\n<<<<<<< " in data else ""
            raise StylezooError(f"{where} has a damaged {INDEX}: {reason(error)}{hint}") from error
        return index

    def dump(self) -> dict[str, Any]:
        models = {}
        for champion in self.all_champions():
            versions = {
                str(entry.version): {
                    k: v for k, v in vars(entry).items() if k not in ("name", "version")
                }
                for entry in self.versions(champion.name)
            }
            models[champion.name] = {
                "kind": champion.kind,
                "champion": champion.version,
                "versions": versions,
            }
        withdrawn = {"withdrawn": dict(sorted(self.withdrawn.items()))} if self.withdrawn else {}
        return {"format": FORMAT, "models": models} | withdrawn

    def versions(self, name: str) -> list[Entry]:
        return sorted(
            (entry for entry in self.entries if entry.name == name), key=lambda e: e.version
        )

    def withdrawals(self, name: str) -> dict[int, dict[str, str]]:
        refs = (ref for ref in self.withdrawn if ref.startswith(f"{name}@v"))
        return {int(ref.partition("@v")[2]): self.withdrawn[ref] for ref in refs}

    def last_number(self, name: str) -> int:
        return max([0, *self.withdrawals(name), *(entry.version for entry in self.versions(name))])

    def withdrawal_of(self, entry: Entry) -> dict[str, str] | None:
        """The hashes kept of these weights, if they were withdrawn under any number."""
        withdrawals = self.withdrawals(entry.name).values()
        return next((hashes for hashes in withdrawals if hashes["sha256"] == entry.sha256), None)

    def accounts_for(self, entry: Entry) -> bool:
        """Whether these weights are here under any number, or were withdrawn."""
        listed = (each.sha256 for each in self.versions(entry.name))
        return entry.sha256 in listed or bool(self.withdrawal_of(entry))

    def withdraw(self, entry: Entry, tensors_sha256: str) -> None:
        """If it was the champion, the version before it takes over, or else the one after."""
        self.withdrawn[entry.ref] = {"sha256": entry.sha256, "tensors_sha256": tensors_sha256}
        self.entries.remove(entry)
        if self.is_champion(entry):
            del self.champions[entry.name]
            if left := [each.version for each in self.versions(entry.name)]:
                earlier = (number for number in left if number < entry.version)
                self.champions[entry.name] = max(earlier, default=left[0])

    def all_champions(self) -> list[Entry]:
        return [self.find(name) for name in sorted(self.champions)]

    def is_champion(self, entry: Entry) -> bool:
        return self.champions[entry.name] == entry.version

    def find(self, ref: str) -> Entry:
        """`NAME@vN`, or a bare name's champion."""
        name, at, wanted = ref.partition("@")
        if ref in self.withdrawn and all(entry.ref != ref for entry in self.entries):
            raise StylezooError(f"{ref} was withdrawn from the zoo")
        if name not in self.champions:
            near = difflib.get_close_matches(name.lower(), self.champions, n=1, cutoff=0.5)
            hint = f"did you mean {near[0]}?" if near else "`stylezoo list` shows what it has"
            raise StylezooError(f"the zoo has no model {name!r}; {hint}")
        versions = {f"v{entry.version}": entry for entry in self.versions(name)}
        wanted = wanted if at else f"v{self.champions[name]}"
        if wanted not in versions:
            raise StylezooError(f"{name} has no version {wanted!r}; it has {', '.join(versions)}")
        return versions[wanted]


def check_format(values: dict[str, Any], where: object) -> None:
    if values["format"] > FORMAT:
        raise StylezooError(
            f"{where} is in format {values['format']} and this stylezoo reads up to {FORMAT}; "
            "upgrade stylezoo"
        )
