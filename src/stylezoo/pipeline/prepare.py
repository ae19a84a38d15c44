"""The stage `prepare@<dataset>`: photos to shards."""

from stylezoo.config.workspace import Workspace
from stylezoo.data.locating import locate
from stylezoo.data.manifest import MANIFEST
from stylezoo.data.sharding import make_shards
from stylezoo.errors import StylezooError
from stylezoo.pipeline.credits import data_credit
from stylezoo.progress import say

REJECTS_SHOWN = 10


def prepare(workspace: Workspace, name: str) -> None:
    if name not in workspace.params.data:
        raise StylezooError(f"params.yaml has no data.{name}")
    dataset, out = workspace.params.data[name], workspace.shards(name)
    manifest = make_shards(
        locate(workspace, dataset.train),
        locate(workspace, dataset.held_out),
        out,
        held_out_count=dataset.held_out_count,
        short_side=dataset.size,
        credit=dataset.credit or data_credit(workspace.path(dataset.train)),
    )
    for photo, why in list(manifest.rejected.items())[:REJECTS_SHOWN]:
        say(f"{name}: skipped {photo}: {why}")
    counts = [sum(shard.photos for shard in split) for split in (manifest.train, manifest.held_out)]
    skipped = (
        f", {len(manifest.rejected)} skipped (see {out / MANIFEST})" if manifest.rejected else ""
    )
    say(f"{name}: {counts[0]} photos to train on, {counts[1]} held out{skipped}")
