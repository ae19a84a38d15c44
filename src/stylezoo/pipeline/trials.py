"""Reading the models of a `dvc exp run` trial, without applying it."""

import copy
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.scm import resolve_rev

from stylezoo.config.workspace import Workspace
from stylezoo.errors import StylezooError, reason
from stylezoo.files import read_json
from stylezoo.pipeline.evaluate import MEASURED, METRICS, trained
from stylezoo.zoo.index import WEIGHTS
from stylezoo.zoo.store import SavedModel


def _weights(files: DVCFileSystem) -> dict[str, str]:
    """The hash of each model that a revision has trained."""
    paths = files.glob(f"/build/models/*/{WEIGHTS}")
    return {path.split("/")[-2]: files.info(path).get("md5") for path in paths}


def _saved_model(workspace: Workspace, files: DVCFileSystem, name: str) -> SavedModel:
    then = copy.copy(workspace)
    with tempfile.TemporaryDirectory() as scratch:
        then.root = Path(scratch)
        for folder in (then.plan(name), then.model(name), then.evaluation(name)):
            folder.mkdir(parents=True)
            for path in files.ls(f"/{folder.relative_to(scratch).as_posix()}", detail=False):
                (folder / Path(path).name).write_bytes(files.read_bytes(path))
        saved = trained(then, name)[1]
        metrics, measured = (read_json(then.evaluation(name) / x) for x in (METRICS, MEASURED))
    return replace(saved, config=saved.config | {"metrics": metrics, "measured_on": measured})


def trial_saved_models(workspace: Workspace, ref: str) -> list[SavedModel]:
    """`TRIAL:MODEL`, or each model that `TRIAL` changed. Nothing, if there is no such trial."""
    trial, _, model = ref.partition(":")
    revisions = []
    with suppress(DvcException), Repo(str(workspace.root)) as repo:
        revision = resolve_rev(repo.scm, trial)
        revisions = [revision, *repo.scm.resolve_commit(revision).parents[:1]]
    if not revisions:
        return []
    try:
        files, *baseline = (DVCFileSystem(str(workspace.root), rev=each) for each in revisions)
        weights, before = _weights(files), _weights(baseline[0]) if baseline else {}
        names = [name for name in weights if weights[name] != before.get(name)] or list(weights)
        if not weights or (model and model not in weights):
            raise StylezooError(f"the trial {trial} has no trained model {model}".rstrip())
        return [
            replace(_saved_model(workspace, files, name), name=f"{trial}:{name}")
            for name in ([model] if model else names)
        ]
    except (DvcException, OSError) as error:
        raise StylezooError(
            f"cannot read the trial {trial} ({reason(error)[:160]}); "
            "if it is a teammate's, run `dvc exp pull`"
        ) from error
