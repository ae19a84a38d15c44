"""MLflow as a mirror of the runs' local records. Its failures never reach training."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from stylezoo.config.workspace import Workspace
from stylezoo.errors import reason
from stylezoo.files import atomic
from stylezoo.images.io import load_image
from stylezoo.progress import say
from stylezoo.training.run import Event, Run

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "stylezoo"
RUN_TAG, REPLAYED_TAG = "stylezoo.run_id", "stylezoo.events_replayed"
MIRROR_SECONDS = 10
SERVER_PATIENCE_SECONDS = 15
ENVIRONMENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # by default one call to a dead server takes minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(root: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{root / 'mlflow.db'}"


def is_local(uri: str) -> bool:
    return uri.startswith("sqlite:")


def may_track(workspace: Workspace) -> bool:
    """Slurm jobs leave a SQLite store alone: its locks don't hold between nodes."""
    shared_file = "SLURM_JOB_ID" in os.environ and is_local(tracking_uri(workspace.root))
    return workspace.params.launch.tracking and not shared_file


class Store:
    def __init__(self, root: Path) -> None:
        for key, value in ENVIRONMENT.items():
            os.environ.setdefault(key, value)
        from mlflow import MlflowClient

        uri = tracking_uri(root)
        database = Path(uri.removeprefix("sqlite:///")) if is_local(uri) else None
        # Processes that meet a new database together crash in its migrations.
        self.lock = FileLock(root / ".mlflow.lock")
        with self.lock:
            if database and not database.exists():
                with atomic(database) as draft:
                    MlflowClient(f"sqlite:///{draft}").search_experiments()
            self.client: MlflowClient = MlflowClient(uri, uri)
            found = self.client.get_experiment_by_name(EXPERIMENT)
            artifacts = (root / "mlruns").as_uri() if database else None
            self.experiment = (
                found.experiment_id
                if found
                else self.client.create_experiment(EXPERIMENT, artifacts)
            )

    def run_for(self, run_id: str, name: str, began: float | None = None) -> str:
        """MLflow's id for one of our runs, even a deleted one. It is made if there is none."""
        from mlflow.entities import ViewType

        tag = "".join(filter(str.isalnum, run_id))  # a zoo's text goes into this query
        with self.lock:
            found = self.client.search_runs(
                [self.experiment], f"tags.`{RUN_TAG}` = '{tag}'", ViewType.ALL
            )
            if found:
                return str(found[0].info.run_id)
            made = self.client.create_run(
                self.experiment, int(1000 * began) if began else None, {RUN_TAG: tag}, name
            )
            self.client.set_terminated(made.info.run_id)  # until a record says otherwise
            return str(made.info.run_id)

    def replay(self, run: Run) -> None:
        """Send the events that the store lacks. It keeps the count, so a new one gets all."""
        if not (events := run.events()):
            return
        mlflow_id = self.run_for(events[0]["id"], events[0]["name"], events[0]["time"])
        mirrored = self.client.get_run(mlflow_id)
        done = int(mirrored.data.tags.get(REPLAYED_TAG, 0))
        if done < len(events) and mirrored.info.lifecycle_stage == "active":
            self._send(mlflow_id, run, events[done:])
            self.client.set_tag(mlflow_id, REPLAYED_TAG, len(events))

    def _send(self, mlflow_id: str, run: Run, events: list[Event]) -> None:
        from mlflow.entities import Metric, Param, RunTag

        metrics, params, tags = [], [], dict[str, RunTag]()
        for event in events:
            time, step = int(event["time"] * 1000), event.get("step", 0)
            values = event.get("metrics", {}).items()
            metrics += [
                Metric(f"{event['type']}/{key}", value, time, step) for key, value in values
            ]
            params += [Param(key, str(value)) for key, value in event.get("params", {}).items()]
            tags |= {
                key: RunTag(key, str(value))
                for key, value in event.get("tags", {}).items()
                if value
            }
            if "preview" in event and (path := run.folder / event["preview"]).exists():
                self.client.log_image(
                    mlflow_id,
                    load_image(path),
                    key="preview",
                    step=step,
                    timestamp=time,
                    synchronous=True,
                )
        self.client.log_batch(mlflow_id, metrics, params, list(tags.values()), synchronous=True)
        if last := next((event for event in reversed(events) if event["type"] == "status"), None):
            if last["status"] == "RUNNING":
                self.client.update_run(mlflow_id, "RUNNING")
            else:
                self.client.set_terminated(mlflow_id, last["status"], int(last["time"] * 1000))


@contextmanager
def in_background(workspace: Workspace, work: Callable[[Store], None]) -> Iterator[None]:
    """Repeat `work` during the block and once after it, waiting only briefly for a server."""
    if not may_track(workspace):
        yield
        return
    over, failure = threading.Event(), ["it did not answer in time"]

    def repeat() -> None:
        store, last = None, False
        while not last:
            last = over.is_set()
            try:
                store = store or Store(workspace.root)
                work(store)
                if last:
                    failure.clear()
            except Exception as error:  # whatever MLflow, its database or the network raises
                failure[:] = [reason(error)[:160]]
            over.wait(MIRROR_SECONDS)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join(None if is_local(tracking_uri(workspace.root)) else SERVER_PATIENCE_SECONDS)
        if failure:
            say(f"MLflow is behind ({failure[0]}); nothing is lost: run `stylezoo sync` later")
