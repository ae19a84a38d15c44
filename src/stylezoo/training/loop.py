"""The one training loop, for every kind of model and any number of ranks."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

import torch
from filelock import FileLock, Timeout

from stylezoo.config.plan import PARENT, STYLE, Plan
from stylezoo.config.recipe import Recipe
from stylezoo.config.workspace import Workspace
from stylezoo.data.stream import Photos
from stylezoo.errors import StoppedError, StylezooError
from stylezoo.hardware import reuse_freed_memory, synchronize
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.models.layers import Network
from stylezoo.progress import progress, say
from stylezoo.tracking.background import in_background
from stylezoo.tracking.record import Run
from stylezoo.tracking.replay import replay
from stylezoo.training.checkpoint import load_checkpoint, save_checkpoint
from stylezoo.training.monitor import Monitor
from stylezoo.training.ranks import Ranks
from stylezoo.training.step import Trainer

GPU_STEPS_PER_SYNC = 25  # the host waits for a GPU only this often
REFINING_COST = 0.6  # what the default terms add to a step of the draft, for the time left


def train(workspace: Workspace, name: str, plan: Plan, ranks: Ranks) -> None:
    """Take the plan's run from its checkpoint, if it has one, to its result."""
    reuse_freed_memory()
    torch.backends.cudnn.benchmark = True
    recipe, run = plan.recipe, Run.of(workspace.runs, name, plan)
    with ExitStack() as stack:
        if ranks.main:
            stack.enter_context(_owning(run, name))
        trainer = _set_up(workspace, name, plan, ranks)
        start, seconds = 0, 0.0
        if run.checkpoint.exists():
            start, seconds = load_checkpoint(run.checkpoint, trainer.state())
        steps = trainer.steps(start)  # its workers are forked before the tracking thread starts
        monitor = None
        if ranks.main:
            say(f"{name}: {'resuming' if start else 'starting'} at step {start} of {recipe.steps}")
            held_out = Photos(workspace.shards(recipe.data), "held_out").squares(256, limit=8)
            monitor = Monitor(run, name, plan, trainer, held_out.to(ranks.device), ranks.count)
            stack.enter_context(in_background(workspace, lambda store: replay(store, run)))
            stack.enter_context(_recording_failure(run))
        stack.enter_context(ranks.deferring_signals())
        report = stack.enter_context(_progress(name, recipe, quiet=not ranks.main))

        sync_every = GPU_STEPS_PER_SYNC if ranks.device.type == "cuda" else 1
        log_every = sync_every * max(1, min(20, recipe.steps // (20 * sync_every)))
        score_every = log_every * math.ceil(max(100, recipe.steps / 10) / log_every)
        began = saved_at = logged_at = time.monotonic()
        logged = start
        for step in steps:
            last = step == recipe.steps
            if step % sync_every and not last:
                continue
            _refuse_non_finite(trainer, ranks, name, step)
            if monitor and (step % log_every == 0 or last):
                values = trainer.take_means()
                speed = (step - logged) * recipe.batch / (time.monotonic() - logged_at)
                monitor.losses(step, values | {"images_per_second": speed})
                report(step, f"loss {values['total']:.3f}, {speed:.1f} images/s")
                if step % score_every == 0 or last:
                    monitor.score(step)
                synchronize(ranks.device)
                logged, logged_at = step, time.monotonic()
            stop = not last and ranks.must_stop()
            due = time.monotonic() - saved_at >= workspace.params.launch.checkpoint_seconds
            if ranks.main and not last and (stop or due):
                saved_at = time.monotonic()
                save_checkpoint(run.checkpoint, trainer.state(), step, seconds + saved_at - began)
            if stop:
                _leave(trainer, ranks)
                raise StoppedError(f"{name} stopped and saved at step {step}; run again to resume")
        if monitor:
            monitor.finish(seconds + time.monotonic() - began)
        _leave(trainer, ranks)


def train_in_memory(trainer: Trainer) -> Network:
    """The steps that `train` takes, with no record or checkpoint: for experiments."""
    reuse_freed_memory()
    with _progress("training", trainer.recipe) as report:
        for step in trainer.steps():
            report(step)
    synchronize(trainer.device)
    return trainer.network.eval()


def _progress(
    title: str, recipe: Recipe, quiet: bool = False
) -> AbstractContextManager[Callable[..., None]]:
    def work(done: int) -> float:
        return done + REFINING_COST * max(0, done - recipe.draft_steps)

    return progress(title, recipe.steps, quiet, work)


def _set_up(workspace: Workspace, name: str, plan: Plan, ranks: Ranks) -> Trainer:
    recipe, folder = plan.recipe, workspace.plan(name)
    return Trainer(
        recipe,
        to_tensor(load_image(folder / STYLE)).to(ranks.device),
        Photos(workspace.shards(recipe.data), "train"),
        (folder / PARENT).read_bytes() if recipe.parent else None,
        ranks.team,
    )


def _leave(trainer: Trainer, ranks: Ranks) -> None:
    trainer.release()
    ranks.leave()


def _refuse_non_finite(trainer: Trainer, ranks: Ranks, name: str, step: int) -> None:
    """Runs before anything is saved, so a bad update never reaches the disk."""
    weights = torch.nn.utils.get_total_norm(trainer.optimizer.parameters)
    if not (trainer.sums.sum() + weights).isfinite():  # the same on every rank
        _leave(trainer, ranks)
        raise StylezooError(
            f"{name}: the loss became NaN or infinite by step {step}, so training stopped and "
            f"nothing was published; lower models.{name}.learning_rate or its loss weights"
        )


@contextmanager
def _owning(run: Run, name: str) -> Iterator[None]:
    run.folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(run.folder / ".lock", timeout=5):
            run.tidy()
            yield
    except Timeout as error:
        raise StylezooError(f"{name} is already being trained by another process") from error


@contextmanager
def _recording_failure(run: Run) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(StylezooError):  # the disk may be what failed
            run.log("status", status="KILLED" if isinstance(error, StoppedError) else "FAILED")
        raise
