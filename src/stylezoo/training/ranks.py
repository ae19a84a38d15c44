"""The processes of one job: joining them, stopping them together, and leaving no orphan."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import psutil
import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.utils import gather_object
from torch import Tensor

from stylezoo.errors import StylezooError
from stylezoo.progress import say
from stylezoo.training.devices import prove_gpu
from stylezoo.training.sharing import Team

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
ORPHAN_SECONDS = 2  # to save, and short enough that a new `dvc repro` finds the run free


class Ranks:
    def __init__(self, expected: int, stop_file: Path | None) -> None:
        if cuda := torch.cuda.device_count() > 0:
            prove_gpu(int(os.environ.get("LOCAL_RANK", 0)))
        group = InitProcessGroupKwargs("nccl" if cuda else "gloo", timeout=timedelta(minutes=10))
        launched = int(os.environ.get("WORLD_SIZE", 1)) > 1  # alone, naming a backend fails
        self.accelerator = Accelerator(cpu=not cuda, kwargs_handlers=[group] if launched else [])
        self.count, self.index = self.accelerator.num_processes, self.accelerator.process_index
        self.main, self.device = self.index == 0, self.accelerator.device
        if self.count != expected:
            raise StylezooError(
                f"this job asked for {expected} ranks and got {self.count}; "
                "`accelerate launch` connects ranks only with --multi_gpu, on CPUs too"
            )
        self._stop_file, self._signalled, self.left = stop_file, False, False

    @contextmanager
    def deferring_signals(self) -> Iterator[None]:
        """Meanwhile, Ctrl-C and SIGTERM only make `must_stop` true."""

        def note(*_: object) -> None:
            self._signalled = True

        before = {number: signal.signal(number, note) for number in STOP_SIGNALS}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def sum(self, x: Tensor) -> Tensor:
        total: Tensor = self.accelerator.reduce(x, "sum")
        return total

    @property
    def team(self) -> Team:
        return Team(self.index, self.count, self.sum)

    def gather[T](self, value: T) -> list[T]:
        """Every rank's value, in their order."""
        values: list[T] = gather_object([value])
        return values

    def must_stop(self) -> bool:
        """Whether any rank was told to stop. All ranks get the same answer at the same step."""
        if self._signalled or (self.main and self._stop_file and self._stop_file.exists()):
            self.accelerator.set_trigger()
        return bool(self.accelerator.check_trigger())

    def leave(self) -> None:
        self.accelerator.wait_for_everyone()
        self.accelerator.end_training()
        self.left = True


def shield_worker(_worker: int) -> None:
    """Loader workers must outlive a signal to their group, or their rank dies before it saves.

    They can't just ignore SIGTERM: that is how Python ends them after an error.
    """
    os.setpgid(0, 0)


def exit_with(pids: list[int]) -> None:
    """End this process when any of these ends: DVC and launchers orphan what they started."""

    def watch() -> None:
        try:
            processes = [psutil.Process(pid) for pid in pids]
            while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes):
                time.sleep(0.5)
        except psutil.NoSuchProcess:
            pass
        try:
            say("stylezoo: the process that started this training is gone; run again to resume")
        finally:
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(ORPHAN_SECONDS)
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
