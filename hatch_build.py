"""Put the pipeline's files and the shipped zoo in the wheel, so that they have one source."""

import json
import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

HOME = "stylezoo/_home"


class Bundle(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # it reads the checkout itself
            return
        root = Path(self.root)
        names = list(runpy.run_path(str(root / "src/stylezoo/locations.py"))["WORKSPACE_FILES"])
        models = json.loads((root / "zoo/index.json").read_bytes())["models"]
        names += [f"zoo/{name}/v{n}" for name, model in models.items() for n in model["versions"]]
        names.append("zoo/index.json")
        build_data["force_include"] |= {str(root / name): f"{HOME}/{name}" for name in names}
