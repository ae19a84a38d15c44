"""Copying a run's record into MLflow."""

from stylezoo.images.io import load_image
from stylezoo.tracking.record import Event, Run
from stylezoo.tracking.store import Store

REPLAYED_TAG = "stylezoo.events_replayed"
TRIAL_TAG = "stylezoo.trial"


def replay(store: Store, run: Run) -> None:
    """Send the events that the store lacks. It keeps the count, so a new one gets all."""
    if not (events := run.events()):
        return
    mlflow_id = store.run_for(events[0]["id"], events[0]["name"], events[0]["time"])
    mirrored = store.client.get_run(mlflow_id)
    done = int(mirrored.data.tags.get(REPLAYED_TAG, 0))
    if done < len(events) and mirrored.info.lifecycle_stage == "active":
        _send(store, mlflow_id, run, events[done:])
        store.client.set_tag(mlflow_id, REPLAYED_TAG, len(events))


def _send(store: Store, mlflow_id: str, run: Run, events: list[Event]) -> None:
    from mlflow.entities import Metric, Param, RunTag

    metrics, params, tags = [], [], dict[str, RunTag]()
    for event in events:
        time, step = int(event["time"] * 1000), event.get("step", 0)
        values = event.get("metrics", {}).items()
        metrics += [Metric(f"{event['type']}/{key}", value, time, step) for key, value in values]
        params += [Param(key, str(value)) for key, value in event.get("params", {}).items()]
        tags |= {
            key: RunTag(key, str(value)) for key, value in event.get("tags", {}).items() if value
        }
        if "preview" in event and (path := run.folder / event["preview"]).exists():
            store.client.log_image(
                mlflow_id,
                load_image(path),
                key="preview",
                step=step,
                timestamp=time,
                synchronous=True,
            )
    store.client.log_batch(mlflow_id, metrics, params, list(tags.values()), synchronous=True)
    if last := next((event for event in reversed(events) if event["type"] == "status"), None):
        if last["status"] == "RUNNING":
            store.client.update_run(mlflow_id, "RUNNING")
        else:
            store.client.set_terminated(mlflow_id, last["status"], int(last["time"] * 1000))
