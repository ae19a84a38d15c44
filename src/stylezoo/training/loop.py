"""The one training loop, for every kind of model and any number of ranks."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import torch
from filelock import FileLock, Timeout
from torch.utils.data import DataLoader

from stylezoo.config.plan import PARENT, STYLE, Plan
from stylezoo.config.recipe import Recipe
from stylezoo.config.workspace import Workspace
from stylezoo.data.stream import Photos, Stream
from stylezoo.errors import StoppedError, StylezooError
from stylezoo.hardware import pick_dtype, reuse_freed_memory, synchronize
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.losses.objective import Objective
from stylezoo.models.layers import Network
from stylezoo.parallel import cores
from stylezoo.progress import progress, say
from stylezoo.training.checkpoint import load_checkpoint, save_checkpoint
from stylezoo.training.monitor import Monitor
from stylezoo.training.ranks import Ranks, shield_worker
from stylezoo.training.run import Run
from stylezoo.training.step import Trainer, new_network, new_objective
from stylezoo.training.tracking import in_background

GPU_STEPS_PER_SYNC = 25  # the host waits for a GPU only this often


def batches(
    stream: Stream, steps: range, device: torch.device
) -> DataLoader[tuple[torch.Tensor, torch.Tensor]]:
    """Not prepared by Accelerate, which would split each rank's part a second time."""
    cuda = device.type == "cuda"
    workers = min(8, cores() // torch.cuda.device_count()) if cuda else 0
    return DataLoader(
        stream,
        None,
        sampler=steps,
        num_workers=workers,
        pin_memory=cuda,
        worker_init_fn=shield_worker,
    )


def train(workspace: Workspace, name: str, plan: Plan, ranks: Ranks) -> None:
    """Take the plan's run from its checkpoint, if it has one, to its result."""
    reuse_freed_memory()
    torch.backends.cudnn.benchmark = True
    recipe, run = plan.recipe, Run.of(workspace.runs, name, plan)
    with ExitStack() as stack:
        if ranks.main:
            stack.enter_context(_owning(run, name))
        trainer, stream = _set_up(workspace, name, plan, ranks)
        start, seconds = 0, 0.0
        if run.checkpoint.exists():
            start, seconds = load_checkpoint(run.checkpoint, trainer.state())
        # Its workers are forked before the tracking thread starts.
        loader = iter(batches(stream, range(start, recipe.steps), ranks.device))
        monitor = None
        if ranks.main:
            say(f"{name}: {'resuming' if start else 'starting'} at step {start} of {recipe.steps}")
            held_out = Photos(workspace.shards(recipe.data), "held_out").squares(256, limit=8)
            monitor = Monitor(run, name, plan, trainer, held_out.to(ranks.device), ranks.count)
            stack.enter_context(in_background(workspace, lambda store: store.replay(run)))
            stack.enter_context(_recording_failure(run))
        stack.enter_context(ranks.deferring_signals())
        report = stack.enter_context(progress(name, recipe.steps, quiet=not ranks.main))

        sync_every = GPU_STEPS_PER_SYNC if ranks.device.type == "cuda" else 1
        log_every = sync_every * max(1, min(20, recipe.steps // (20 * sync_every)))
        score_every = log_every * math.ceil(max(100, recipe.steps / 10) / log_every)
        began = saved_at = logged_at = time.monotonic()
        logged = start
        for step, (pixels, noise) in enumerate(loader, start + 1):
            trainer.step(step - 1, pixels, noise)
            last = step == recipe.steps
            if step % sync_every and not last:
                continue
            _refuse_non_finite(trainer, ranks, name, step)
            if monitor and (step % log_every == 0 or last):
                means = (trainer.sums / (step - logged)).tolist()
                values = dict(zip([*trainer.names, "gradient_norm"], means, strict=True))
                speed = (step - logged) * recipe.batch / (time.monotonic() - logged_at)
                monitor.losses(step, values | {"images_per_second": speed})
                report(step, f"loss {values['total']:.3f}, {speed:.1f} images/s")
                if step % score_every == 0 or last:
                    monitor.score(step)
                trainer.sums.zero_()
                synchronize(ranks.device)
                logged, logged_at = step, time.monotonic()
            stop = not last and ranks.must_stop()
            due = time.monotonic() - saved_at >= workspace.params.launch.checkpoint_seconds
            if ranks.main and not last and (stop or due):
                saved_at = time.monotonic()
                save_checkpoint(run.checkpoint, trainer.state(), step, seconds + saved_at - began)
            if stop:
                ranks.leave()
                raise StoppedError(f"{name} stopped and saved at step {step}; run again to resume")
        if monitor:
            monitor.finish(seconds + time.monotonic() - began)
        ranks.leave()


def train_in_memory(
    recipe: Recipe,
    style: torch.Tensor,
    photos: Photos,
    parent: bytes | None = None,
    objective: Objective | None = None,
) -> Network:
    """The steps that `train` takes, with no ranks, record or checkpoint: for experiments."""
    reuse_freed_memory()
    network, dtype = new_network(recipe, style, parent), pick_dtype(style.device, recipe.precision)
    stream = _stream(photos, recipe, network)
    objective = objective or new_objective(recipe, style, stream, dtype)
    trainer = Trainer(network, objective, recipe, stream, dtype)
    with progress("training", recipe.steps) as report:
        for index, batch in enumerate(batches(stream, range(recipe.steps), style.device)):
            trainer.step(index, *batch)
            report(index + 1)
    synchronize(style.device)
    return network.eval()


def _stream(
    photos: Photos, recipe: Recipe, network: Network, rank: int = 0, ranks: int = 1
) -> Stream:
    return Stream(
        photos,
        batch=recipe.batch,
        crop=recipe.crop,
        seed=recipe.seed,
        noisy=network.uses_noise,
        rank=rank,
        ranks=ranks,
    )


def _set_up(workspace: Workspace, name: str, plan: Plan, ranks: Ranks) -> tuple[Trainer, Stream]:
    recipe, folder = plan.recipe, workspace.plan(name)
    dtype = pick_dtype(ranks.device, recipe.precision)
    style = to_tensor(load_image(folder / STYLE)).to(ranks.device)
    network = new_network(recipe, style, (folder / PARENT).read_bytes() if recipe.parent else None)
    photos = Photos(workspace.shards(recipe.data), "train")
    stream = _stream(photos, recipe, network, ranks.index, ranks.count)
    objective = new_objective(recipe, style, stream, dtype)
    sum_over_ranks = ranks.sum if ranks.count > 1 else None
    return Trainer(network, objective, recipe, stream, dtype, sum_over_ranks), stream


def _refuse_non_finite(trainer: Trainer, ranks: Ranks, name: str, step: int) -> None:
    """Runs before anything is saved, so a bad update never reaches the disk."""
    weights = torch.nn.utils.get_total_norm(trainer.parameters)
    if not (trainer.sums.sum() + weights).isfinite():  # the same on every rank
        ranks.leave()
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
