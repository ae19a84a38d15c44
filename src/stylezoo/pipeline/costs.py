"""What a pipeline will download, store and train, worked out before it starts."""

import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from rich.filesize import decimal

from stylezoo.config.params import Dataset, Pointer, ShardPointer, read_pointer
from stylezoo.config.workspace import Workspace
from stylezoo.data.download import bytes_left
from stylezoo.data.locating import locate, shard_downloads
from stylezoo.data.sources import open_source
from stylezoo.errors import StylezooError
from stylezoo.files import existing_part
from stylezoo.losses.pretrained import TRUNKS, is_fetched, trunks_folder
from stylezoo.pipeline.prefetch import needed_sources, needed_trunks

SHARD_BYTES_PER_PIXEL = 0.5  # of the short side squared; measured on COCO
RUN_BYTES = 40 * 10**6  # a checkpoint and its draft, the result, and DVC's copies


@dataclass
class Costs:
    models: list[str]
    crops: int
    download: int = 0
    disk: Counter[Path] = field(default_factory=Counter)
    unsized: set[str] = field(default_factory=set)  # pointers that don't say how large they are

    def __str__(self) -> str:
        more = f", and what {', '.join(sorted(self.unsized))} will bring" if self.unsized else ""
        return "\n".join(
            [
                f"to download: {decimal(self.download)}{more}",
                f"disk needed: about {decimal(self.disk.total())}{more}",
                f"to train: {', '.join(self.models) or 'nothing'} ({self.crops:,} crops in all)",
            ]
        )

    def add_download(self, size: int, folder: Path) -> None:
        self.download += size
        self.disk[folder] += size

    def refuse_small_disks(self) -> None:
        disks: dict[int, list[Path]] = {}
        for folder in self.disk:
            disks.setdefault(existing_part(folder).stat().st_dev, []).append(folder)
        for folders in disks.values():
            needed = sum(self.disk[folder] for folder in folders)
            if needed > (free := shutil.disk_usage(existing_part(folders[0])).free):
                raise StylezooError(
                    f"this needs about {decimal(needed)} on the disk of "
                    f"{max(folders, key=lambda each: self.disk[each])}, which has {decimal(free)} "
                    "free; make room, or move `downloads` or the workspace to a larger one"
                )


def _add_source(costs: Costs, workspace: Workspace, source: str) -> bool:
    """Count a source's download; return whether its files are all here."""
    pointer = read_pointer(workspace.path(source))
    if isinstance(pointer, Pointer):
        left = bytes_left(pointer, workspace.downloads)
    elif isinstance(pointer, ShardPointer) and pointer.remote:
        files = shard_downloads(workspace, pointer).values()
        missing = sum(not file.exists() for file in files)
        left = missing and pointer.bytes and pointer.bytes * missing // len(files)
    else:
        return True
    if left is None:
        costs.unsized.add(source)
    costs.add_download(left or 0, workspace.downloads)
    return left == 0


def _shard_bytes(workspace: Workspace, dataset: Dataset, is_here: bool) -> int:
    each = int(SHARD_BYTES_PER_PIXEL * dataset.size**2)
    pointer = read_pointer(workspace.path(dataset.train))
    if pointer and pointer.photos:
        return each * pointer.photos
    if pointer and not is_here:
        return pointer.bytes or 0  # reduced photos seldom take more than the originals
    with open_source(locate(workspace, dataset.train)) as source:
        return each * source.count


def costs_of(workspace: Workspace, names: list[str]) -> Costs:
    """Of training these models, less what is on the disk already."""
    recipes = [workspace.recipes[name] for name in names]
    costs = Costs(names, sum(recipe.steps * recipe.batch for recipe in recipes))
    unsharded = {
        recipe.data: workspace.params.data[recipe.data]
        for recipe in recipes
        if not workspace.shards(recipe.data).exists()
    }
    sources = needed_sources(workspace, names, workspace.params.data.keys() - unsharded.keys())
    is_here = {source: _add_source(costs, workspace, source) for source in sources}
    for dataset in unsharded.values():
        size = _shard_bytes(workspace, dataset, is_here[dataset.train])
        costs.disk[workspace.root] += 2 * size  # DVC keeps a copy
    for trunk in needed_trunks(workspace, names) if names else []:
        if not is_fetched(trunk):
            costs.add_download(TRUNKS[trunk].megabytes * 10**6, trunks_folder())
    costs.disk[workspace.runs] += RUN_BYTES * sum(not workspace.model(n).exists() for n in names)
    return costs
