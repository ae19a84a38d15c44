"""The MLflow model registry as a mirror of a zoo."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from stylezoo.zoo.store import Zoo

if TYPE_CHECKING:
    from mlflow import MlflowClient


def mirror_zoo(
    folder: Path,
    client: MlflowClient,
    run_for: Callable[[str, str], str],
    names: list[str] | None = None,
) -> None:
    """Register the versions that the registry lacks, and point `champion` at the zoo's.

    `run_for(run_id, title)` gives the MLflow run that keeps a version's files.
    """
    zoo = Zoo(folder)
    for name in names or zoo.index.champions:
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        known = {
            each.tags.get("sha256"): each.version
            for each in client.search_model_versions(f"name = '{name}'")
        }
        for entry in zoo.index.versions(name):
            if entry.sha256 not in known:
                run = run_for(zoo.config(entry)["training"]["run_id"], entry.ref)
                client.log_artifacts(run, str(folder / entry.folder), entry.folder)
                source = f"{client.get_run(run).info.artifact_uri}/{entry.folder}"
                tags = {"sha256": entry.sha256, "zoo_version": entry.ref}
                known[entry.sha256] = client.create_model_version(name, source, run, tags).version
        client.set_registered_model_alias(name, "champion", known[zoo.index.find(name).sha256])
