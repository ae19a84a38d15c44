"""Running DVC in a workspace, around training that happened outside it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from stylezoo.config.plan import read_plan
from stylezoo.config.workspace import Workspace
from stylezoo.config.yaml import read_yaml
from stylezoo.errors import StylezooError
from stylezoo.tracking.record import Run

AFTER_PLANNING = ("train", "evaluate", "publish")


def _dvc(root: Path, *arguments: str, capture: bool = False) -> subprocess.CompletedProcess[str]:
    # The stages call `stylezoo`, which must be this environment's even if it isn't activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", *arguments]
    environment = os.environ | {"PATH": path}
    return subprocess.run(
        command, cwd=root, env=environment, text=True, capture_output=capture, check=False
    )


def _repro(workspace: Workspace, stages: list[str]) -> None:
    """Run just these stages, so that no dataset is prepared that they don't use."""
    _dvc(workspace.root, "repro", "--single-item", "--keep-going", *stages)


def commit(workspace: Workspace, stage: str) -> None:
    """Record a stage's outputs as they are. DVC checks nothing, so the caller must."""
    _dvc(workspace.root, "commit", "--force", stage)


def code_deps(workspace: Workspace, stage: str) -> list[str]:
    """The source files on which dvc.yaml has a stage depend."""
    deps = read_yaml(workspace.root / "dvc.yaml")["stages"][stage]["do"]["deps"]
    return [dep for dep in deps if dep.startswith("src/")]


def stale_stages(workspace: Workspace) -> set[str]:
    status = _dvc(workspace.root, "status", "--json", "dvc.yaml", capture=True)
    if status.returncode:
        raise StylezooError(f"`dvc status` failed: {' '.join(status.stderr.split())[:300]}")
    return set(json.loads(status.stdout))


def untrained(workspace: Workspace, names: list[str], stale: set[str]) -> list[str]:
    """The models for which `dvc repro` would have to train, or to make a plan first."""

    def ready(name: str) -> bool:
        if {f"style@{name}", f"prepare@{workspace.recipes[name].data}"} & stale:
            return False
        run = Run.of(workspace.runs, name, read_plan(workspace.plan(name)))
        return f"train@{name}" not in stale or run.finished

    return [name for name in names if not ready(name)]


def unpublished(name: str, stale: set[str]) -> bool:
    return any(f"{stage}@{name}" in stale for stage in AFTER_PLANNING)


def plan_models(workspace: Workspace, names: list[str]) -> None:
    datasets = sorted({f"prepare@{workspace.recipes[name].data}" for name in names})
    _repro(workspace, ["check", *datasets, *(f"style@{name}" for name in names)])


def publish_trained(workspace: Workspace, names: list[str]) -> list[str]:
    """Take finished runs through the later stages; return the models that didn't get there."""
    waiting = untrained(workspace, names, stale_stages(workspace))
    if ready := [f"{s}@{name}" for name in names if name not in waiting for s in AFTER_PLANNING]:
        _repro(workspace, ready)
    stale = stale_stages(workspace)
    return [n for n in names if n in waiting or unpublished(n, stale)]
