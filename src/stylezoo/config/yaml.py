"""YAML 1.2, as DVC reads it: `1e-3` is a number."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, ScalarNode

from stylezoo.errors import StylezooError, reason

LARGEST_BYTES = 2**20  # thousands of models
TEXT_KEYS = ("title", "credit", "account", "partition", "time", "memory")


class _Constructor(SafeConstructor):
    def construct_mapping(self, node: MappingNode, deep: bool = False) -> Any:
        """A title such as 1.10, or a Slurm account such as 0123, is the text that was written."""
        for key, value in node.value:
            written = isinstance(value, ScalarNode) and value.tag != "tag:yaml.org,2002:null"
            if written and key.value in TEXT_KEYS:
                value.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


def read_yaml(source: Path | str, keep_comments: bool = False) -> Any:
    """The values in a file, or in a string."""
    yaml = YAML(typ="rt" if keep_comments else "safe", pure=True)
    if not keep_comments:
        yaml.Constructor = _Constructor
    try:
        if isinstance(source, Path) and source.stat().st_size > LARGEST_BYTES:
            raise StylezooError(f"{source} is over the limit of {LARGEST_BYTES // 2**20} MiB")
        return yaml.load(source)
    except (OSError, YAMLError) as error:
        raise StylezooError(f"cannot read {source}: {reason(error)}") from error


def dump_yaml(values: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(values, text)
    return text.getvalue()
