"""The manifest of a folder of shards. A tar cut at a header reads short without any error."""

from pathlib import Path

from stylezoo.config.schema import Strict, validate
from stylezoo.errors import StylezooError
from stylezoo.files import read_json, sha256_file, sha256_json
from stylezoo.parallel import cores, imap

FORMAT = 1
MANIFEST = "manifest.json"


class Shard(Strict):
    file: str
    photos: int
    size: int
    sha256: str


class Manifest(Strict):
    format: int
    credit: str
    short_side: int
    train: list[Shard]
    held_out: list[Shard]
    rejected: dict[str, str]

    @property
    def sha256(self) -> str:
        return sha256_json([shard.sha256 for shard in self.train + self.held_out])


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).exists():
        raise StylezooError(f"{folder} has no shards yet; run `dvc repro prepare@{folder.name}`")
    values = read_json(folder / MANIFEST)
    if values.get("format", FORMAT) > FORMAT:
        raise StylezooError(f"{folder} holds shards of a newer format; upgrade stylezoo")
    return validate(Manifest, values, folder / MANIFEST)


def verified(folder: Path, shards: list[Shard]) -> list[Path]:
    """The shards' paths, once each is known to be whole."""

    def check(shard: Shard) -> Path:
        path = folder / shard.file
        if not path.is_file() or sha256_file(path) != shard.sha256:
            fix = f"run `dvc repro -f -s prepare@{folder.name}`"
            raise StylezooError(f"the shard {path} is missing or damaged; {fix}")
        return path

    return list(imap(check, shards, cores(), ahead=cores()))
