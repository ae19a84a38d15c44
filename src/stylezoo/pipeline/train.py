"""The stage `train@<model>`: train on the job's ranks, and hand the result to DVC."""

import shutil
from dataclasses import replace
from typing import TYPE_CHECKING

from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import atomic
from stylezoo.pipeline.launch import Placement, count_processes, run_on_ranks
from stylezoo.pipeline.planning import checked_plan
from stylezoo.progress import say
from stylezoo.tracking.record import Run

if TYPE_CHECKING:
    from stylezoo.training.ranks import Ranks


def train_stage(workspace: Workspace, name: str, placement: Placement) -> None:
    plan = checked_plan(workspace, name)
    run, batch = Run.of(workspace.runs, name, plan), plan.recipe.batch

    def work(ranks: Ranks) -> None:
        from stylezoo.training.loop import train

        train(workspace, name, plan, ranks)

    if run.finished:
        say(f"{name}: this plan was trained already, in {run.folder}")
    else:
        if not placement.processes and (asked := workspace.params.launch.processes) != "auto":
            placement = replace(placement, processes=asked)
        processes = count_processes(placement, most=batch)
        if placement.leads and not placement.processes and processes < count_processes(placement):
            say(
                f"{name}: a batch of {batch} can use only {processes} GPUs; "
                "`stylezoo train` gives the others other models"
            )
        run_on_ranks(work, ["stage", "train", name], workspace.root, placement, processes)
    if placement.leads:
        collect(workspace, name, run)


def collect(workspace: Workspace, name: str, run: Run) -> None:
    """Copy a run's result to where the later stages read it."""
    if not run.finished:
        raise StylezooError(f"the training in {run.folder} did not finish")
    with atomic(workspace.model(name)) as draft:
        shutil.copytree(run.result, draft)
        shutil.rmtree(workspace.model(name), ignore_errors=True)
