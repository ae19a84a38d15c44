"""YAML 1.2, as DVC reads it: `1e-3` is a number."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from stylezoo.errors import StylezooError, reason


def read_yaml(source: Path | str, keep_comments: bool = False) -> Any:
    """The values in a file, or in a string."""
    try:
        return YAML(typ="rt" if keep_comments else "safe", pure=True).load(source)
    except (OSError, YAMLError) as error:
        raise StylezooError(f"cannot read {source}: {reason(error)}") from error


def dump_yaml(values: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(values, text)
    return text.getvalue()
