"""Many styles at once on one machine: one to a GPU, which is how networks this small scale."""

import os
import queue
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.parallel import cores
from stylezoo.pipeline import dvc
from stylezoo.pipeline.train import WATCH_VARIABLE


def slots(gpus: int, jobs: int | None) -> list[dict[str, str]]:
    """The environment of each model that may train at one time."""
    jobs = jobs or max(1, gpus)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = (visible.split(",") if visible else [str(index) for index in range(gpus)])[:gpus]
    shared = {"OMP_NUM_THREADS": str(max(1, cores() // jobs)), WATCH_VARIABLE: str(os.getpid())}
    return [
        shared | ({"CUDA_VISIBLE_DEVICES": devices[job % gpus]} if gpus else {})
        for job in range(jobs)
    ]


def sweep(workspace: Workspace, names: list[str], jobs: int | None) -> None:
    import torch

    workspace.check_files()
    dvc.plan_models(workspace, names)
    stale = dvc.stale_stages(workspace)
    waiting = [
        name for name in dvc.untrained(workspace, names, stale) if f"style@{name}" not in stale
    ]
    free: queue.Queue[dict[str, str]] = queue.Queue()
    for slot in slots(torch.cuda.device_count(), jobs):
        free.put(slot)

    def train(name: str) -> None:
        slot = free.get()
        command = [sys.executable, "-m", "stylezoo", "stage", "train", name, "--processes=1"]
        subprocess.run(command, cwd=workspace.root, env=os.environ | slot, check=False)
        free.put(slot)

    with ThreadPoolExecutor(free.qsize()) as pool:
        list(pool.map(train, waiting))
    if failed := dvc.publish_trained(workspace, names):
        raise StylezooError(f"not published (the cause is above): {', '.join(failed)}")
