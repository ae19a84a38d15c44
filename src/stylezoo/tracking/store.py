"""Finding and opening a workspace's MLflow store."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from filelock import FileLock

from stylezoo.files import atomic

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run as MlflowRun

EXPERIMENT = "stylezoo"
RUN_TAG = "stylezoo.run_id"
ID_LENGTH = 6  # of the id in a run's name, which tells runs of one model apart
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

    def run_for(self, run_id: str, model: str, began: float | None = None) -> MlflowRun:
        """MLflow's copy of one of our runs, even a deleted one. It is made if there is none."""
        from mlflow.entities import ViewType

        tag = "".join(filter(str.isalnum, run_id))  # a zoo's text goes into this query
        with self.lock:
            found = self.client.search_runs(
                [self.experiment], f"tags.`{RUN_TAG}` = '{tag}'", ViewType.ALL
            )
            if found:
                return found[0]
            start, name = int(1000 * began) if began else None, f"{model} {tag[:ID_LENGTH]}"
            made = self.client.create_run(self.experiment, start, {RUN_TAG: tag}, name)
            self.client.set_terminated(made.info.run_id)  # until a record says otherwise
            return made

    def rename(self, run: MlflowRun, model: str, ref: str) -> None:
        """Call a run by the trial or version that it became, unless someone has named it."""
        short, old = run.data.tags.get(RUN_TAG, "")[:ID_LENGTH], run.info.run_name
        ours = re.fullmatch(rf"(\S+:)?{re.escape(model)}(@v\d+)?( {short})?", old)
        if ours and old != f"{ref} {short}" and run.info.lifecycle_stage == "active":
            self.client.update_run(run.info.run_id, name=f"{ref} {short}")
