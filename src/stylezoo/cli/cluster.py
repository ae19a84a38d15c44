"""The commands for a Slurm cluster and its offline nodes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from stylezoo.cli.options import Names
from stylezoo.cli.tables import print_table
from stylezoo.errors import StylezooError
from stylezoo.locations import find_workspace

commands = Typer()
Config = Annotated[
    Path | None, Option(help="The cluster's settings; cluster/slurm.yaml by default.")
]
Processes = Annotated[
    int | None,
    Option(min=1, help="Over all machines; one for each GPU, or in training launch.processes."),
]
Gpus = Annotated[int, Option(help="Stop if this machine has fewer.")]
Machines = Annotated[int, Option(min=1)]
Address = Annotated[str, Option(help="Of machine 0.")]
Port = Annotated[int | None, Option(help="On machine 0.")]
DEFAULT_CONFIG = "cluster/slurm.yaml"


@commands.command()
def submit(
    names: Names = None,
    config: Config = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the cost and the scripts, and submit nothing.")
    ] = False,
) -> None:
    """Run the pipeline on Slurm, one array task for each stale model."""
    from stylezoo.config.workspace import Workspace
    from stylezoo.pipeline.slurm.scripts import read_cluster
    from stylezoo.pipeline.slurm.submit import submit

    workspace = Workspace.find()
    submit(
        workspace,
        read_cluster(config or workspace.path(DEFAULT_CONFIG)),
        workspace.models(names),
        dry_run,
    )


@commands.command()
def jobs(
    cancel: Annotated[
        bool, Option("--cancel", help="Cancel them all; checkpoints are kept.")
    ] = False,
    config: Config = None,
) -> None:
    """Show how each submitted model stands."""
    from stylezoo.config.workspace import workspace_root
    from stylezoo.pipeline.slurm import queue
    from stylezoo.pipeline.slurm.scripts import read_cluster

    root = workspace_root()  # params.yaml may be mid-edit, and cancelling must still work
    scratch = root / read_cluster(config or root / DEFAULT_CONFIG).scratch
    if not (submissions := queue.submissions(root, scratch)):
        print("nothing has been submitted from this workspace")
        return
    states, latest = queue.queued(), dict[str, tuple[str, str, str]]()
    for folder, submission in submissions.items():
        if cancel and (live := queue.live_jobs(submission, states)):
            queue.cancel(folder, live)
        latest |= {
            row[0]: row for row in queue.standings(folder, submission, {} if cancel else states)
        }
    print_table([("MODEL", "STATE", ""), *latest.values()])


@commands.command()
def doctor(
    slurm: Annotated[
        bool, Option("--slurm", help="Run as a job with a training job's resources, and wait.")
    ] = False,
    config: Config = None,
    processes: Processes = None,
    gpus: Gpus = 0,
    machines: Machines = 1,
    machine_rank: int = 0,
    address: Address = "127.0.0.1",
    port: Port = None,
) -> None:
    """Check the devices, ranks, folders, trunks and tracking, and time a few training steps."""
    from stylezoo.config.workspace import Workspace
    from stylezoo.pipeline.launch import Placement

    if slurm:
        from stylezoo.pipeline.slurm.scripts import read_cluster
        from stylezoo.pipeline.slurm.submit import submit_doctor

        workspace = Workspace.find()
        submit_doctor(workspace, read_cluster(config or workspace.path(DEFAULT_CONFIG)))
    else:
        from stylezoo.pipeline.doctor import doctor

        placement = Placement(processes, gpus, machines, machine_rank, address, port)
        doctor(Workspace.find() if find_workspace() else None, placement)


@commands.command()
def prefetch(
    trunks: Annotated[
        list[str] | None, Argument(help="By default, those that the models need.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="A folder for $STYLEZOO_TRUNKS.")
    ] = None,
) -> None:
    """Download the pretrained trunks, and a workspace's archives, for offline nodes."""
    from stylezoo.config.workspace import Workspace
    from stylezoo.losses.pretrained import DEFAULT_TRUNKS, TRUNKS
    from stylezoo.pipeline.prefetch import fetch_pointers, fetch_trunks, needed_trunks

    if unknown := set(trunks or []) - set(TRUNKS):
        raise StylezooError(f"there is no trunk {min(unknown)}; choose from {', '.join(TRUNKS)}")
    if not trunks and find_workspace():
        workspace = Workspace.find()
        fetch_pointers(workspace, workspace.models(None))
        trunks = needed_trunks(workspace, workspace.models(None))
    trunks = trunks or list(DEFAULT_TRUNKS)
    fetch_trunks(trunks, out)
    print(f"ready: {', '.join(trunks)}" + (f"; set STYLEZOO_TRUNKS={out.resolve()}" if out else ""))
