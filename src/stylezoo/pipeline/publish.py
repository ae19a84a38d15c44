"""The stage `publish@<model>`."""

import hashlib

from stylezoo.config.schema import merged
from stylezoo.config.workspace import PARAMS, Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import read_json, write_json
from stylezoo.pipeline.evaluate import MEASURED, METRICS, objection, trained
from stylezoo.pipeline.gallery import refresh_gallery
from stylezoo.pipeline.sync import sync
from stylezoo.progress import say
from stylezoo.training.run import Run
from stylezoo.training.tracking import in_background
from stylezoo.zoo import writing
from stylezoo.zoo.index import PREVIEW
from stylezoo.zoo.pages import foreign_pages
from stylezoo.zoo.store import Zoo


def check_zoo(workspace: Workspace) -> None:
    if foreign := foreign_pages(workspace.zoo):
        raise StylezooError(
            f"{foreign[0]} is not stylezoo's, and publishing would replace it; "
            f"move it, or name another folder as `zoo` in {PARAMS}"
        )


def publish(workspace: Workspace, name: str) -> None:
    check_zoo(workspace)
    (plan, checkpoint), folder = trained(workspace, name), workspace.evaluation(name)
    measured = read_json(folder / MEASURED)
    if measured.pop("weights_sha256") != hashlib.sha256(checkpoint.weights).hexdigest():
        raise StylezooError(
            f"{name}'s evaluation is of other weights; run `dvc repro evaluate@{name}`"
        )
    facts = {
        "style": {"commercial": workspace.labels[name].commercial},
        "data": {"commercial": workspace.params.data[plan.recipe.data].commercial},
        "metrics": read_json(folder / METRICS),
        "measured_on": measured,
    }
    entry, outcome = writing.publish(
        workspace.zoo,
        name,
        merged(checkpoint.config, facts),
        checkpoint.weights,
        (folder / PREVIEW).read_bytes(),
        lambda champion: objection(
            workspace, plan, checkpoint, Zoo(workspace.zoo).checkpoints(champion.ref)[0]
        ),
    )
    say(outcome)
    runs = [Run.of(workspace.runs, name, plan)]
    with in_background(workspace, lambda store: sync(workspace, store, runs, [name])):
        refresh_gallery(workspace.zoo)
    write_json(workspace.receipt(name), {"published": entry.ref, "sha256": entry.sha256})
