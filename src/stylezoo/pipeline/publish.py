"""The stage `publish@<model>`. In a trial, it only tracks."""

import hashlib

from stylezoo.config.schema import merged
from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import read_json, write_json
from stylezoo.pipeline.check import check_zoo
from stylezoo.pipeline.evaluate import MEASURED, METRICS, objection, trained
from stylezoo.pipeline.gallery import refresh_gallery
from stylezoo.pipeline.staleness import stay_stale
from stylezoo.pipeline.sync import sync
from stylezoo.progress import say
from stylezoo.tracking.background import in_background
from stylezoo.tracking.record import Run
from stylezoo.tracking.replay import TRIAL_TAG, replay
from stylezoo.zoo import writing
from stylezoo.zoo.index import PREVIEW
from stylezoo.zoo.repair import undo_apply
from stylezoo.zoo.store import Zoo


def _track_trial(workspace: Workspace, name: str, run: Run) -> None:
    if run.finished:
        run.log("trial", tags={TRIAL_TAG: workspace.trial})
    with in_background(workspace, lambda store: replay(store, run)):
        stay_stale(workspace, workspace.receipt(name))
    how = f"run `dvc exp apply {workspace.trial}`, then `dvc repro`"
    say(f"{name}: a trial publishes nothing; to publish it, {how}")


def publish(workspace: Workspace, name: str) -> None:
    (plan, saved), folder = trained(workspace, name), workspace.evaluation(name)
    run, measured = Run.of(workspace.runs, name, plan), read_json(folder / MEASURED)
    if measured.pop("weights_sha256") != hashlib.sha256(saved.weights).hexdigest():
        raise StylezooError(
            f"{name}'s evaluation is of other weights; run `dvc repro evaluate@{name}`"
        )
    if workspace.trial:
        _track_trial(workspace, name, run)
        return
    check_zoo(workspace)
    for note in undo_apply(workspace.zoo):
        say(note)
    facts = {
        "style": {"commercial": workspace.labels[name].commercial},
        "data": {"commercial": workspace.params.data[plan.recipe.data].commercial},
        "metrics": read_json(folder / METRICS),
        "measured_on": measured,
    }
    entry, outcome = writing.publish(
        workspace.zoo,
        name,
        merged(saved.config, facts),
        saved.weights,
        (folder / PREVIEW).read_bytes(),
        lambda champion: objection(
            workspace, plan, saved, Zoo(workspace.zoo).saved_model(champion)
        ),
    )
    say(outcome)
    with in_background(workspace, lambda store: sync(workspace, store, [run], [name])):
        refresh_gallery(workspace.zoo)
    receipt = {"published": entry.ref, "sha256": entry.sha256} if entry else {"published": None}
    write_json(workspace.receipt(name), receipt)
