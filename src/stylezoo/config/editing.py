"""Changes to params.yaml that keep its comments, and are validated before they are written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stylezoo.config.schema import merged
from stylezoo.config.workspace import PARAMS, Workspace, read_profile
from stylezoo.config.yaml import dump_yaml, read_yaml
from stylezoo.errors import StylezooError
from stylezoo.files import write_text


@contextmanager
def editing(root: Path) -> Iterator[Any]:
    values = read_yaml(root / PARAMS, keep_comments=True)
    if not isinstance(values, dict) or not {"profile", "data", "models"} <= values.keys():
        Workspace(root)  # says what is wrong
    values["models"] = values["models"] or {}
    yield values
    text = dump_yaml(values)
    Workspace(root, read_yaml(text))
    write_text(root / PARAMS, text)


def parse_settings(settings: list[str]) -> dict[str, Any]:
    """`loss.style=8` becomes {"loss": {"style": 8}}. A title or credit stays text."""
    layers = []
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise StylezooError(f"--set takes KEY=VALUE, not {setting!r}")
        value: Any = text if key in ("title", "credit") else read_yaml(text)
        for part in reversed(key.split(".")):
            value = {part: value}
        layers.append(value)
    return merged(*layers)


def switch_profile(root: Path, name: str) -> list[str]:
    """Swap the old profile's entries for the new one's; return those kept as the user's own."""
    new, kept = read_profile(root, name), []
    with editing(root) as values:
        old = read_profile(root, values["profile"])
        values["profile"] = name
        for section in ("data", "models"):
            entries, shipped = values[section], getattr(new, section)
            for key, entry in list(entries.items()):
                if entry != getattr(old, section).get(key):
                    kept.append(f"{section}.{key}")
                elif key in shipped:
                    entries[key] = shipped[key]
                else:
                    del entries[key]
            entries.update({key: entry for key, entry in shipped.items() if key not in entries})
    return kept
