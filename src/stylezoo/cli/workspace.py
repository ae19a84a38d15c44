"""The commands that set up a workspace, train in it, and track it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylezoo.cli.options import Names
from stylezoo.errors import StylezooError, reason
from stylezoo.progress import say

commands = Typer()


@commands.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    force: Annotated[
        bool, Option("--force", help="Replace a workspace's dvc.yaml with this release's.")
    ] = False,
) -> None:
    """Make a workspace, ready for `dvc repro`."""
    from stylezoo.pipeline import workspaces

    workspaces.init(folder, force)
    print(f"{folder} is ready: run `dvc repro` in it")


@commands.command()
def add(
    name: Annotated[str, Argument(metavar="NAME|FOLDER")],
    image: Annotated[Path | None, Argument()] = None,
    kind: Annotated[str, Option(help="generator, coarse or fine.")] = "generator",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as steps=2000.")
    ] = None,
) -> None:
    """Add a style to params.yaml, or every painting in a folder under its file's name."""
    from stylezoo.config.editing import parse_settings
    from stylezoo.config.workspace import Workspace
    from stylezoo.pipeline.workspaces import add_models, paintings_in

    workspace, shared = Workspace.find(), {"kind": kind} | parse_settings(settings or [])
    images = {name: image} if image else paintings_in(Path(name))
    add_models(workspace, images, shared)
    print(f"added {', '.join(images)}; `dvc repro` trains and publishes what is new")


@commands.command()
def profile(name: str) -> None:
    """Switch to another profile's data and models, keeping your own."""
    from stylezoo.config.editing import switch_profile
    from stylezoo.config.workspace import Workspace, workspace_root
    from stylezoo.pipeline.costs import costs_of

    kept = switch_profile(workspace_root(), name)
    print(f"the profile is {name}" + (f"; kept your {', '.join(kept)}" if kept else ""))
    workspace = Workspace.find()
    print(costs := costs_of(workspace, workspace.models(None)))
    costs.refuse_small_disks()


@commands.command()
def train(
    names: Names = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Models at a time; one per GPU by default.")
    ] = None,
) -> None:
    """Like `dvc repro`, but with several models training at once."""
    from stylezoo.config.workspace import Workspace
    from stylezoo.pipeline.sweep import sweep

    workspace = Workspace.find()
    sweep(workspace, workspace.models(names), jobs)


@commands.command()
def sync() -> None:
    """Replay the local run records and the zoo into MLflow."""
    from stylezoo.config.workspace import Workspace
    from stylezoo.pipeline import sync as syncing
    from stylezoo.tracking.record import Run
    from stylezoo.tracking.store import Store

    workspace = Workspace.find()
    runs = Run.all(workspace.runs)
    try:
        syncing.sync(workspace, Store(workspace.root), runs)
    except Exception as error:  # whatever MLflow, its database or the network raises
        raise StylezooError(f"cannot update MLflow: {reason(error)[:200]}") from error
    say(f"MLflow has all {len(runs)} runs and the zoo")


@commands.command()
def ui(port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Open the MLflow UI on this workspace's store."""
    from stylezoo.config.workspace import workspace_root
    from stylezoo.tracking.store import Store, tracking_uri
    from stylezoo.tracking.ui import listen, runs_page, serve

    root = workspace_root()
    sync()
    experiment = Store(root).experiment
    if tracking_uri(root).startswith(("http://", "https://")):
        print(
            "MLFLOW_TRACKING_URI names a server, which has its own UI: choose Model training "
            f"there, and add /{runs_page(experiment)} to its address"
        )
        return
    with listen(port) as listener:
        print(f"Open http://127.0.0.1:{port} (Ctrl-C stops it)", flush=True)
        serve(root, experiment, listener)
