"""What the first and the last job of a submission do, inside its snapshot."""

import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from stylezoo.config.plan import read_plan
from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError
from stylezoo.pipeline import dvc
from stylezoo.pipeline.planning import make_plan
from stylezoo.pipeline.prepare import prepare
from stylezoo.pipeline.publish import evaluate, publish
from stylezoo.pipeline.slurm.snapshot import (
    Submission,
    fingerprint,
    read_submission,
    settings_sha256,
)
from stylezoo.pipeline.train import collect
from stylezoo.progress import say
from stylezoo.training.run import Run


def _each(names: list[str], work: Callable[[str], None]) -> list[str]:
    """Do `work` for every model, whatever happens to the others; return those that failed."""
    failed = []
    for name in names:
        try:
            work(name)
        except StylezooError as error:
            say(f"stylezoo: {name}: {error}")
            failed.append(name)
    return failed


def prepare_submission(snapshot: Workspace) -> None:
    submission = read_submission(snapshot.root)
    for data in snapshot.params.data:
        if not snapshot.shards(data).exists():
            prepare(snapshot, data)
    for source, submitted in submission.sources.items():
        if fingerprint(Path(source)) != submitted:
            raise StylezooError(f"{source} has changed since it was submitted; submit again")
    _each(submission.models, lambda name: make_plan(snapshot, name))


def publish_submission(snapshot: Workspace) -> None:
    submission = read_submission(snapshot.root)

    def finish(name: str) -> None:
        if name in submission.training or not snapshot.model(name).exists():
            collect(snapshot, name, Run.of(snapshot.runs, name, read_plan(snapshot.plan(name))))
        evaluate(snapshot, name)
        publish(snapshot, name)

    failed = _each(submission.models, finish)
    _catch_up(submission, [name for name in submission.models if name not in failed])
    shutil.rmtree(snapshot.root / "build" / "data")  # the one large part of a snapshot
    if failed:
        raise StylezooError(f"not published: {', '.join(failed)}; `stylezoo jobs` names their logs")


def _catch_up(submission: Submission, published: list[str]) -> None:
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
        dvc.plan_models(workspace, unedited)
        behind |= set(dvc.publish_trained(workspace, unedited))
    if behind:
        say(f"published as submitted, but edited since: {', '.join(sorted(behind))}")
