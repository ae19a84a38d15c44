"""A workspace: its validated parameters, and where each stage's files go."""

import difflib
import json
import os
import re
from pathlib import Path
from typing import Any, Self

from stylezoo.config.params import Label, Params, Profile
from stylezoo.config.recipe import USUAL_DATA, Recipe, with_defaults
from stylezoo.config.schema import merged, validate
from stylezoo.config.yaml import read_yaml
from stylezoo.errors import StylezooError
from stylezoo.locations import expanded, find_workspace

PARAMS = "params.yaml"
OWN_DATA = "photos"  # what a model trains on where its kind's usual dataset is not set up


def workspace_root() -> Path:
    if root := find_workspace():
        return root
    raise StylezooError("this folder is not in a workspace; make one with `stylezoo init DIR`")


def read_profile(root: Path, name: str) -> Profile:
    folder = root / "pipelines" / "profiles"
    names = sorted(path.stem for path in folder.glob("*.yaml"))
    if name not in names:
        raise StylezooError(f"there is no profile {name!r}; choose from {', '.join(names)}")
    return validate(Profile, read_yaml(folder / f"{name}.yaml"), f"the profile {name}")


class Workspace:
    """Constructing one validates every parameter, so no stage starts work on a bad file."""

    def __init__(self, root: Path, values: Any = None) -> None:
        self.root = root
        self.params = validate(Params, values or read_yaml(root / PARAMS), PARAMS)
        self.profile = read_profile(root, self.params.profile)
        self.labels: dict[str, Label] = {}
        self.recipes: dict[str, Recipe] = {}
        for name, entry in self.params.models.items():
            self._resolve(name, entry)
        if "://" in self.params.zoo:
            raise StylezooError(f"{PARAMS}: zoo: publishing needs a folder; upload it afterwards")
        # `dvc exp run` names its trial. It may run it in a temporary copy of the workspace, but
        # what outlives a trial belongs in the original.
        self.trial = os.environ.get("DVC_EXP_NAME")
        self.home = Path(os.environ.get("DVC_ROOT", root)) if self.trial else root
        self.zoo = self.home / expanded(self.params.zoo)
        self.runs = self.home / expanded(self.params.runs)
        self.downloads = self.home / expanded(self.params.downloads)
        self.checked = root / "build" / "checked"

    @classmethod
    def find(cls) -> Self:
        return cls(workspace_root())

    def _resolve(self, name: str, entry: dict[str, Any]) -> None:
        """The model's entry wins over `train`, which wins over the profile."""
        own = {key: value for key, value in entry.items() if key not in Label.model_fields}
        kind: Any = str(own.get("kind", "generator"))
        shared = merged(self.profile.train.get(kind, {}), self.params.train)
        if USUAL_DATA.get(kind) not in self.params.data:
            shared = {"data": OWN_DATA} | shared
        where = (PARAMS, "models", name)
        try:
            recipe = validate(Recipe, with_defaults(merged(shared, own)), *where, also=Label)
        except StylezooError:
            identity: dict[str, Any] = {key: own[key] for key in ("kind", "texture") if key in own}
            validate(Recipe, with_defaults(identity), *where)
            validate(Recipe, with_defaults(shared | identity), PARAMS, "train")
            raise
        if recipe.data not in self.params.data:
            raise StylezooError(f"{PARAMS}: models.{name}.data: there is no data.{recipe.data}")
        self.recipes[name] = recipe
        self.labels[name] = validate(Label, {k: entry[k] for k in entry if k not in own}, *where)

    def check_files(self) -> None:
        wanted = {f"models.{name}.style": label.style for name, label in self.labels.items()}
        for name, data in self.params.data.items():
            wanted |= {f"data.{name}.train": data.train, f"data.{name}.held_out": data.held_out}
        for key, path in wanted.items():
            if key.startswith("data.") and re.search(r"[{*].*tar|://.*\.tar", path):
                raise StylezooError(
                    f"{PARAMS}: {key}: DVC cannot watch a pattern or a URL; "
                    f"name a .yaml file that holds `shards: {json.dumps(path)}`"
                )
            if "://" in path:
                raise StylezooError(
                    f"{PARAMS}: {key}: name a .yaml file that holds the url and sha256"
                )
            if (self.root / path).exists():
                continue
            fix = "correct the path"
            if self.path(path).exists():
                fix = f"DVC watches this path and expands nothing in it, so write {self.path(path)}"
            elif (self.home / path).exists():
                fix = (
                    f"a trial sees only what git tracks, so give `dvc exp run` --copy-paths {path}"
                )
            raise StylezooError(f"{PARAMS}: {key}: {path} does not exist; {fix}")

    def models(self, names: list[str] | None) -> list[str]:
        """The named models, or all of them."""
        for name in names or []:
            if name not in self.recipes:
                near = difflib.get_close_matches(name, self.recipes, n=1)
                hint = f"did you mean {near[0]}?" if near else "add it with `stylezoo add`"
                raise StylezooError(f"{PARAMS} has no model {name!r}; {hint}")
        return list(dict.fromkeys(names or self.recipes))

    def path(self, text: str) -> Path:
        return self.root / expanded(text)

    def shards(self, dataset: str) -> Path:
        return self.root / "build" / "data" / dataset

    def plan(self, name: str) -> Path:
        return self.root / "build" / "plans" / name

    def model(self, name: str) -> Path:
        return self.root / "build" / "models" / name

    def evaluation(self, name: str) -> Path:
        return self.root / "build" / "evaluations" / name

    def receipt(self, name: str) -> Path:
        return self.root / "build" / "receipts" / f"{name}.json"
