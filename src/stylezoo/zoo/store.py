"""Reading a zoo, in a folder or at any URL that fsspec reaches. Every file is hash-checked."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stylezoo.errors import StylezooError, reason
from stylezoo.files import write_bytes
from stylezoo.locations import HOME, find_workspace
from stylezoo.progress import say
from stylezoo.zoo.index import CONFIG, FILES, INDEX, WEIGHTS, Entry, Index, check_format

BUNDLED = HOME / "zoo"


@dataclass(frozen=True)
class Checkpoint:
    """What it takes to run a model."""

    name: str
    config: dict[str, Any]
    weights: bytes


class Zoo:
    """A zoo in a folder."""

    def __init__(self, location: str | Path) -> None:
        self.location = str(location)

    def __str__(self) -> str:
        return "the zoo at " + re.sub(r"(?<=://)[^/]*@", "", self.location)  # without credentials

    def _get(self, path: str) -> bytes:
        try:
            return Path(self.location, path).expanduser().read_bytes()
        except OSError as error:
            raise StylezooError(f"cannot read {path} from {self}: {reason(error)}") from error

    @cached_property
    def index(self) -> Index:
        return Index.parse(self._get(INDEX), self)

    def _checked(self, entry: Entry, file: str) -> bytes:
        data = self._get(f"{entry.folder}/{file}")
        if hashlib.sha256(data).hexdigest() != entry.files[file]:
            raise StylezooError(
                f"{entry.folder}/{file} in {self} does not match its sha256: it is damaged or was "
                "changed; restore it from a copy"
            )
        return data

    def read(self, entry: Entry, file: str) -> bytes:
        return self._checked(entry, file)

    def config(self, entry: Entry) -> dict[str, Any]:
        config: dict[str, Any] = json.loads(self.read(entry, CONFIG))
        check_format(config, entry.ref)
        config["recipe"]["loss"].setdefault("palette", 0.0)  # an entry may lack a term of weight 0
        return config

    def checkpoints(self, style: str) -> list[Checkpoint]:
        """The one model, or the coarse and the fine one, that `style` names."""
        refs = [ref.strip() for ref in style.split("+")]
        entries = [self.index.find(ref) for ref in refs]
        kinds = [entry.kind for entry in entries]
        if len(kinds) == 2 and kinds[0] == "fine" != kinds[1]:
            raise StylezooError(
                f"{style} is in the wrong order: the fine module goes last, "
                f"as in {refs[1]}+{refs[0]}"
            )
        if len(kinds) > 1 and (kinds[0] == "fine" or kinds[1:] != ["fine"]):
            raise StylezooError(
                f"{style} joins {' + '.join(kinds)}; "
                "a pair is a coarse module or a generator, then a fine module"
            )
        return [
            Checkpoint(entry.ref, self.config(entry), self.read(entry, WEIGHTS))
            for entry in entries
        ]

    def faults(self) -> list[str]:
        """What is missing or damaged in the zoo itself, whatever the cache holds."""
        faults = []
        for entry in self.index.entries:
            for file in FILES:
                try:
                    self._checked(entry, file)
                except StylezooError as error:
                    faults.append(str(error))
        return faults


class RemoteZoo(Zoo):
    """Files are cached under their hash, and the last index serves when the zoo is unreachable."""

    @cached_property
    def _cache(self) -> Path:
        from platformdirs import user_cache_path

        return Path(os.environ.get("STYLEZOO_CACHE") or user_cache_path("stylezoo"))

    def _get(self, path: str) -> bytes:
        import fsspec

        options = {}
        if self.location.startswith(("http://", "https://")):
            from aiohttp import ClientTimeout

            timeout = ClientTimeout(sock_connect=10, sock_read=20)
            options = {"client_kwargs": {"timeout": timeout, "trust_env": True}}
        try:
            filesystem, url = fsspec.url_to_fs(f"{self.location.rstrip('/')}/{path}", **options)
            return bytes(filesystem.cat_file(url))
        except Exception as error:  # each of fsspec's back ends raises its own
            why = "it is not there" if isinstance(error, FileNotFoundError) else reason(error)[:160]
            raise StylezooError(f"cannot read {path} from {self}: {why}") from error

    def _keep(self, path: Path, data: bytes) -> None:
        with suppress(StylezooError):  # a read-only home costs only the next download
            write_bytes(path, data)

    @cached_property
    def index(self) -> Index:
        key = hashlib.sha256(self.location.rstrip("/").encode()).hexdigest()
        cached = self._cache / "indexes" / key
        try:
            data = self._get(INDEX)
        except StylezooError:
            if not cached.exists():
                raise
            say(f"stylezoo: {self} is unreachable; using what was downloaded earlier")
            return Index.parse(cached.read_bytes(), self)
        index = Index.parse(data, self)
        self._keep(cached, data)
        return index

    def read(self, entry: Entry, file: str) -> bytes:
        cached = self._cache / "files" / entry.files[file]
        if (
            cached.exists()
            and hashlib.sha256(data := cached.read_bytes()).hexdigest() == cached.name
        ):
            return data
        data = self._checked(entry, file)
        self._keep(cached, data)
        return data


def open_zoo(location: str | Path | None = None) -> Zoo:
    location = location or os.environ.get("STYLEZOO_ZOO") or _default_folder()
    return RemoteZoo(location) if "://" in str(location) else Zoo(location)


def _default_folder() -> Path:
    folder = Path("zoo")
    if root := find_workspace():
        from stylezoo.config.yaml import read_yaml

        params = read_yaml(root / "params.yaml")
        folder = (
            root / Path(str(params.get("zoo")) if isinstance(params, dict) else folder).expanduser()
        )
    return folder if (folder / INDEX).exists() else BUNDLED
