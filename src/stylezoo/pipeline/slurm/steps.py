"""What the first and the last job of a submission do, inside its snapshot."""

import filecmp
import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from stylezoo.config.plan import read_plan
from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError, reason
from stylezoo.pipeline import dvc
from stylezoo.pipeline.evaluate import evaluate
from stylezoo.pipeline.planning import make_plan
from stylezoo.pipeline.prepare import prepare
from stylezoo.pipeline.publish import publish
from stylezoo.pipeline.slurm.snapshot import (
    Submission,
    fingerprint,
    read_submission,
    settings_sha256,
)
from stylezoo.pipeline.train import collect
from stylezoo.progress import say
from stylezoo.tracking.record import Run


def _each(names: list[str], work: Callable[[str], None]) -> list[str]:
    """Do `work` for every model, whatever happens to the others; return those that failed."""
    failed = []
    for name in names:
        try:
            work(name)
        except Exception as error:  # running out of memory, too
            say(f"stylezoo: {name}: {reason(error)}")
            failed.append(name)
    return failed


def prepare_submission(snapshot: Workspace) -> None:
    submission = read_submission(snapshot.root)
    for data in snapshot.params.data:
        if not snapshot.shards(data).exists():
            prepare(snapshot, data)
    read = {path for data in snapshot.params.data.values() for path in (data.train, data.held_out)}
    for source in sorted(read & submission.sources.keys()):
        if fingerprint(snapshot, Path(source)) != submission.sources[source]:
            raise StylezooError(f"{source} has changed since it was submitted; submit again")
    _each(submission.models, lambda name: make_plan(snapshot, name))


def publish_submission(snapshot: Workspace) -> None:
    submission = read_submission(snapshot.root)

    def finish(name: str) -> None:
        run = Run.of(snapshot.runs, name, read_plan(snapshot.plan(name)))
        if run.finished or name in submission.training:
            collect(snapshot, name, run)
        evaluate(snapshot, name)
        publish(snapshot, name)

    failed = _each(submission.models, finish)
    try:
        # DVC's own locks don't hold between hosts.
        with FileLock(snapshot.root.parent / ".catch-up.lock"):
            _catch_up(snapshot, submission, [n for n in submission.models if n not in failed])
    except StylezooError as error:
        say(f"dvc.lock is behind ({error}); `dvc repro` will take up the finished runs")
    shutil.rmtree(snapshot.root / "build" / "data")  # the one large part of a snapshot
    if failed:
        raise StylezooError(f"not published: {', '.join(failed)}; `stylezoo jobs` names their logs")


def _catch_up(snapshot: Workspace, submission: Submission, published: list[str]) -> None:
    """Let the workspace's own DVC and code take up the finished runs, which they check by hash."""
    if not find_spec("dvc"):
        say("this node has no DVC; `dvc repro` in the workspace will take up the finished runs")
        return
    os.environ["PYTHONPATH"] = os.pathsep.join(
        os.environ.get("PYTHONPATH", "").split(os.pathsep)[1:]
    )
    workspace = Workspace(Path(submission.workspace))
    unedited = [
        name
        for name in published
        if name in workspace.recipes
        and settings_sha256(workspace, name) == submission.settings[name]
    ]
    behind = set(published) - set(unedited)
    if unedited:
        _hand_over_shards(snapshot, submission, workspace, unedited)
        dvc.plan_models(workspace, unedited)
        behind |= set(dvc.publish_trained(workspace, unedited))
    if behind:
        say(f"published as submitted, but edited since: {', '.join(sorted(behind))}")


def _hand_over_shards(
    snapshot: Workspace, submission: Submission, workspace: Workspace, unedited: list[str]
) -> None:
    """Give DVC the shards that the first job made, where it would make the same ones again."""
    dvc.plan_models(workspace, [])  # `check` alone, on which the shards depend
    stale = dvc.stale_stages(workspace)
    code = dvc.code_deps(workspace, "prepare")
    if filecmp.cmpfiles(snapshot.root, workspace.root, code, shallow=False)[0] != code:
        return
    for data in {workspace.recipes[name].data for name in unedited}:
        dataset = workspace.params.data[data]
        sources = map(workspace.path, (dataset.train, dataset.held_out))
        same = all(
            submission.sources.get(str(path)) == fingerprint(workspace, path) for path in sources
        )
        if same and f"prepare@{data}" in stale:
            shutil.rmtree(workspace.shards(data), ignore_errors=True)
            shutil.move(snapshot.shards(data), workspace.shards(data))
            dvc.commit(workspace, f"prepare@{data}")
