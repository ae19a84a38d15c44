"""`stylezoo submit`: prepare → an array over the stale models → evaluate and publish."""

import secrets
import shutil
import textwrap
import time
from pathlib import Path

from filelock import FileLock

from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import write_text
from stylezoo.losses.pretrained import DEFAULT_TRUNKS
from stylezoo.pipeline import dvc
from stylezoo.pipeline.costs import Costs, costs_of
from stylezoo.pipeline.prefetch import fetch_pointers, fetch_trunks, needed_trunks
from stylezoo.pipeline.slurm.queue import cancel, live_jobs, queued, slurm, submissions
from stylezoo.pipeline.slurm.scripts import Cluster, Training, render
from stylezoo.pipeline.slurm.snapshot import Submission, settings_sha256, take_snapshot
from stylezoo.progress import say


def _refuse_duplicates(workspace: Workspace, scratch: Path, names: list[str]) -> None:
    queue = queued()
    for submission in submissions(workspace.root, scratch).values():
        if live_jobs(submission, queue) and (both := [n for n in names if n in submission.models]):
            raise StylezooError(
                f"{', '.join(both)}: already submitted; wait, or run `stylezoo jobs --cancel`"
            )


def _refuse_idle_gpus(workspace: Workspace, asks: Training, names: list[str]) -> None:
    for name in names:
        if (gpus := asks.nodes * asks.gpus) > (batch := workspace.recipes[name].batch):
            raise StylezooError(
                f"{name}'s batch of {batch} would leave {gpus - batch} of its job's {gpus} GPUs "
                "idle; set train.gpus and train.nodes to 1, and Slurm will put several models on "
                "a node"
            )


def _sbatch(job: str, earlier: dict[str, str]) -> list[str]:
    """The command that queues a job after the last of the `earlier` ones, which map to ids."""
    after = []
    if earlier:
        name, number = [*earlier.items()][-1]
        condition = "afterany" if name == "train" else "afterok"  # a failed style holds back none
        after = [f"--dependency={condition}:{number}", "--kill-on-invalid-dep=yes"]
    return ["sbatch", "--parsable", *after, f"{job}.sbatch"]


def _print_plan(costs: Costs, scripts: dict[str, str]) -> None:
    print(textwrap.indent(str(costs), "# "))
    ids: dict[str, str] = {}
    for job, script in scripts.items():
        print(f"\n# ---- {job}.sbatch ----\n# {' '.join(_sbatch(job, ids))}\n{script}")
        ids[job] = f"${job.upper()}_ID"


def _fetch_trunks(workspace: Workspace, cluster: Cluster, trunks: list[str]) -> None:
    fetch_trunks(trunks, workspace.root / cluster.trunks if cluster.trunks else None)


def submit_doctor(workspace: Workspace, cluster: Cluster) -> None:
    """Run `stylezoo doctor` where a model would train, and print its report."""
    _fetch_trunks(workspace, cluster, [*DEFAULT_TRUNKS])
    folder = workspace.root / cluster.scratch / "doctor"
    script = render(workspace.root, cluster, workspace.root, ["doctor"])["doctor"]
    write_text(folder / "doctor.sbatch", script)
    write_text(log := folder / "doctor.log", "")
    say(f"waiting for the job; its report will also be in {log}")
    try:
        slurm("sbatch", "--wait", f"--output={log.name}", "doctor.sbatch", cwd=folder)
    finally:
        print(log.read_text(errors="replace"), end="")


def submit(workspace: Workspace, cluster: Cluster, names: list[str], dry_run: bool) -> None:
    workspace.check_files()
    scratch = workspace.root / cluster.scratch
    if dry_run:
        _submit(workspace, cluster, names, scratch, dry_run)
        return
    scratch.mkdir(parents=True, exist_ok=True)
    with FileLock(scratch / ".lock"):
        _refuse_duplicates(workspace, scratch, names)
        _submit(workspace, cluster, names, scratch, dry_run)


def _submit(
    workspace: Workspace, cluster: Cluster, names: list[str], scratch: Path, dry_run: bool
) -> None:
    if not dry_run:
        dvc.plan_models(workspace, [])  # `check` alone, which looks into linked folders
    stale = dvc.stale_stages(workspace)
    fresh_data = {data for data in workspace.params.data if f"prepare@{data}" not in stale}
    plannable = [name for name in names if workspace.recipes[name].data in fresh_data]
    if not dry_run and plannable:
        dvc.plan_models(workspace, plannable)  # quick, and it shows which edits need no training
        stale = dvc.stale_stages(workspace)
    training = dvc.untrained(workspace, names, stale)
    names = [name for name in names if name in training or dvc.unpublished(name, stale)]
    if not names:
        say("every model is up to date, so nothing was submitted")
        return
    folder = scratch / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    _refuse_idle_gpus(workspace, cluster.train, training)
    jobs = ["prepare", "train", "publish"] if training else ["prepare", "publish"]
    scripts = render(workspace.root, cluster, folder, jobs, training=training)
    costs = costs_of(workspace, training)
    if dry_run:
        _print_plan(costs, scripts)
    costs.refuse_small_disks()
    if dry_run:
        return
    _fetch_trunks(workspace, cluster, needed_trunks(workspace, names))
    fetch_pointers(workspace, names, skip_data=fresh_data)
    submission = Submission(
        workspace=str(workspace.root),
        models=names,
        training=training,
        settings={name: settings_sha256(workspace, name) for name in names},
        sources=take_snapshot(workspace, folder, names, fresh_data),
        jobs={},
    )
    submission.save(folder)
    try:
        for job, script in scripts.items():
            write_text(folder / f"{job}.sbatch", script)
            answer = slurm(*_sbatch(job, submission.jobs), cwd=folder)
            submission.jobs[job] = answer.strip().split(";")[0]
    except StylezooError:
        if submission.jobs:
            cancel(folder, list(submission.jobs.values()))
        shutil.rmtree(folder)
        raise
    submission.save(folder)
    say(
        f"submitted {', '.join(names)} as jobs {', '.join(submission.jobs.values())}; "
        "see `stylezoo jobs`"
    )
