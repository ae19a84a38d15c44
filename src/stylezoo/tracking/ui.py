"""MLflow's UI on loopback, opening on the runs.

`mlflow server` opens on a view for chatbots, which hides them. It has no setting for that: the
choice is kept in the browser, so the first page gets a script that makes it.
"""

import os
import socket
import warnings
from pathlib import Path

from stylezoo.errors import StylezooError
from stylezoo.tracking.store import registry_uri, tracking_uri

SCRIPT = Path(__file__).with_suffix(".js")


def runs_page(experiment: str) -> str:
    return f"#/experiments/{experiment}/runs"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise StylezooError(f"cannot serve on port {port}: {why}; give another --port") from error


def serve(root: Path, experiment: str, listener: socket.socket) -> None:
    """Answer on `listener` until interrupted."""
    import uvicorn  # first, since MLflow guards its app only if a server is loaded
    from flask import request
    from mlflow import server

    os.environ.update(
        {
            server.BACKEND_STORE_URI_ENV_VAR: tracking_uri(root),
            server.REGISTRY_STORE_URI_ENV_VAR: registry_uri(root),
            # As `mlflow server` has it, for experiments that are made over HTTP.
            server.ARTIFACT_ROOT_ENV_VAR: "mlflow-artifacts:/",
            server.ARTIFACTS_DESTINATION_ENV_VAR: (root / "mlartifacts").as_uri(),
            server.SERVE_ARTIFACTS_ENV_VAR: "true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # there are no job runners to take them
        }
    )
    script = f'<script data-runs="{runs_page(experiment)}">{SCRIPT.read_text()}</script>'
    page = Path(server.app.static_folder, "index.html").read_text()
    page = page.replace("</head>", f"{script}</head>")
    server.app.before_request(lambda: page if request.path == "/" else None)
    warnings.filterwarnings("ignore", module="mlflow")  # of its own libraries, at every start
    config = uvicorn.Config("mlflow.server.fastapi_app:app", log_level="warning")
    uvicorn.Server(config).run([listener])
