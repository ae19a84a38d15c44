"""Many styles at once on one machine: one to a GPU, which is how networks this small scale."""

import os
import signal
import subprocess
import sys
import time
from collections import deque

from stylezoo.config.workspace import Workspace
from stylezoo.errors import StoppedError, StylezooError
from stylezoo.parallel import JOBS_VARIABLE, cores
from stylezoo.pipeline import dvc
from stylezoo.pipeline.launch import WATCH_VARIABLE

Slot = dict[str, str]  # the environment of one model that trains


def slots(gpus: int, jobs: int | None, models: int) -> list[Slot]:
    """With fewer models than GPUs, each model gets several."""
    count = max(1, min(jobs or gpus, models))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = (visible.split(",") if visible else [str(index) for index in range(gpus)])[:gpus]
    shared = {
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(max(1, cores() // count))),
        JOBS_VARIABLE: str(count),
        WATCH_VARIABLE: str(os.getpid()),
    }
    return [
        shared | ({"CUDA_VISIBLE_DEVICES": ",".join(devices[job % gpus :: count])} if gpus else {})
        for job in range(count)
    ]


def _train_all(workspace: Workspace, names: list[str], free: list[Slot]) -> None:
    """On Ctrl-C or SIGTERM, those that are training save, and no more start."""
    waiting, running = deque(names), dict[subprocess.Popen[bytes], Slot]()
    try:
        while waiting or running:
            while waiting and free:
                name, slot = waiting.popleft(), free.pop()
                gpus = len(slot.get("CUDA_VISIBLE_DEVICES", "").split(","))
                processes = min(gpus, workspace.recipes[name].batch)
                command = ["-m", "stylezoo", "stage", "train", name, f"--processes={processes}"]
                environment = os.environ | slot
                running[subprocess.Popen([sys.executable, *command], env=environment)] = slot
            time.sleep(0.2)
            free += [running.pop(each) for each in list(running) if each.poll() is not None]
    except (KeyboardInterrupt, SystemExit) as error:
        for process in running:
            process.send_signal(signal.SIGTERM)
        for process in running:
            process.wait()
        raise StoppedError("training was stopped; run again to resume") from error


def sweep(workspace: Workspace, names: list[str], jobs: int | None) -> None:
    import torch

    workspace.check_files()
    dvc.plan_models(workspace, names)
    stale = dvc.stale_stages(workspace)
    waiting = [
        name for name in dvc.untrained(workspace, names, stale) if f"style@{name}" not in stale
    ]
    _train_all(workspace, waiting, slots(torch.cuda.device_count(), jobs, len(waiting)))
    if failed := dvc.publish_trained(workspace, names):
        raise StylezooError(f"not published (the cause is above): {', '.join(failed)}")
