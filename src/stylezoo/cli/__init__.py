"""The `stylezoo` command. Each command imports what it needs, so that the light ones start fast."""

import signal
import sys
import warnings

import typer

from stylezoo.cli import cluster, export, pictures, stages, workspace, zoo
from stylezoo.errors import StylezooError, reason
from stylezoo.progress import say

app = typer.Typer(
    help="Use and train a zoo of small, fast style-transfer networks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (pictures, export, zoo, workspace, cluster):
    app.add_typer(module.commands)
app.add_typer(stages.commands, name="stage", help="Run one stage of dvc.yaml, without DVC.")


def main() -> None:
    # Pillow warns of odd metadata and of sizes that our own limit refuses in one line.
    warnings.filterwarnings("ignore", module="PIL")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so drafts are removed
    try:
        app(prog_name="stylezoo")
    except StylezooError as error:
        say(f"stylezoo: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        say(f"stylezoo: {error.filename or 'error'}: {reason(error)}")
        sys.exit(1)
