"""BSDS500 and ReDWeb in their official layouts, as photos with their target maps."""

import random
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from scipy.io import loadmat
from torch import Tensor

from stylezoo.errors import StylezooError
from stylezoo.images.io import load_image, resize_short_side
from stylezoo.images.tensors import to_tensor

REDWEB_HELD_OUT = 200


def _photos(folder: Path) -> list[Path]:
    if photos := sorted(folder.glob("*.jpg")):
        return photos
    raise StylezooError(f"{folder} holds no .jpg photos; see pipelines/heads/params.yaml")


def bsds_photos(root: Path, *splits: str) -> list[Path]:
    return [photo for split in splits for photo in _photos(root / "images" / split)]


def bsds_boundaries(photo: Path) -> list[np.ndarray]:
    """One boundary map for each of the photo's annotators."""
    truth = photo.parents[2] / "groundTruth" / photo.parent.name / f"{photo.stem}.mat"
    return [entry["Boundaries"][0, 0] > 0 for entry in loadmat(truth)["groundTruth"][0]]


def bsds_crop(photo: Path, rng: random.Random, size: int = 192) -> tuple[Tensor, Tensor]:
    """A crop, flipped, turned and dimmed, with the share of annotators who marked each pixel."""
    share = torch.from_numpy(np.mean(bsds_boundaries(photo), axis=0, dtype=np.float32))
    pair = torch.cat([to_tensor(load_image(photo)) * rng.uniform(0.7, 1), share[None, None]], 1)
    top, left = (rng.randint(0, side - size) for side in pair.shape[2:])
    pair = pair[..., top : top + size, left : left + size].rot90(rng.choice((0, 0, 1, 3)), (2, 3))
    pair = pair.flip(3) if rng.random() < 0.5 else pair
    return pair[:, :3], pair[:, 3:]


def redweb_photos(root: Path) -> tuple[list[Path], list[Path]]:
    """Our split: training photos, then held-out ones."""
    photos = _photos(root / "Imgs")
    random.Random(0).shuffle(photos)
    return photos[REDWEB_HELD_OUT:], photos[:REDWEB_HELD_OUT]


def redweb_pair(photo: Path, side: int = 256) -> tuple[Tensor, Tensor]:
    image = resize_short_side(load_image(photo), side)
    depth = load_image(photo.parents[1] / "RDs" / f"{photo.stem}.png").convert("L")
    return to_tensor(image), to_tensor(depth.resize(image.size, Image.Resampling.BILINEAR))


def redweb_crop(photo: Path, rng: random.Random, size: int = 256) -> tuple[Tensor, Tensor]:
    """A square crop, with its depth at the heads' resolution."""
    pair = torch.cat(redweb_pair(photo, size), 1)
    top, left = (rng.randint(0, side - size) for side in pair.shape[2:])
    pair = pair[..., top : top + size, left : left + size]
    pair = pair.flip(3) if rng.random() < 0.5 else pair
    return pair[:, :3], F.avg_pool2d(pair[:, 3:], 8)
