"""Other people's webdatasets, such as img2dataset writes."""

import glob
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from stylezoo.errors import StylezooError, reason
from stylezoo.images.io import SUFFIXES, find_images, is_image_name

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class Shards:
    name: str = field(compare=False)
    paths: tuple[Path, ...]

    def __str__(self) -> str:
        return self.name


def _size(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())


def shards_at(path: Path) -> Shards | None:
    """A tar, or a folder of them. Stray images among shards don't count, nor a tar among photos."""
    if not path.is_dir():
        return Shards(path.name, (path,)) if path.name.endswith(TAR_SUFFIXES) else None
    found = [path / each for each in find_images(path, {*SUFFIXES, ".tar", ".gz", ".tgz"})]
    shards = [each for each in found if each.name.endswith(TAR_SUFFIXES)]
    if shards and _size(shards) > 2 * _size(
        [each for each in found if is_image_name(Path(each.name))]
    ):
        return Shards(path.name, tuple(shards))
    return None


def matching(patterns: list[str], root: Path) -> list[Path]:
    """The shards that these paths or globs name, each of which must name some."""
    paths = []
    for pattern in patterns:
        names = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
        if not (found := [root / name for name in names if name.endswith(TAR_SUFFIXES)]):
            raise StylezooError(f"there is no shard {root / pattern}")
        paths += found
    return paths


def _is_photo(name: str) -> bool:
    return is_image_name(PurePosixPath(name))


def count_photos(shards: Shards) -> int:
    """It also proves each shard whole: cut between two files, a tar reads short with no error."""
    count = 0
    for path in shards.paths:
        try:
            with tarfile.open(path) as tar:
                count += sum(member.isreg() and _is_photo(member.name) for member in tar)
                tar.fileobj.seek(tar.offset)
                if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise EOFError("it has no end marker")
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise StylezooError(
                f"the shard {path} is truncated or damaged ({reason(error)[:120]}); "
                "replace it or move it away"
            ) from error
    return count


def photos(shards: Shards) -> Iterator[tuple[str, bytes]]:
    """Each sample's photo. Beside a `jpg`, a field such as `mask.png` is an annotation."""
    from webdataset.tariterators import group_by_keys, tar_file_expander  # it imports torch

    for path in shards.paths:
        with path.open("rb") as stream:
            files = tar_file_expander(
                [{"url": path.name, "stream": stream}], select_files=_is_photo
            )
            try:
                for sample in group_by_keys(files):
                    keys = [key for key in sample if not key.startswith("__")]
                    for key in [each for each in keys if "." not in each][:1] or keys:
                        yield f"{path.name}/{sample['__key__']}.{key}", sample[key]
            except ValueError as error:  # two files of one name
                raise StylezooError(f"cannot read the shard {path}: {error.args[0]}") from error
