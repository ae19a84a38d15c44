"""Filling MLflow's runs: from a run's record, or else from what the zoo says of it."""

from pathlib import Path
from typing import TYPE_CHECKING

from stylezoo.images.io import load_image
from stylezoo.tracking.record import Event, Run, flattened
from stylezoo.tracking.store import Store
from stylezoo.zoo.index import PREVIEW, Entry
from stylezoo.zoo.store import Zoo

if TYPE_CHECKING:
    from mlflow.entities import Run as MlflowRun

REPLAYED_TAG = "stylezoo.events_replayed"
TRIAL_TAG = "stylezoo.trial"
NOTE_TAG = "mlflow.note.content"  # the description, at the top of a run's page
NOTE_PICTURE = (600, 300)  # the most that fits there; the page doesn't scale pictures


def replay(store: Store, run: Run) -> None:
    """Send the events that the store lacks. It keeps the count, so a new one gets all."""
    if not (events := run.events()):
        return
    model = events[0]["name"]
    mirrored = store.run_for(events[0]["id"], model, events[0]["time"])
    done = int(mirrored.data.tags.get(REPLAYED_TAG, 0))
    if done < len(events) and mirrored.info.lifecycle_stage == "active":
        _send(store, mirrored, run.folder, events[done:])
        if trials := [event for event in events[done:] if event["type"] == "trial"]:
            store.rename(mirrored, model, f"{trials[-1]['tags'][TRIAL_TAG]}:{model}")
        store.client.set_tag(mirrored.info.run_id, REPLAYED_TAG, len(events))


def summarize(store: Store, mirrored: MlflowRun, zoo: Zoo, entry: Entry) -> None:
    """Give the empty run of a version that was trained elsewhere its recipe and its results."""
    if mirrored.data.params or mirrored.info.lifecycle_stage != "active":
        return
    config = zoo.config(entry)
    event = {
        "type": "evaluation",
        "time": mirrored.info.start_time / 1000,
        "step": config["recipe"]["steps"],
        "params": flattened(config["recipe"]),
        "metrics": config["metrics"],
        "tags": {key: config["training"].get(key) for key in ("hardware", "processes", "commit")},
        "preview": PREVIEW,
    }
    _send(store, mirrored, Path(zoo.location, entry.folder), [event])


def _send_preview(store: Store, mlflow_id: str, path: Path, step: int, time: int) -> str:
    """Return Markdown that shows it, since MLflow's own chart of previews opens blank."""
    image, small = load_image(path), f"previews/{step}.jpg"
    store.client.log_image(
        mlflow_id, image, key="preview", step=step, timestamp=time, synchronous=True
    )
    image.thumbnail(NOTE_PICTURE)
    store.client.log_image(mlflow_id, image, small, synchronous=True)
    return f"![](get-artifact?run_uuid={mlflow_id}&path={small}) Step {step}"


def _send(store: Store, mirrored: MlflowRun, folder: Path, events: list[Event]) -> None:
    from mlflow.entities import Metric, Param, RunTag

    mlflow_id, note = mirrored.info.run_id, mirrored.data.tags.get(NOTE_TAG, "")
    metrics, params, tags = [], [], dict[str, RunTag]()
    for event in events:
        time, step = int(event["time"] * 1000), event.get("step", 0)
        values = event.get("metrics", {}).items()
        metrics += [Metric(f"{event['type']}/{key}", value, time, step) for key, value in values]
        params += [
            Param(key, str(value))
            for key, value in event.get("params", {}).items()
            if key not in mirrored.data.params  # MLflow refuses a second spelling of one
        ]
        tags |= {
            key: RunTag(key, str(value)) for key, value in event.get("tags", {}).items() if value
        }
        if "preview" in event and (path := folder / event["preview"]).exists():
            shown = _send_preview(store, mlflow_id, path, step, time)
            if shown not in note:
                note = f"{shown}\n\n{note}".strip()  # the newest first, and anyone's words last
                tags[NOTE_TAG] = RunTag(NOTE_TAG, note)
    store.client.log_batch(mlflow_id, metrics, params, list(tags.values()), synchronous=True)
    if last := next((event for event in reversed(events) if event["type"] == "status"), None):
        if last["status"] == "RUNNING":
            store.client.update_run(mlflow_id, "RUNNING")
        else:
            store.client.set_terminated(mlflow_id, last["status"], int(last["time"] * 1000))
