"""The `stylezoo` command. Each command imports what it needs, so that the light ones start fast."""

import signal
import sys
import warnings
from importlib.util import find_spec
from typing import Annotated

import typer

from stylezoo import __version__
from stylezoo.cli import cluster, export, gallery, pictures, stages, workspace, zoo
from stylezoo.errors import StylezooError, missing_extra, reason
from stylezoo.progress import say

TRAINING_MODULES = {
    "accelerate",
    "dvc",
    "mlflow",
    "requests",
    "torchmetrics",
    "torchvision",
    "transformers",
    "webdataset",
}
# These start other programs, or prepare for them, so no failed import would tell what is missing.
PIPELINE_COMMANDS = {"init", "add", "profile", "train", "submit", "sync", "ui"}

app = typer.Typer(
    help="Use and train a zoo of small, fast style-transfer networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (pictures, export, zoo, gallery, workspace, cluster):
    app.add_typer(module.commands)
app.add_typer(stages.commands, name="stage", help="Run one stage of dvc.yaml, without DVC.")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"stylezoo {__version__}")
        raise typer.Exit


@app.callback()
def _before(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand in PIPELINE_COMMANDS and not find_spec("dvc"):
        raise missing_extra("train")


def _run() -> None:
    try:
        app(prog_name="stylezoo")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] in TRAINING_MODULES:
            raise missing_extra("train") from error
        raise


def main() -> None:
    # Pillow warns of odd metadata and of sizes that our own limit refuses in one line.
    warnings.filterwarnings("ignore", module="PIL")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so drafts are removed
    try:
        _run()
    except StylezooError as error:
        say(f"stylezoo: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        say(f"stylezoo: {error.filename or 'error'}: {reason(error)}")
        sys.exit(1)
