"""From a sweep to a published winner, with real git, DVC and MLflow."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, add_version, git, make_workspace, photo, run, stages_run, tree

from stylezoo.config.editing import editing
from stylezoo.images.io import load_image
from stylezoo.tracking.record import Run
from stylezoo.tracking.replay import TRIAL_TAG
from stylezoo.tracking.store import Store
from stylezoo.zoo.store import Zoo


def trial(root, name, steps, *options):
    setting = f"--set-param=train.steps={steps}"
    return run("dvc", "exp", "run", f"--name={name}", setting, *options, cwd=root)


def steps_published(root):
    zoo = Zoo(root / "zoo")
    assert "whole" in run("stylezoo", "verify", "--zoo", root / "zoo")
    return [zoo.config(entry)["recipe"]["steps"] for entry in zoo.index.versions("toy")]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A workspace with one committed version, after a queued trial and a plain one."""
    root = make_workspace(tmp_path_factory.mktemp("trials") / "team zoo")
    with editing(root) as values:
        values["launch"]["tracking"] = True
        values["data"]["coco"]["commercial"] = True
    add_version(root / "zoo", "toy", "fire", recipe={"steps": 30})
    git(root, "add", ".")
    git(root, "commit", "-m", "Publish v1")
    before = tree(root / "zoo")
    trial(root, "queued", 15, "--queue")
    run("dvc", "exp", "run", "--run-all", cwd=root)
    trial(root, "plain", 20)
    return root, before


def test_trials_are_evaluated_and_tracked_and_publish_nothing(swept):
    root, before = swept
    assert tree(root / "zoo") == before
    table = run("dvc", "exp", "show", "--csv", cwd=root)
    assert all(word in table for word in ("queued", "plain", "style_left"))
    store = Store(root)
    runs = {
        each.data.tags.get(TRIAL_TAG): each for each in store.client.search_runs([store.experiment])
    }
    assert runs.keys() == {"queued", "plain"}
    assert all(each.info.run_name.startswith(f"{name}:toy ") for name, each in runs.items())
    assert all("evaluation/objective" in each.data.metrics for each in runs.values())
    assert not store.client.search_model_versions()


def test_compare_takes_versions_trials_and_a_photo(swept):
    root, out = swept[0], Path("sheet.png").absolute()
    photo(300, 200).save("mine.png")
    options = ("--photo", Path("mine.png").absolute(), "-o", out)
    lines = run(
        "stylezoo", "compare", "toy", "plain", "queued:toy", *options, cwd=root
    ).splitlines()
    assert lines[0].split() == ["toy@v1", "plain:toy", "queued:toy"]
    shown = run("dvc", "metrics", "diff", "plain", "queued", "--json", cwd=root)
    objective = json.loads(shown)["build/evaluations/toy/metrics.json"]["objective"]
    (row,) = (line.split() for line in lines if line.startswith("Objective"))
    assert row[2:] == [f"{objective[side]:.3g}" for side in ("old", "new")]
    assert load_image(out).width > 600
    assert "no model 'plian'" in run("stylezoo", "compare", "toy", "plian", cwd=root, status=1)


def test_a_winner_is_published_without_training_and_nothing_is_unpublished(swept):
    root = swept[0]

    def release(name):
        run("dvc", "exp", "apply", name, cwd=root)
        assert set(stages_run(run("dvc", "repro", cwd=root))) - {"check"} == {"publish@toy"}

    release("plain")
    assert steps_published(root) == [30, 20]
    assert Zoo(root / "zoo").saved_models("toy@v2")[0].config["terms"]["commercial"] is True
    run("stylezoo", "promote", "toy@v2", cwd=root)
    run("stylezoo", "remove", "toy@v1", cwd=root)
    release("queued")  # DVC puts back the index of the trial's day, and v1's files
    assert steps_published(root) == [20, 15]
    assert not (root / "zoo/toy/v1/model.safetensors").exists()
    git(root, "add", ".")
    git(root, "commit", "-m", "Publish v3")
    released = tree(root / "zoo")
    release("plain")  # with all committed, DVC deletes the later versions
    assert tree(root / "zoo") == released
    assert len(Run.all(root / "runs")) == 2
    assert stages_run(run("dvc", "repro", cwd=root)) == []


def test_a_checkout_runs_trials_and_repro_without_touching_tracked_files(tmp_path):
    toy, root = make_workspace(tmp_path / "toy"), tmp_path / "checkout"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).exists():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, root / name)
    shutil.copytree(toy / "photos", root / "photos")
    with editing(root) as values, editing(toy) as small:
        values.update({key: small[key] for key in ("launch", "train", "data", "models")})
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        git(root, *command)
    own = {"PYTHONPATH": str(root / "src")}
    assert "train@toy" in run("dvc", "repro", "--dry", "--force", cwd=root, **own)
    run("dvc", "exp", "run", "--temp", cwd=root, **own)
    assert not (root / "local-zoo").exists()
    assert "starting at" not in run("dvc", "repro", cwd=root, **own)
    assert git(root, "status", "--porcelain").split() == ["??", "dvc.lock"]
    assert list(Zoo(root / "local-zoo").index.champions) == ["toy"]
