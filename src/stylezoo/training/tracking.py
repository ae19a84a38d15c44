"""MLflow as a mirror of the runs' local records. Its failures never reach training."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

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
TRIAL_TAG = "stylezoo.trial"
MIRROR_SECONDS = 10
SERVER_PATIENCE_SECONDS = 15
ENVIRONMENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",  # by default one call to a dead server takes minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",  # or a project's own files would go into each model
}

# Where MLflow's database holds the absolute addresses of files.
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def tracking_uri(root: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{root / 'mlflow.db'}"


def registry_uri(root: Path) -> str:
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri(root)


def is_local(uri: str) -> bool:
    return uri.startswith("sqlite:")


def may_track(workspace: Workspace) -> bool:
    """Slurm jobs leave a SQLite store alone: its locks don't hold between nodes."""
    shared_file = "SLURM_JOB_ID" in os.environ and is_local(tracking_uri(workspace.home))
    return workspace.params.launch.tracking and not shared_file


def _follow_move(database: Path, artifacts: str) -> None:
    """Point a database that moved with its workspace at the mlruns/ beside it. MLflow can't."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE artifact_location LIKE '%/mlruns'"
        for (old,) in connection.execute(query).fetchall():
            for table, column in LOCATIONS if unquote(old) != unquote(artifacts) else ():
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE instr({column} || '/', :old || '/') = 1",
                    {"old": old, "new": artifacts},
                )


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
            artifacts = (root.absolute() / "mlruns").as_uri() if database else None
            if database and artifacts and database.resolve().parent == root.resolve():
                _follow_move(database, artifacts)
            self.client: MlflowClient = MlflowClient(uri, registry_uri(root))
            self.experiment = self._open_experiment(artifacts)

    def _open_experiment(self, artifacts: str | None) -> str:
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
        if not (found := self.client.get_experiment_by_name(name)):
            return str(self.client.create_experiment(name, artifacts))
        if found.lifecycle_stage != "active":  # MLflow keeps the name of a deleted one taken
            self.client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)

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
                store = store or Store(workspace.home)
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
        thread.join(None if is_local(tracking_uri(workspace.home)) else SERVER_PATIENCE_SECONDS)
        if failure:
            say(f"MLflow is behind ({failure[0]}); nothing is lost: run `stylezoo sync` later")
