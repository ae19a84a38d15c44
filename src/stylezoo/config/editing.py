"""Changes to params.yaml that keep its comments, and are validated before they are written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from stylezoo.config.schema import merged
from stylezoo.config.workspace import PARAMS, Workspace, read_profile
from stylezoo.config.yaml import TEXT_KEYS, dump_yaml, read_yaml
from stylezoo.errors import StylezooError
from stylezoo.files import write_text


@contextmanager
def editing(root: Path) -> Iterator[Any]:
    with FileLock(root / "build" / ".params.lock"):  # or one of two edits at once would be lost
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
        value: Any = text if key in TEXT_KEYS else read_yaml(text)
        for part in reversed(key.split(".")):
            value = {part: value}
        layers.append(value)
    return merged(*layers)


def _comment_after(entry: Any) -> str:
    """ruamel hangs the comment above a key on the value before it, which a swap would drop."""
    if not entry:
        return ""
    last = list(entry)[-1]
    if isinstance(entry[last], dict) and entry[last]:
        return _comment_after(entry[last])
    token = entry.ca.items.get(last, [None] * 3)[2]
    return "\n".join(line.strip(" #") for line in token.value.splitlines() if line) if token else ""


def set_entries(values: Any, section: str, wanted: dict[str, Any]) -> None:
    """Make `data` or `models` hold just these entries, losing no comment that stood above one."""
    entries, comments = values[section], []
    keys = list(entries)
    for index, key in enumerate(keys):
        if entries[key] != wanted.get(key):
            comments.append((keys[index + 1 :], _comment_after(entries[key])))
            if key not in wanted:
                del entries[key]
    entries.update({key: entry for key, entry in wanted.items() if entries.get(key) != entry})
    for later, comment in comments:
        below = next((key for key in later if key in entries), None)
        owner, key, indent = (entries, below, 2) if below else (values, "models", 0)
        if comment.strip():
            owner.yaml_set_comment_before_after_key(key, before=comment, indent=indent)


def switch_profile(root: Path, name: str) -> list[str]:
    """Swap the old profile's entries for the new one's; return those kept as the user's own."""
    new, kept = read_profile(root, name), []
    with editing(root) as values:
        old = read_profile(root, values["profile"])
        values["profile"] = name
        for section in ("data", "models"):
            shipped = getattr(old, section)
            own = {key: x for key, x in values[section].items() if x != shipped.get(key)}
            set_entries(values, section, getattr(new, section) | own)
            kept += [f"{section}.{key}" for key in own]
    return kept
