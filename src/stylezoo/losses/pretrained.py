"""Where the pretrained trunks' files come from: the model hub, or a folder the user names."""

import os
from pathlib import Path

from stylezoo.errors import StylezooError, reason

REPOSITORIES = {
    "vgg16": "timm/vgg16.tv_in1k",
    "vgg19": "timm/vgg19.tv_in1k",
    "dinov2": "facebook/dinov2-small",
    "resnet18": "timm/resnet18.a1_in1k",
}
MEGABYTES = {"vgg16": 553, "vgg19": 575, "dinov2": 88, "resnet18": 47}
DEFAULT_TRUNKS = ("dinov2", "resnet18", "vgg16")
FILES = ("config.json", "model.safetensors")
FOLDER_VARIABLE = "STYLEZOO_TRUNKS"


def trunk_file(trunk: str, filename: str = "model.safetensors") -> Path:
    """A trunk's file. One that is already cached costs no network request."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder, trunk, filename)
        if not path.is_file():
            raise StylezooError(f"{path} is missing; run `stylezoo prefetch {trunk} -o {folder}`")
        return path
    return hub_file(trunk, filename)


def trunks_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(os.environ.get(FOLDER_VARIABLE) or HF_HUB_CACHE)


def is_fetched(trunk: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    if os.environ.get(FOLDER_VARIABLE):
        return (trunks_folder() / trunk / FILES[-1]).is_file()
    return isinstance(try_to_load_from_cache(REPOSITORIES[trunk], FILES[-1]), str)


def hub_file(trunk: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = REPOSITORIES[trunk]
    cached = try_to_load_from_cache(repository, filename)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, filename))
    except Exception as error:  # the hub client raises its HTTP library's errors too
        raise StylezooError(
            f"cannot download {repository} ({reason(error)[:160]}); run `stylezoo prefetch "
            f"{trunk} -o DIR` on a machine that reaches it and set {FOLDER_VARIABLE}=DIR"
        ) from error
