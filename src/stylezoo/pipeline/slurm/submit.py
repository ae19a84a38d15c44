"""`stylezoo submit`: prepare → an array over the stale models → evaluate and publish."""

import secrets
import shutil
import time
from pathlib import Path

from filelock import FileLock

from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import write_text
from stylezoo.pipeline import dvc
from stylezoo.pipeline.prefetch import fetch_pointers, fetch_trunks, needed_trunks
from stylezoo.pipeline.slurm.queue import cancel, live_jobs, queued, slurm, submissions
from stylezoo.pipeline.slurm.scripts import Cluster, render
from stylezoo.pipeline.slurm.snapshot import Submission, settings_sha256, take_snapshot
from stylezoo.progress import say
from stylezoo.training.run import current_commit


def _refuse_duplicates(workspace: Workspace, scratch: Path, names: list[str]) -> None:
    queue = queued()
    for submission in submissions(workspace.root, scratch).values():
        if live_jobs(submission, queue) and (both := [n for n in names if n in submission.models]):
            raise StylezooError(
                f"{', '.join(both)}: already submitted; wait, or run `stylezoo jobs --cancel`"
            )


def submit(workspace: Workspace, cluster: Cluster, names: list[str], dry_run: bool) -> None:
    workspace.check_files()
    scratch = workspace.path(cluster.scratch)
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
    trunks = workspace.path(cluster.trunks) if cluster.trunks else None
    commit = current_commit(workspace.root) or ""
    scripts = render(
        workspace.root, cluster, folder, training=training, trunks=trunks, commit=commit
    )
    if dry_run:
        print("\n".join(f"# ---- {job}.sbatch ----\n{script}" for job, script in scripts.items()))
        return
    fetch_trunks(needed_trunks(workspace, names), trunks)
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
        after: list[str] = []
        for job, script in scripts.items():
            write_text(folder / f"{job}.sbatch", script)
            answer = slurm("sbatch", "--parsable", *after, f"{job}.sbatch", cwd=folder)
            submission.jobs[job] = answer.strip().split(";")[0]
            # afterany: one failed style must not hold back the rest.
            condition = "afterany" if job == "train" else "afterok"
            after = [
                f"--dependency={condition}:{submission.jobs[job]}",
                "--kill-on-invalid-dep=yes",
            ]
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
