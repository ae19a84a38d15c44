"""A zoo at any URL that fsspec reaches."""

import hashlib
import io
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from stylezoo.errors import StylezooError, reason
from stylezoo.files import write_bytes
from stylezoo.locations import USER_AGENT, cache_folder
from stylezoo.progress import say
from stylezoo.zoo.index import INDEX, WEIGHTS, Entry, Index
from stylezoo.zoo.store import Zoo

# The most megabytes and seconds for one file.
WEIGHTS_LIMITS, OTHER_LIMITS = (256, 600), (32, 60)
RETRY_SECONDS = (0.5, 2)
PASSING_STATUSES = (429, 500, 502, 503, 504)
LOG_IN = "run `hf auth login`, or set HF_TOKEN"
HIDDEN_ON_HUB = f"it is not there, or it is private; if so, {LOG_IN}"


def _check_size(size: int, megabytes: int) -> None:
    if size > megabytes * 10**6:
        raise OSError(f"it is over the limit of {megabytes} MB")


class _Bounded(io.BytesIO):
    def __init__(self, megabytes: int) -> None:
        super().__init__()
        self.megabytes = megabytes

    def write(self, data: Any) -> int:
        _check_size(self.tell() + len(data), self.megabytes)
        return super().write(data)


def _over_http(url: str, megabytes: int, seconds: float) -> bytes:
    import aiohttp
    import fsspec

    client = {
        "timeout": aiohttp.ClientTimeout(total=seconds, sock_connect=10, sock_read=20),
        "headers": {"User-Agent": USER_AGENT},
        "trust_env": True,
    }
    filesystem, pauses = fsspec.filesystem("http", client_kwargs=client), list(RETRY_SECONDS)
    while True:
        try:
            filesystem.get_file(url, data := _Bounded(megabytes))
            return data.getvalue()
        except TimeoutError as error:
            raise OSError(f"it stalled, or took over the limit of {seconds} seconds") from error
        except aiohttp.ClientResponseError as error:
            if error.status not in PASSING_STATUSES or not pauses:
                raise OSError(f"the server answered with status {error.status}") from error
        except aiohttp.ClientPayloadError, aiohttp.ServerDisconnectedError:
            if not pauses:
                raise
        time.sleep(pauses.pop(0))


class RemoteZoo(Zoo):
    """Files are cached under their hash, and the last index serves when the zoo gives none."""

    def _get(self, path: str) -> bytes:
        import fsspec

        url = f"{self.location}/{path}"
        megabytes, seconds = WEIGHTS_LIMITS if path.endswith(WEIGHTS) else OTHER_LIMITS
        try:
            if url.startswith(("http://", "https://")):
                return _over_http(url, megabytes, seconds)
            filesystem, inner = fsspec.url_to_fs(url)
            _check_size(filesystem.size(inner) or 0, megabytes)
            return bytes(filesystem.cat_file(inner))
        except Exception as error:  # each of fsspec's back ends raises its own
            why = reason(error)[:160]
            if isinstance(error, FileNotFoundError):
                why = HIDDEN_ON_HUB if url.startswith("hf://") else "it is not there"
            raise StylezooError(f"cannot read {path} from {self}: {why}") from error

    def _keep(self, path: Path, data: bytes) -> None:
        with suppress(StylezooError):  # a read-only home costs only the next download
            write_bytes(path, data)

    @cached_property
    def index(self) -> Index:
        cached = cache_folder() / "indexes" / hashlib.sha256(self.location.encode()).hexdigest()
        try:
            index = Index.parse(data := self._get(INDEX), self)
        except StylezooError as error:
            if not cached.exists():
                raise
            say(f"stylezoo: {error}; using what was downloaded earlier")
            return Index.parse(cached.read_bytes(), self)
        self._keep(cached, data)
        return index

    def read(self, entry: Entry, file: str) -> bytes:
        cached = cache_folder() / "files" / entry.files[file]
        if (
            cached.exists()
            and hashlib.sha256(data := cached.read_bytes()).hexdigest() == cached.name
        ):
            return data
        data = self.checked(entry, file)
        self._keep(cached, data)
        return data
