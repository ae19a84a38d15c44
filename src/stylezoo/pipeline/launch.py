"""Running one piece of work on every rank of a job: start the ranks, or be one."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from stylezoo.errors import StoppedError, StylezooError
from stylezoo.files import read_json, write_json
from stylezoo.parallel import own_cores

if TYPE_CHECKING:
    from stylezoo.training.ranks import Ranks

# Set for the ranks: the processes that they must not outlive, and where to leave an error.
WATCH_VARIABLE, ERROR_VARIABLE = "STYLEZOO_WATCH", "STYLEZOO_ERROR_FILE"


@dataclass(frozen=True)
class Placement:
    """Where a job runs. None of this is part of the recipe, and none changes the weights."""

    processes: int | None = None  # over all machines; by default, one for each GPU
    gpus: int = 0  # that each machine was promised
    machines: int = 1
    machine_rank: int = 0
    address: str = "127.0.0.1"
    port: int | None = None
    stop_file: Path | None = None

    @property
    def leads(self) -> bool:
        """Whether this is the one process that speaks for the whole job."""
        first = os.environ.get("RANK", "0") == "0" and self.machine_rank == 0
        return first and ERROR_VARIABLE not in os.environ


def is_rank() -> bool:
    """Whether `accelerate launch` started this process."""
    return "LOCAL_RANK" in os.environ


def count_processes(placement: Placement, most: int | None = None) -> int:
    """As many as were asked for, or else one for each GPU up to `most`."""
    if is_rank():
        return placement.processes or int(os.environ["WORLD_SIZE"])
    import torch

    from stylezoo.training.devices import promised_gpus, require_gpus

    gpus, machines = torch.cuda.device_count(), placement.machines
    processes = (
        placement.processes or max(1, min(gpus, (most or gpus * machines) // machines)) * machines
    )
    each, odd = divmod(processes, machines)
    if odd:
        raise StylezooError(f"{processes} processes don't divide among {machines} machines")
    require_gpus(max(placement.gpus, min(1, promised_gpus()), each if gpus else 0))
    return processes


def run_on_ranks(
    work: Callable[[Ranks], None],
    command: list[str],
    root: Path,
    placement: Placement,
    processes: int,
) -> None:
    """`command` is the stylezoo command that leads each rank back here."""
    if sys.platform == "win32":
        raise StylezooError("training needs Linux or macOS; on Windows, run it in WSL")
    if is_rank() or processes == 1:
        _be_rank(work, placement, processes)
    else:
        _launch(command, root, placement, processes)


def _watched() -> list[int]:
    inherited = [int(pid) for pid in os.environ.get(WATCH_VARIABLE, "").split()]
    started_by_tool = "DVC_STAGE" in os.environ or is_rank()
    return [*inherited, os.getppid()] if started_by_tool else inherited


def _be_rank(work: Callable[[Ranks], None], placement: Placement, processes: int) -> None:
    watched, ranks = _watched(), None
    from stylezoo.training.ranks import Ranks, exit_with

    if watched:
        exit_with(watched)
    try:
        ranks = Ranks(processes, placement.stop_file)
        work(ranks)
    except StylezooError as error:
        if ERROR_VARIABLE not in os.environ:
            raise
        try:  # the launching process prints it, once
            write_json(Path(os.environ[ERROR_VARIABLE]), [str(error), error.exit_status])
        except StylezooError:
            raise error from None
        sys.exit(0 if ranks and ranks.left else 1)  # on a failure, the launcher ends the others


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _launch(arguments: list[str], root: Path, placement: Placement, processes: int) -> None:
    command = [
        *(sys.executable, "-m", "accelerate.commands.launch"),
        f"--config_file={root / 'cluster' / 'accelerate.yaml'}",
        f"--num_processes={processes}",
        f"--num_machines={placement.machines}",
        f"--machine_rank={placement.machine_rank}",
        f"--main_process_ip={placement.address}",
        f"--main_process_port={placement.port or _free_port()}",
        *("-m", "stylezoo", *arguments, f"--processes={processes}"),
        *([f"--stop-file={placement.stop_file}"] if placement.stop_file else []),
    ]
    defaults = {"OMP_NUM_THREADS": str(max(1, own_cores() * placement.machines // processes))}
    if placement.machines == 1 and sys.platform == "linux":
        defaults["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as scratch:
        error_file = Path(scratch, "error.json")
        own = {
            WATCH_VARIABLE: " ".join(map(str, [*_watched(), os.getpid()])),
            ERROR_VARIABLE: str(error_file),
        }
        with subprocess.Popen(command, env=defaults | dict(os.environ) | own) as launcher:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: launcher.terminate())
        if error_file.exists():
            message, status = read_json(error_file)
            raise (StoppedError if status == StoppedError.exit_status else StylezooError)(message)
    if launcher.returncode:
        raise StylezooError("a rank died (see above); training resumes from its last checkpoint")
