"""Where the pretrained trunks' files come from: the model hub, or a folder the user names."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stylezoo.errors import StylezooError, reason
from stylezoo.files import sha256_file


@dataclass(frozen=True)
class Pretrained:
    """Other weights would train other models: with a new pin, raise `TRAINING_VERSION`."""

    repository: str
    megabytes: int
    revision: str = "main"
    sha256: str | None = None


TRUNKS = {
    "vgg16": Pretrained(
        "timm/vgg16.tv_in1k",
        553,
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    ),
    "vgg19": Pretrained("timm/vgg19.tv_in1k", 575),
    "dinov2": Pretrained(
        "facebook/dinov2-small",
        88,
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "resnet18": Pretrained(
        "timm/resnet18.a1_in1k",
        47,
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
}
DEFAULT_TRUNKS = ("dinov2", "resnet18", "vgg16")
FILES = CONFIG, WEIGHTS = "config.json", "model.safetensors"
FOLDER_VARIABLE = "STYLEZOO_TRUNKS"
_sha256_once = cache(sha256_file)


def trunk_file(trunk: str, filename: str = WEIGHTS) -> Path:
    """A trunk's file, if it is the pinned one. One that is cached costs no network request."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path, fix = Path(folder, trunk, filename), f"run `stylezoo prefetch {trunk} -o {folder}`"
        if not path.is_file():
            raise StylezooError(f"{path} is missing; {fix}")
    else:
        path, fix = hub_file(trunk, filename), "run again"
    pinned = TRUNKS[trunk].sha256
    if filename == WEIGHTS and pinned and _sha256_once(path) != pinned:
        raise StylezooError(
            f"{path.resolve()} is damaged, or not the {trunk} that stylezoo uses; "
            f"delete it and {fix}"
        )
    return path


def trunk_sha256(trunk: str) -> str:
    return _sha256_once(trunk_file(trunk))


def trunks_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(os.environ.get(FOLDER_VARIABLE) or HF_HUB_CACHE)


def _cached(trunk: str, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    pin = TRUNKS[trunk]
    found = try_to_load_from_cache(pin.repository, filename, revision=pin.revision)
    return Path(found) if isinstance(found, str) else None


def is_fetched(trunk: str) -> bool:
    if os.environ.get(FOLDER_VARIABLE):
        return (trunks_folder() / trunk / WEIGHTS).is_file()
    return _cached(trunk, WEIGHTS) is not None


def hub_file(trunk: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    pin = TRUNKS[trunk]
    try:
        return _cached(trunk, filename) or Path(
            hf_hub_download(pin.repository, filename, revision=pin.revision)
        )
    except Exception as error:  # the hub client raises its HTTP library's errors too
        raise StylezooError(
            f"cannot download {pin.repository} ({reason(error)[:160]}); run `stylezoo prefetch "
            f"{trunk} -o DIR` on a machine that reaches it and set {FOLDER_VARIABLE}=DIR"
        ) from error
