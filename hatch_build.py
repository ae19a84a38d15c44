"""Put the pipeline's files and the zoo's champions in the wheel, so that they have one source."""

import json
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HOME = "stylezoo/_home"


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # it reads the checkout itself
            return
        root = Path(self.root)
        names = list(runpy.run_path(str(root / "src/stylezoo/locations.py"))["WORKSPACE_FILES"])
        index = json.loads((root / "zoo/index.json").read_bytes())
        for name, model in index["models"].items():
            champion = str(model["champion"])
            model["versions"] = {champion: model["versions"][champion]}
            names.append(f"zoo/{name}/v{champion}")
        champions = Path(self.scratch.name, "index.json")
        champions.write_text(json.dumps(index))
        build_data["force_include"] |= {str(root / name): f"{HOME}/{name}" for name in names}
        build_data["force_include"][str(champions)] = f"{HOME}/zoo/index.json"

    def finalize(self, *_: Any) -> None:
        self.scratch.cleanup()
