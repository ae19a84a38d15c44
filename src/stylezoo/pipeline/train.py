"""The stage `train@<model>`: start the ranks, or be one, and hand the result to DVC."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from stylezoo.config.plan import Plan
from stylezoo.config.workspace import Workspace
from stylezoo.errors import StoppedError, StylezooError
from stylezoo.files import atomic, read_json, write_json
from stylezoo.parallel import cores
from stylezoo.pipeline.planning import checked_plan
from stylezoo.progress import say
from stylezoo.training.run import Run

# Set for the ranks: the processes that they must not outlive, and where to leave an error.
WATCH_VARIABLE, ERROR_VARIABLE = "STYLEZOO_WATCH", "STYLEZOO_ERROR_FILE"


@dataclass(frozen=True)
class Placement:
    """Where a job runs. None of this is part of the recipe, and none changes the weights."""

    processes: int | None = None  # over all machines
    gpus: int = 0  # that each machine was promised
    machines: int = 1
    machine_rank: int = 0
    address: str = "127.0.0.1"
    port: int | None = None
    stop_file: Path | None = None


def train_stage(workspace: Workspace, name: str, placement: Placement) -> None:
    plan = checked_plan(workspace, name)
    run, first = Run.of(workspace.runs, name, plan), os.environ.get("RANK", "0") == "0"
    if run.finished:
        say(f"{name}: this recipe, data and code were trained already, in {run.folder}")
    elif "LOCAL_RANK" in os.environ:  # `accelerate launch` started this process
        _be_rank(
            workspace, name, plan, placement, placement.processes or int(os.environ["WORLD_SIZE"])
        )
    elif (processes := _count_processes(workspace, placement)) == 1:
        _be_rank(workspace, name, plan, placement, 1)
    else:
        _launch(workspace, name, run, placement, processes)
    if first and placement.machine_rank == 0 and ERROR_VARIABLE not in os.environ:
        collect(workspace, name, run)


def collect(workspace: Workspace, name: str, run: Run) -> None:
    """Copy a run's result to where the later stages read it."""
    if not run.finished:
        raise StylezooError(f"the training in {run.folder} did not finish")
    with atomic(workspace.model(name)) as draft:
        shutil.copytree(run.result, draft)
        shutil.rmtree(workspace.model(name), ignore_errors=True)


def _count_processes(workspace: Workspace, placement: Placement) -> int:
    import torch

    gpus, asked = (
        torch.cuda.device_count(),
        placement.processes or workspace.params.launch.processes,
    )
    processes = max(1, gpus) * placement.machines if asked == "auto" else int(asked)
    each, odd = divmod(processes, placement.machines)
    if odd:
        raise StylezooError(
            f"{processes} processes don't divide among {placement.machines} machines"
        )
    if gpus < (needed := max(placement.gpus, each if gpus else 0)):
        raise StylezooError(
            f"this job asked for {needed} GPUs on a machine where torch sees {gpus}"
        )
    return processes


def _watched() -> list[int]:
    inherited = [int(pid) for pid in os.environ.get(WATCH_VARIABLE, "").split()]
    started_by_tool = "DVC_STAGE" in os.environ or "LOCAL_RANK" in os.environ
    return [*inherited, os.getppid()] if started_by_tool else inherited


def _be_rank(
    workspace: Workspace, name: str, plan: Plan, placement: Placement, processes: int
) -> None:
    watched = _watched()
    from stylezoo.training.loop import train
    from stylezoo.training.ranks import Ranks, exit_with

    if watched:
        exit_with(watched)
    ranks = Ranks(processes, placement.stop_file)
    try:
        train(workspace, name, plan, ranks)
    except StylezooError as error:
        if ERROR_VARIABLE not in os.environ:
            raise
        try:  # the launching process prints it, once
            write_json(Path(os.environ[ERROR_VARIABLE]), [str(error), error.exit_status])
        except StylezooError:
            raise error from None
        sys.exit(0 if ranks.left else 1)  # on a failure, the launcher ends the other ranks


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _launch(
    workspace: Workspace, name: str, run: Run, placement: Placement, processes: int
) -> None:
    run.folder.mkdir(parents=True, exist_ok=True)
    error_file = run.folder / f"error-{placement.machine_rank}.json"
    error_file.unlink(missing_ok=True)
    command = [
        *(sys.executable, "-m", "accelerate.commands.launch"),
        f"--config_file={workspace.root / 'cluster' / 'accelerate.yaml'}",
        f"--num_processes={processes}",
        f"--num_machines={placement.machines}",
        f"--machine_rank={placement.machine_rank}",
        f"--main_process_ip={placement.address}",
        f"--main_process_port={placement.port or _free_port()}",
        *("-m", "stylezoo", "stage", "train", name, f"--processes={processes}"),
        *([f"--stop-file={placement.stop_file}"] if placement.stop_file else []),
    ]
    defaults = {"OMP_NUM_THREADS": str(max(1, cores() * placement.machines // processes))}
    if placement.machines == 1 and sys.platform == "linux":
        defaults["GLOO_SOCKET_IFNAME"] = "lo"
    own = {
        WATCH_VARIABLE: " ".join(map(str, [*_watched(), os.getpid()])),
        ERROR_VARIABLE: str(error_file),
    }
    with subprocess.Popen(
        command, cwd=workspace.root, env=defaults | dict(os.environ) | own
    ) as launcher:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: launcher.terminate())
    if error_file.exists():
        message, status = read_json(error_file)
        raise (StoppedError if status == StoppedError.exit_status else StylezooError)(message)
    if launcher.returncode:
        raise StylezooError(
            f"{name}: a rank died (see above); run again to resume from the last checkpoint"
        )
