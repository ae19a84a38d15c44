"""The photos in a folder, a zip or webdataset shards, read in place."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from stylezoo.data import tars
from stylezoo.errors import StylezooError, reason
from stylezoo.images.io import UnreadableImageError, find_images, is_image_name

Location = Path | tars.Shards
Entries = Iterator[tuple[str, Callable[[], bytes]]]  # each photo's name, and a call that reads it


@dataclass(frozen=True)
class Source:
    name: str
    count: int
    entries: Callable[[], Entries]
    candidates: Callable[[], Entries]  # the same, in the order in which they are held out


def _by_name(path: Path, names: list[str], read: Callable[[str], bytes]) -> Source:
    def checked(name: str) -> bytes:
        try:
            return read(name)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise UnreadableImageError(name, reason(error)) from error

    def entries(key: Callable[[str], str | bytes]) -> Entries:
        return ((name, partial(checked, name)) for name in sorted(names, key=key))

    def scattered(name: str) -> bytes:
        """Ordered by hash, the choice is spread over the source and survives added photos."""
        return hashlib.sha256(name.encode(errors="replace")).digest()

    return Source(path.name, len(names), partial(entries, str), partial(entries, scattered))


def _from_shards(shards: tars.Shards) -> Source:
    def entries() -> Entries:
        return ((name, partial(bytes, data)) for name, data in tars.photos(shards))

    return Source(shards.name, tars.count_photos(shards), entries, entries)


def _open(location: Location, stack: ExitStack) -> Source:
    if isinstance(location, tars.Shards):
        return _from_shards(location)
    if shards := tars.shards_at(location):
        return _from_shards(shards)
    if location.is_dir():
        names = [found.as_posix() for found in find_images(location)]
        return _by_name(location, names, lambda name: (location / name).read_bytes())
    try:
        archive = stack.enter_context(zipfile.ZipFile(location))
    except (OSError, zipfile.BadZipFile) as error:
        why = reason(error)
        raise StylezooError(f"{location} is not a folder, a tar or a whole zip: {why}") from error
    names = [name for name in archive.namelist() if is_image_name(PurePosixPath(name))]
    return _by_name(location, names, archive.read)


@contextmanager
def open_source(location: Location) -> Iterator[Source]:
    with ExitStack() as stack:
        if not (source := _open(location, stack)).count:
            raise StylezooError(f"{location} holds no photos")
        yield source
