"""Photos to webdataset shards: the same bytes on every run, in parallel and in bounded memory."""

import io
import itertools
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps
from webdataset import TarWriter

from stylezoo.data.manifest import FORMAT, MANIFEST, Manifest, Shard
from stylezoo.data.sources import Entries, Location, Source, open_source
from stylezoo.errors import StylezooError
from stylezoo.files import atomic, sha256_file, write_json
from stylezoo.images.io import UnreadableImageError, load_image, opaque, resize_short_side
from stylezoo.parallel import cores, imap
from stylezoo.progress import progress

PHOTOS_PER_SHARD = 2000
SMALLEST_SIDE = 32
WIDEST_RATIO = 4  # a panorama is cut to this, since every crop decodes the whole photo


@dataclass(frozen=True)
class _Encoder:
    short_side: int
    rejected: dict[str, str]

    def photos(self, source: Source, entries: Entries) -> Iterator[bytes]:
        """Each readable photo as a JPEG; the others go to `rejected`."""

        def encode(entry: tuple[str, Callable[[], bytes]]) -> tuple[str, bytes | str]:
            name, read = entry
            try:
                return name, self._jpeg(read(), name)
            except UnreadableImageError as error:
                return name, error.why

        with progress(source.name, source.count) as report:
            results = imap(encode, entries, cores(), ahead=4 * cores())
            for done, (name, result) in enumerate(results, 1):
                report(done)
                if isinstance(result, bytes):
                    yield result
                else:  # a name that is not UTF-8 must still fit in JSON
                    self.rejected[f"{source.name}/{name}".encode(errors="replace").decode()] = (
                        result
                    )

    def _jpeg(self, data: bytes, name: str) -> bytes:
        image = opaque(load_image(io.BytesIO(data), name))
        side = min(image.size)
        if side < SMALLEST_SIDE:
            raise UnreadableImageError(name, f"its short side is under {SMALLEST_SIDE} pixels")
        if max(image.size) > WIDEST_RATIO * side:
            width, height = (min(length, WIDEST_RATIO * side) for length in image.size)
            image = ImageOps.fit(image, (width, height))
        if side > self.short_side:  # Hamming is about as sharp as bicubic, and quicker
            image = resize_short_side(image, self.short_side, Image.Resampling.HAMMING)
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=92)
        return jpeg.getvalue()


def _write(folder: Path, split: str, photos: Iterable[bytes]) -> list[Shard]:
    shards = []
    numbered = enumerate(photos)
    for index, group in itertools.groupby(numbered, lambda each: each[0] // PHOTOS_PER_SHARD):
        path, count = folder / f"{split}-{index:05d}.tar", 0
        with path.open("wb") as file, TarWriter(file, encoder=False, mtime=0) as tar:
            for number, jpeg in group:
                tar.write({"__key__": f"{number:09d}", "jpg": jpeg})
                count += 1
        size, sha256 = path.stat().st_size, sha256_file(path)
        shards.append(Shard(file=path.name, photos=count, size=size, sha256=sha256))
    return shards


def _is_same(a: Location, b: Location) -> bool:
    return a.samefile(b) if isinstance(a, Path) and isinstance(b, Path) else a == b


def make_shards(
    train: Location,
    held_out: Location,
    out: Path,
    *,
    held_out_count: int,
    short_side: int,
    credit: str,
) -> Manifest:
    """Write `out` whole. No copy of a held-out photo, under any name, reaches training."""
    encoder = _Encoder(short_side, {})
    with open_source(train) as training, open_source(held_out) as holding, atomic(out) as draft:
        draft.mkdir()
        if _is_same(train, held_out):
            held_out_count = min(held_out_count, max(1, holding.count // 4))
        held = list(itertools.islice(encoder.photos(holding, holding.candidates()), held_out_count))
        barred = set(held)
        rest = (jpeg for jpeg in encoder.photos(training, training.entries()) if jpeg not in barred)
        shards = {
            "held-out": _write(draft, "held-out", held),
            "train": _write(draft, "train", rest),
        }
        for split, source in (("held-out", held_out), ("train", train)):
            if not shards[split]:
                example = next((f" ({name}: {why})" for name, why in encoder.rejected.items()), "")
                raise StylezooError(
                    f"{source} leaves no readable photo for the {split} set{example}"
                )
        manifest = Manifest(
            format=FORMAT,
            credit=credit,
            short_side=short_side,
            train=shards["train"],
            held_out=shards["held-out"],
            rejected=dict(sorted(encoder.rejected.items())),
        )
        write_json(draft / MANIFEST, manifest.model_dump())
        shutil.rmtree(out, ignore_errors=True)
    return manifest
