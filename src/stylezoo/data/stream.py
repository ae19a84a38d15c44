"""The training stream. Each sample depends only on the seed and on its global position.

So any number of ranks and workers see the same batches, however few shards there are, and
resuming reads nothing twice. webdataset's sequential pipelines can't promise either.
"""

import io
import tarfile
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.utils.data import Dataset

from stylezoo.data.manifest import read_manifest, verified
from stylezoo.images.io import load_image, resize_short_side
from stylezoo.images.tensors import to_pixels, to_tensor


class Photos:
    """Random access to the photos in one split of a folder of shards."""

    def __init__(self, folder: Path, split: str) -> None:
        self.paths = verified(folder, getattr(read_manifest(folder), split))
        spans = []
        for shard, path in enumerate(self.paths):
            with tarfile.open(path) as tar:
                spans += [(shard, member.offset_data, member.size) for member in tar]
        self.spans = np.array(spans)  # forked workers would each copy a list

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> Image.Image:
        shard, offset, size = self.spans[index]
        with self.paths[shard].open("rb") as file:
            file.seek(offset)
            return load_image(io.BytesIO(file.read(size)), self.paths[shard])

    def squares(self, side: int, limit: int | None = None) -> Tensor:
        """The first photos, each resized and cut to its central square."""
        photos = (self[index] for index in range(len(self))[:limit])
        return torch.cat([to_tensor(ImageOps.fit(photo, (side, side))) for photo in photos])


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


class Stream(Dataset[tuple[Tensor, Tensor]]):
    """Maps a step to one rank's part of that step's global batch: uint8 crops, and noise."""

    def __init__(
        self,
        photos: Photos,
        *,
        batch: int,
        crop: int,
        seed: int,
        noisy: bool,
        zoom: float = 1,
        flat: float = 0,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        self.photos, self.batch, self.crop, self.seed, self.noisy = photos, batch, crop, seed, noisy
        self.zoom, self.flat = zoom, flat
        own = range(rank, batch, ranks)
        self.share = len(own) / batch
        self.slots = own or range(1)  # a spare rank keeps step with the others, at a share of 0

    def sample(self, position: int) -> tuple[Tensor, Tensor]:
        epoch, index = divmod(position, len(self.photos))
        photo = self.photos[_order(self.seed, epoch, len(self.photos))[index]]
        if min(photo.size) < self.crop:
            photo = resize_short_side(photo, self.crop)
        rng = np.random.default_rng([self.seed, 1, position])
        left, top = (int(rng.integers(side - self.crop + 1)) for side in photo.size)
        photo = self._varied(photo.crop((left, top, left + self.crop, top + self.crop)), position)
        pixels = to_pixels(ImageOps.mirror(photo) if rng.random() < 0.5 else photo)
        side = self.crop if self.noisy else 1
        return pixels, torch.from_numpy(rng.standard_normal((1, 1, side, side), np.float32))

    def _varied(self, crop: Image.Image, position: int) -> Image.Image:
        """Small photos lack what large ones are full of: big shapes, and clear skies."""
        flat, zoom, x, y = np.random.default_rng([self.seed, 2, position]).random(4)
        if flat < self.flat:
            return crop.resize((1 + int(2 * x), 2)).resize(crop.size)
        side = self.crop / self.zoom**zoom
        left, top = x * (self.crop - side), y * (self.crop - side)
        return crop.resize(crop.size, box=(left, top, left + side, top + side))

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        samples = [self.sample(step * self.batch + slot) for slot in self.slots]
        pixels, noise = map(torch.cat, zip(*samples, strict=True))
        return pixels, noise
