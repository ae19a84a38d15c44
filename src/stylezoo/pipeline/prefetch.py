"""Fetching, where there is a network, what offline nodes will need."""

import shutil
from collections.abc import Collection
from pathlib import Path

from stylezoo.config.workspace import Workspace
from stylezoo.data.locating import locate
from stylezoo.files import atomic
from stylezoo.losses.pretrained import FILES, hub_file, trunk_file


def needed_trunks(workspace: Workspace, names: list[str]) -> list[str]:
    losses = [workspace.recipes[name].loss for name in names]
    trunks = {
        "resnet18",
        *(loss.network for loss in losses),
        *("dinov2" for loss in losses if loss.depth),
    }
    return sorted(trunks)


def fetch_trunks(trunks: list[str], folder: Path | None) -> None:
    """Into the hub's cache, or into a folder for `STYLEZOO_TRUNKS`."""
    for trunk in trunks:
        for file in FILES:
            if folder is None:
                trunk_file(trunk, file)
            elif not (folder / trunk / file).exists():
                source = hub_file(trunk, file)
                with atomic(folder / trunk / file) as draft:
                    shutil.copyfile(source, draft)


def needed_sources(workspace: Workspace, names: list[str], skip_data: Collection[str]) -> list[str]:
    """These models' styles and photos, as params.yaml names them."""
    sources = {workspace.labels[name].style for name in names}
    for data in {workspace.recipes[name].data for name in names} - set(skip_data):
        sources |= {workspace.params.data[data].train, workspace.params.data[data].held_out}
    return sorted(sources)


def fetch_pointers(workspace: Workspace, names: list[str], skip_data: Collection[str] = ()) -> None:
    """Download the styles and archives that these models name by URL."""
    for source in needed_sources(workspace, names, skip_data):
        locate(workspace, source)
