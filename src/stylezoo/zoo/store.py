"""Reading models: from a zoo, from zoos in layers, or from a path. Files are hash-checked."""

import hashlib
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from stylezoo.errors import StylezooError, reason
from stylezoo.files import read_json
from stylezoo.locations import HOME, expanded, find_workspace
from stylezoo.zoo.index import CONFIG, FILES, INDEX, NAME, WEIGHTS, Entry, Index, check_format
from stylezoo.zoo.terms import Terms, work_out
from stylezoo.zoo.weights import read_description

BUNDLED = HOME / "zoo"


@dataclass(frozen=True)
class SavedModel:
    """What it takes to run a model."""

    name: str
    config: dict[str, Any]
    weights: bytes


def _current(config: Any, where: object) -> dict[str, Any]:
    """A stored config as today's code reads it."""
    try:
        check_format(config, where)
        if not NAME.fullmatch(config["name"]) or not isinstance(config.get("version", 1), int):
            raise ValueError("its name is not a model's")  # it may become a file's name
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise StylezooError(f"{where} does not describe a model: {error!r}") from error
    return dict(config)


def _is_path(text: str) -> bool:
    """A name wins over a folder of that name, which `./NAME` gives."""
    if re.fullmatch(rf"{NAME.pattern}(@\w*)?", text):
        return False
    return Path(text).name != text or text.endswith(".safetensors") or Path(text).exists()


def _check_pair(refs: list[str], kinds: list[str]) -> None:
    style = "+".join(refs)
    if len(kinds) == 2 and kinds[0] == "fine" != kinds[1]:
        raise StylezooError(
            f"{style} is in the wrong order: the fine module goes last, as in {refs[1]}+{refs[0]}"
        )
    if len(kinds) > 1 and (kinds[0] == "fine" or kinds[1:] != ["fine"]):
        raise StylezooError(
            f"{style} joins {' + '.join(kinds)}; "
            "a pair is a coarse module or a generator, then a fine module"
        )


class Zoo:
    """A zoo in a folder."""

    def __init__(self, location: str | Path) -> None:
        self.location = str(location)

    @property
    def address(self) -> str:
        return re.sub(r"(?<=://)[^/]*@", "", self.location)  # without credentials

    def __str__(self) -> str:
        return f"the zoo at {self.address}"

    def _get(self, path: str) -> bytes:
        try:
            return Path(self.location, path).expanduser().read_bytes()
        except OSError as error:
            raise StylezooError(f"cannot read {path} from {self}: {reason(error)}") from error

    @cached_property
    def index(self) -> Index:
        return Index.parse(self._get(INDEX), self)

    @property
    def layers(self) -> list[Zoo]:
        """The single zoos that make this one, the topmost first."""
        return [self]

    @property
    def top(self) -> Zoo:
        """The layer that commands change."""
        return self

    def layer_of(self, entry: Entry) -> Zoo:
        return next(layer for layer in self.layers if entry in layer.index.entries)

    def checked(self, entry: Entry, file: str) -> bytes:
        """A file from the zoo itself, whatever the cache holds."""
        data = self._get(f"{entry.folder}/{file}")
        if hashlib.sha256(data).hexdigest() != entry.files[file]:
            raise StylezooError(
                f"{entry.folder}/{file} in {self} does not match its sha256: it is damaged or was "
                "changed; restore it from a copy"
            )
        return data

    def read(self, entry: Entry, file: str) -> bytes:
        return self.checked(entry, file)

    def config(self, entry: Entry) -> dict[str, Any]:
        return _current(json.loads(self.read(entry, CONFIG)), entry.ref)

    def with_weights(self, sha256: str | None) -> Entry | None:
        """The version with this weights file, even if a higher layer has one of its name."""
        entries = (entry for layer in self.layers for entry in layer.index.entries)
        return next((entry for entry in entries if entry.sha256 == sha256), None)

    def lineage(self, entry: Entry | None) -> list[Entry]:
        """A version, its parent and so on, as far as this zoo has them."""
        line = []
        while entry and entry not in line:
            line.append(entry)
            entry = self.with_weights(self.config(entry)["recipe"]["parent_sha256"])
        return line

    def descendants(self, ancestors: list[Entry]) -> list[Entry]:
        """The other versions that were fine-tuned from these, among those that can be read."""
        found = []
        for entry in self.index.entries:
            with suppress(StylezooError):
                if entry not in ancestors and any(e in ancestors for e in self.lineage(entry)):
                    found.append(entry)
        return found

    def terms(self, config: dict[str, Any]) -> Terms:
        """The terms that a config holds, or else those of its sources and its ancestors'."""
        if "terms" in config:
            return dict(config["terms"])
        terms = None
        for ancestor in self.lineage(self.with_weights(config["recipe"]["parent_sha256"]))[::-1]:
            described = self.config(ancestor)
            terms = described.get("terms") or work_out(described, terms)
        return work_out(config, terms)

    def saved_models(self, style: str | Path) -> list[SavedModel]:
        """The one model, or the coarse and the fine one, that `style` names or is the path of."""
        if isinstance(style, Path) or (_is_path(style) and Path(style).exists()):
            return [self._from_path(Path(style))]
        refs = [ref.strip() for ref in style.split("+")]
        found = [
            self._from_path(Path(ref)) if _is_path(ref) else self.saved_model(self.index.find(ref))
            for ref in refs
        ]
        _check_pair(refs, [each.config["recipe"]["kind"] for each in found])
        return found

    def saved_model(self, entry: Entry) -> SavedModel:
        return SavedModel(entry.ref, self.config(entry), self.read(entry, WEIGHTS))

    def _from_path(self, path: Path) -> SavedModel:
        """A version's folder, or a weights file."""
        path = path.expanduser()
        file = path / WEIGHTS if path.is_dir() else path
        if not file.is_file():
            raise StylezooError(f"there is no {file}; give a name, a version's folder or weights")
        weights, description = file.read_bytes(), read_description(file)
        if path.is_dir():  # beside a lone download, a config.json may be another model's
            config = _current(read_json(path / CONFIG), path / CONFIG)
            return SavedModel(f"{config['name']}@v{config.get('version', 1)}", config, weights)
        if description:
            config = _current(description, file)
            return SavedModel(config["name"], config, weights)
        if entry := self.with_weights(hashlib.sha256(weights).hexdigest()):
            return SavedModel(entry.ref, self.config(entry), weights)
        raise StylezooError(
            f"{file} does not say what it is, and no zoo at hand lists it; "
            f"give a folder that holds it as {WEIGHTS}, with its {CONFIG}"
        )

    def faults(self) -> list[str]:
        """Each listed file that is missing or damaged."""
        faults = []
        for entry in self.index.entries:
            for file in FILES:
                try:
                    self.checked(entry, file)
                except StylezooError as error:
                    faults.append(str(error))
        return faults


class LayeredZoo(Zoo):
    """A folder's models on top of the shipped ones. The folder need not hold a zoo yet."""

    @cached_property
    def _layers(self) -> list[Zoo]:
        folders = dict.fromkeys(Path(each).resolve() for each in (self.location, BUNDLED))
        return [Zoo(folder) for folder in folders if (folder / INDEX).exists()]

    @property
    def layers(self) -> list[Zoo]:
        return self._layers

    @property
    def top(self) -> Zoo:
        if not Path(self.location, INDEX).exists():
            raise StylezooError(f"nothing was published to {self} yet; name another with --zoo")
        return Zoo(self.location)

    @cached_property
    def index(self) -> Index:
        return Index.layered([layer.index for layer in self.layers])

    def checked(self, entry: Entry, file: str) -> bytes:
        return self.layer_of(entry).checked(entry, file)


def open_zoo(location: str | Path | None = None) -> Zoo:
    """The zoo that is named, alone; or else the workspace's on top of the shipped one."""
    if not (location := location or os.environ.get("STYLEZOO_ZOO")):
        return LayeredZoo(_own_folder())
    location = re.sub(r"/index\.(html|json)(#.*)?$", "", str(location))
    if "://" not in location:
        return Zoo(location)
    from stylezoo.zoo.remote import RemoteZoo

    return RemoteZoo(location.rstrip("/"))


def _own_folder() -> Path:
    if not (root := find_workspace()):
        return Path("zoo")
    from stylezoo.config.yaml import read_yaml

    params = read_yaml(root / "params.yaml")
    return root / expanded(str(params.get("zoo")) if isinstance(params, dict) else "zoo")
