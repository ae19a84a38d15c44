"""The photos in a folder or a zip, read in place."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from stylezoo.errors import StylezooError, reason
from stylezoo.images.io import UnreadableImageError, find_images, is_image_name


@dataclass(frozen=True)
class Source:
    path: Path
    names: list[str]
    archive: zipfile.ZipFile | None

    def read(self, name: str) -> bytes:
        try:
            return self.archive.read(name) if self.archive else (self.path / name).read_bytes()
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise UnreadableImageError(name, reason(error)) from error


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    with ExitStack() as stack:
        if path.is_dir():
            archive, names = None, [found.as_posix() for found in find_images(path)]
        else:
            try:
                archive = stack.enter_context(zipfile.ZipFile(path))
            except (OSError, zipfile.BadZipFile) as error:
                raise StylezooError(
                    f"{path} is not a folder or a whole zip: {reason(error)}"
                ) from error
            names = [name for name in archive.namelist() if is_image_name(PurePosixPath(name))]
        if not names:
            raise StylezooError(f"{path} holds no photos")
        yield Source(path, sorted(names), archive)
