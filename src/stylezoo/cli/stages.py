"""The commands that dvc.yaml and the Slurm scripts call."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from stylezoo.cli.cluster import Address, Gpus, Machines, Port, Processes

if TYPE_CHECKING:
    from stylezoo.config.workspace import Workspace

commands = Typer(no_args_is_help=True, rich_markup_mode=None)


def _workspace(*models: str) -> Workspace:
    from stylezoo.config.workspace import Workspace

    workspace = Workspace.find()
    workspace.models(list(models))
    return workspace


@commands.command()
def check() -> None:
    """Validate params.yaml and the files that it names."""
    from stylezoo.pipeline.check import check

    check(_workspace())


@commands.command()
def prepare(dataset: str) -> None:
    """Turn a dataset's photos into shards."""
    from stylezoo.pipeline.prepare import prepare

    prepare(_workspace(), dataset)


@commands.command()
def style(name: str) -> None:
    """Resolve a model's style and recipe into its plan."""
    from stylezoo.pipeline.planning import make_plan

    make_plan(_workspace(name), name)


@commands.command()
def train(
    name: str,
    processes: Processes = None,
    gpus: Gpus = 0,
    machines: Machines = 1,
    machine_rank: int = 0,
    address: Address = "127.0.0.1",
    port: Port = None,
    stop_file: Annotated[Path | None, Option(help="Save and exit with 75 once it exists.")] = None,
) -> None:
    """Train a model, or resume it."""
    from stylezoo.pipeline.launch import Placement
    from stylezoo.pipeline.train import train_stage

    placement = Placement(processes, gpus, machines, machine_rank, address, port, stop_file)
    train_stage(_workspace(name), name, placement)


@commands.command()
def evaluate(name: str) -> None:
    """Score a trained model on held-out photos."""
    from stylezoo.pipeline.evaluate import evaluate

    evaluate(_workspace(name), name)


@commands.command()
def publish(name: str) -> None:
    """Add an evaluated model to the zoo."""
    from stylezoo.pipeline.publish import publish

    publish(_workspace(name), name)


@commands.command(hidden=True)
def prepare_submission() -> None:
    """The first job of `stylezoo submit`."""
    from stylezoo.pipeline.slurm.steps import prepare_submission

    prepare_submission(_workspace())


@commands.command(hidden=True)
def publish_submission() -> None:
    """The last job of `stylezoo submit`."""
    from stylezoo.pipeline.slurm.steps import publish_submission

    publish_submission(_workspace())
