"""A weights file: safetensors, with a description in its header so that it can travel alone."""

import hashlib
import json
from pathlib import Path
from typing import Any

from stylezoo.errors import StylezooError, reason

KEY = "stylezoo"  # one key, since safetensors writes several in no fixed order
# Not the version's number, which a merge may change while the file keeps its hash.
DESCRIBED = ("format", "name", "title", "architecture", "recipe", "style", "data", "terms")


def tensors_sha256(weights: bytes) -> str:
    """The hash that the file would have without a description. It tells equal models."""
    from safetensors.numpy import load, save

    return hashlib.sha256(save(load(weights))).hexdigest()


def described(weights: bytes, config: dict[str, Any]) -> bytes:
    from safetensors.numpy import load, save

    facts = {key: config[key] for key in DESCRIBED} | {"tensors_sha256": tensors_sha256(weights)}
    return save(load(weights), {KEY: json.dumps(facts)})


def read_description(path: Path) -> dict[str, Any] | None:
    """What a weights file says about itself, once its tensors are known to be whole."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            if not (text := (file.metadata() or {}).get(KEY)):
                return None
        facts: dict[str, Any] = json.loads(text)
        whole = facts.pop("tensors_sha256") == tensors_sha256(path.read_bytes())
    except (OSError, SafetensorError, ValueError, KeyError) as error:
        raise StylezooError(f"{path} is not a whole weights file: {reason(error)}") from error
    if not whole:
        raise StylezooError(f"{path} does not match its own sha256; download it again")
    return facts
