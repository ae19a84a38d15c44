"""`stylezoo doctor`: try all that training relies on, and report in lines fit for a bug report."""

import os
import platform
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from rich.filesize import decimal

from stylezoo import __version__
from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.config.workspace import Workspace
from stylezoo.data.sharding import make_shards
from stylezoo.data.stream import Photos
from stylezoo.data.styles import load_style
from stylezoo.errors import StylezooError, reason
from stylezoo.files import existing_part
from stylezoo.hardware import describe, reuse_freed_memory, synchronize
from stylezoo.images.tensors import to_tensor
from stylezoo.locations import HOME, STARTER
from stylezoo.losses.pretrained import DEFAULT_TRUNKS
from stylezoo.pipeline.launch import Placement, count_processes, run_on_ranks
from stylezoo.pipeline.prefetch import fetch_trunks, needed_trunks
from stylezoo.tracking.background import may_track
from stylezoo.tracking.store import Store, is_local, tracking_uri
from stylezoo.training.ranks import Ranks
from stylezoo.training.step import Trainer

LEAST_FREE_BYTES = 10**9
GPU_STEPS, CPU_STEPS = (10, 60), (1, 3)  # to warm up, and in all


def _private(text: str) -> str:
    """Without credentials in URLs, or the user's name in paths."""
    return re.sub(r"(?<=://)[^/\s]*@|\?\S+", "", text).replace(f"{Path.home()}/", "~/")


class Examination:
    """Every rank takes every check, and the first reports each rank's findings once."""

    def __init__(self, workspace: Workspace | None, ranks: Ranks) -> None:
        self.workspace, self.ranks, self.failed = workspace, ranks, list[str]()

    def check(self, title: str, attempt: Callable[[], str], together: bool = False) -> bool:
        """If the ranks work `together`, one that fails ends the job: the rest would wait for it."""
        try:
            finding = True, attempt()
        except Exception as error:  # finding what breaks is the point
            finding = False, reason(error)[:300]
            if together:
                why = f"{title} failed on rank {self.ranks.index}: {finding[1]}"
                raise StylezooError(_private(why)) from error
        findings = self.ranks.gather(finding)
        for passed, text in dict.fromkeys(findings) if self.ranks.main else ():
            who = [str(rank) for rank, each in enumerate(findings) if each == (passed, text)]
            where = f" (rank {', '.join(who)})" if len(who) < len(findings) else ""
            print(_private(f"{'ok  ' if passed else 'FAIL'} {title}{where}: {text}"), flush=True)
        if failed := not all(passed for passed, _ in findings):
            self.failed.append(title)
        return not failed

    def all_reduce(self) -> str:
        count, own = self.ranks.count, torch.tensor(self.ranks.index + 1.0)
        if (total := self.ranks.sum(own.to(self.ranks.device)).item()) != count * (count + 1) / 2:
            raise StylezooError(f"the ranks' numbers sum to {total}")
        return f"{count} rank{'s' * (count > 1)}"

    def folder(self, title: str, folder: Path) -> None:
        """The first rank holds a lock, which every rank must find taken."""
        folder = existing_part(folder)
        path = folder / self.ranks.gather(f".doctor-{secrets.token_hex(4)}.lock")[0]
        held = FileLock(path, timeout=0)

        def room() -> str:
            if self.ranks.main:
                held.acquire()
            free = shutil.disk_usage(folder).free
            if free < LEAST_FREE_BYTES:
                raise StylezooError(f"only {decimal(free)} is free")
            return f"{free // 10**9} GB free"

        def lock() -> str:
            try:
                with FileLock(path, timeout=0):
                    raise StylezooError("it is not shared, or not mounted with flock")
            except Timeout:
                return "they hold"

        if self.check(title, room):
            self.check(f"locks in {title}", lock)
        if held.is_locked:
            held.release()
            path.unlink(missing_ok=True)

    def trunks(self) -> str:
        workspace = self.workspace
        names = needed_trunks(workspace, workspace.models(None)) if workspace else []
        fetch_trunks(names := sorted({*names, *DEFAULT_TRUNKS}), None)
        return ", ".join(names)

    def tracking(self, workspace: Workspace) -> str:
        if not may_track(workspace):
            return "not used here"
        if is_local(uri := tracking_uri(workspace.home)):
            return "a local SQLite store"
        Store(workspace.home)
        return f"{uri} answers"

    def steps(self) -> str:
        """The default generator, at full size on GPUs and at the starter's on a CPU."""
        device = self.ranks.device
        (warm_up, steps), size = GPU_STEPS, {}
        if device.type != "cuda":
            (warm_up, steps), size = CPU_STEPS, {"batch": 4, "crop": 128}
        recipe = Recipe.model_validate(with_defaults({"steps": steps, "draft": 0} | size))
        painting = load_style(STARTER / "styles" / "cafe-terrace.jpg", recipe.loss.style_size)
        reuse_freed_memory()
        torch.backends.cudnn.benchmark = True
        with tempfile.TemporaryDirectory() as scratch:
            photos, shards = STARTER / "photos", Path(scratch, "shards")
            make_shards(photos, photos, shards, held_out_count=1, short_side=288, credit="")
            style, team = to_tensor(painting).to(device), self.ranks.team
            trainer = Trainer(recipe, style, Photos(shards, "train"), team=team)
            for step in trainer.steps():
                if step == warm_up:
                    synchronize(device)
                    began = time.monotonic()
            if not trainer.sums.sum().isfinite():
                raise StylezooError("the loss is not finite")
            seconds = self.ranks.gather(time.monotonic() - began)[0]
        how = f"{str(trainer.dtype).removeprefix('torch.')}{', as a CUDA graph' * trainer.graphed}"
        trainer.release()
        speed = (steps - warm_up) * recipe.batch / seconds
        return f"{speed:.1f} images/s at {recipe.crop} px and batch {recipe.batch}, in {how}"


def _examine(workspace: Workspace | None, ranks: Ranks) -> None:
    examination = Examination(workspace, ranks)
    examination.check("device", partial(describe, ranks.device))
    examination.check("all-reduce", examination.all_reduce, together=True)
    if workspace:
        examination.folder("the workspace", workspace.root)
        for name in ("runs", "zoo", "downloads"):
            if not (folder := getattr(workspace, name)).resolve().is_relative_to(workspace.root):
                examination.folder(f"`{name}`", folder)
        examination.check("tracking", partial(examination.tracking, workspace))
    if examination.check("trunks", examination.trunks):
        examination.check("training", examination.steps, together=True)
    ranks.leave()
    if examination.failed:
        raise StylezooError(f"these checks failed: {', '.join(examination.failed)}")


def doctor(workspace: Workspace | None, placement: Placement) -> None:
    if placement.leads:
        libraries = (f"{name} {version(name)}" for name in ("torch", "accelerate"))
        print(f"stylezoo {__version__}, {', '.join(libraries)}, CUDA {torch.version.cuda}")
        slurm = ", in a Slurm job" * ("SLURM_JOB_ID" in os.environ)
        print(f"Python {platform.python_version()} on {platform.platform()}{slurm}", flush=True)
    root, processes = workspace.root if workspace else HOME, count_processes(placement)
    run_on_ranks(partial(_examine, workspace), ["doctor"], root, placement, processes)
