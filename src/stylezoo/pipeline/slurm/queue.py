"""Slurm's commands, and how each submitted model stands. Nothing here needs accounting."""

import getpass
import subprocess
from collections.abc import Iterator
from pathlib import Path

from stylezoo.config.plan import PLAN, read_plan
from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.files import read_json
from stylezoo.pipeline.slurm.snapshot import SUBMISSION, Submission, read_submission
from stylezoo.tracking.record import Run

CANCELLED = "cancelled"


def slurm(*command: str, cwd: Path | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise StylezooError(
            f"{command[0]} is not on PATH; run this on a Slurm login node"
        ) from error
    if done.returncode:
        raise StylezooError(f"{command[0]} failed: {' '.join(done.stderr.split()) or 'see above'}")
    return done.stdout


def submissions(root: Path, scratch: Path) -> dict[Path, Submission]:
    """Those from the workspace at `root`, oldest first."""
    found = {
        path.parent: read_submission(path.parent)
        for path in sorted(scratch.glob(f"*/{SUBMISSION}"))
    }
    return {folder: each for folder, each in found.items() if each.workspace == str(root)}


def queued() -> dict[str, str]:
    """The state of each of the user's jobs and array tasks, by `123` or `123_4`."""
    lines = slurm(
        "squeue", "--noheader", "--all", "--array", f"--user={getpass.getuser()}", "--format=%i %T"
    )
    return {job: state.lower() for job, state in map(str.split, lines.splitlines())}


def live_jobs(submission: Submission, queue: dict[str, str]) -> list[str]:
    return [
        job for job in submission.jobs.values() if any(each.split("_")[0] == job for each in queue)
    ]


def standings(
    folder: Path, submission: Submission, queue: dict[str, str]
) -> Iterator[tuple[str, str, str]]:
    """Each model's name, state and details."""
    snapshot = Workspace(folder)
    for name in submission.models:
        task = submission.training.index(name) if name in submission.training else None
        state = queue.get(f"{submission.jobs.get('train')}_{task}")
        planned = (snapshot.plan(name) / PLAN).exists()
        run = Run.of(snapshot.runs, name, read_plan(snapshot.plan(name))) if planned else None
        trained = task is None or (run and run.finished)
        if snapshot.receipt(name).exists():
            yield name, "published", read_json(snapshot.receipt(name))["published"]
        elif state:
            steps = [event.get("step", 0) for event in run.events()] if run else []
            yield name, state, f"step {max(steps, default=0)} of {snapshot.recipes[name].steps}"
        elif trained and submission.jobs.get("publish") in queue:
            yield name, "trained", "waiting to be published"
        elif (folder / CANCELLED).exists():
            yield name, CANCELLED, "submit it again to resume"
        else:
            log = "prepare" if not planned else "publish" if trained else f"train-{task}"
            yield name, "failed", f"see {folder / 'logs' / log}.log"


def cancel(folder: Path, jobs: list[str]) -> None:
    (folder / CANCELLED).touch()
    slurm("scancel", *reversed(jobs))  # the last first, or ending the array would start it
