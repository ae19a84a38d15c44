"""The main job at toy size, through DVC, from a package installed outside the checkout."""

import json
import re
import shutil
import sys

import pytest
import requests
from helpers import (
    ROOT,
    STYLE,
    TOY,
    free_port,
    gap,
    git,
    make_workspace,
    photo,
    planned,
    run,
    stages_run,
    start,
    tree,
    wait_for,
)

import stylezoo
from stylezoo.config.editing import editing
from stylezoo.config.workspace import Workspace
from stylezoo.images.io import load_image
from stylezoo.pipeline.evaluate import evaluate
from stylezoo.pipeline.publish import publish
from stylezoo.tracking.store import Store
from stylezoo.zoo.store import Zoo


def pip_install(source, target):
    """Install stylezoo alone, ahead of the checkout; return the environment that uses it."""
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        target,
        source,
    )
    return {"PYTHONPATH": str(target)}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A workspace made by a wheel's `init`, after its first `dvc repro`."""
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    env = pip_install(next(folder.glob("*.whl")), folder / "site")
    root = folder / "my zoo"
    run("stylezoo", "init", root, **env)
    with editing(root) as values:
        values["train"] = {key: TOY[key] for key in ("steps", "batch", "crop")} | {
            "loss": {"style_size": 96}
        }
        for dataset in values["data"].values():
            dataset.update(held_out_count=1, size=96)
        values["models"]["tarascon-coarse"]["loss"] = {"style": 4}
    run("dvc", "repro", cwd=root, **env)
    return root, env


def test_repro_publishes_one_model_of_each_kind(built):
    root, env = built
    listed = json.loads(run("stylezoo", "list", "--json", cwd=root, **env))
    listed = [model for model in listed if model["from"] != "shipped"]
    assert sorted(model["kind"] for model in listed) == ["coarse", "fine", "generator"]
    assert all(
        0 < model["metrics"]["style_left"] < 1 and model["metrics"]["edge_rmse"] for model in listed
    )
    assert Zoo(root / "zoo").faults() == []
    assert "Coarse style distance" in (root / "zoo/stones-fine/v1/README.md").read_text()
    assert "Vincent van Gogh" in (root / "zoo/index.html").read_text()
    assert (root / "src/stylezoo").resolve() == root.parent / "site/stylezoo"
    assert not any(
        str(root.parent).encode() in x
        for x in [*tree(root / "zoo").values(), (root / "dvc.lock").read_bytes()]
    )
    assert "style_left" in run("dvc", "metrics", "show", cwd=root, **env)
    run("dvc", "plots", "show", cwd=root, **env)
    assert "cafe-terrace_losses_csv" in (root / "dvc_plots/index.html").read_text()


def test_mlflow_has_the_runs_and_the_registry_and_its_ui_serves_them(built):
    root, env = built
    store = Store(root)
    champion = store.client.get_model_version_by_alias("cafe-terrace", "champion")
    assert champion.tags["sha256"] == Zoo(root / "zoo").index.find("cafe-terrace").sha256
    tracked = store.client.get_run(champion.run_id)
    depth = Workspace(root).recipes["cafe-terrace"].loss.depth
    assert (tracked.info.status, tracked.data.params["loss.depth"]) == ("FINISHED", str(depth))
    terms = {
        f"train/{term}" for term in ("content", "style", "edge", "depth", "tv", "images_per_second")
    }
    assert terms | {"held_out/total", "evaluation/depth_rmse"} <= tracked.data.metrics.keys()
    assert store.client.list_artifacts(champion.run_id, "images")
    port = free_port()

    def models():
        try:
            return requests.get(
                f"http://127.0.0.1:{port}/api/2.0/mlflow/registered-models/search", timeout=30
            ).text
        except requests.ConnectionError:
            return None

    with start("stylezoo", "ui", "--port", port, cwd=root, **env) as ui:
        try:
            assert "stones-fine" in wait_for(models)
        finally:
            ui.terminate()


def test_only_what_changed_runs_again(built):
    root, env = built
    assert stages_run(run("dvc", "repro", cwd=root, **env)) == []
    for file, expected in (("cli/zoo.py", set()), ("training/monitor.py", {"style"})):
        with (root / "src/stylezoo" / file).open("a") as source:
            source.write("# edited\n")
        assert {
            stage.split("@")[0] for stage in stages_run(run("dvc", "repro", cwd=root, **env))
        } == expected
    run("stylezoo", "add", "new", STYLE, "--kind=fine", "--set=texture=true", cwd=root, **env)
    expected = ["check", "style@new", "train@new", "evaluate@new", "publish@new"]
    assert stages_run(run("dvc", "repro", cwd=root, **env)) == expected


def test_a_mistake_stops_repro_before_any_work(built):
    root, env = built
    params, before = (root / "params.yaml").read_text(), tree(root / "zoo")
    for old, new in (("kind: fine", "knd: fine"), ("gravel.jpg", "gone.jpg")):
        (root / "params.yaml").write_text(params.replace(old, new))
        output = run("dvc", "repro", cwd=root, status=255, **env)
        assert stages_run(output) == ["check"] and "Traceback" not in output
        assert len(re.findall(r"stylezoo: params.yaml: models.stones-fine", output)) == 1
    (root / "params.yaml").write_text(params)
    run("dvc", "repro", "check", cwd=root, **env)
    assert tree(root / "zoo") == before


def test_push_pull_and_get(built, tmp_path):
    root, env = built
    run("dvc", "remote", "add", "--default", "shared", tmp_path / "remote", cwd=root)
    run("dvc", "push", cwd=root)
    git(root, "add", ".")
    git(root, "commit", "-m", "Train")
    weights = "build/models/cafe-terrace/model.safetensors"
    run("dvc", "get", root.as_uri().replace("%20", " "), weights, "-o", "got")
    run("git", "clone", root, "clone")
    run("stylezoo", "init", ".", cwd="clone", **env)
    run("dvc", "pull", cwd="clone")
    assert (
        (tmp_path / "got").read_bytes()
        == (tmp_path / "clone" / weights).read_bytes()
        == (root / weights).read_bytes()
    )
    assert "train" not in " ".join(stages_run(run("dvc", "repro", cwd="clone", **env)))


def test_a_git_url_installs_with_the_shipped_zoo(tmp_path):
    tracked = run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines()
    for name in filter(lambda name: (ROOT / name).exists(), tracked):
        (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "repo" / name)
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        git("repo", *command)
    env = pip_install(f"git+{(tmp_path / 'repo').as_uri()}", tmp_path / "site")
    photo().save("a.png")
    run("stylezoo", "apply", "a.png", "-s", "starry-night", "-o", "b.png", **env)
    assert gap(load_image("b.png"), stylezoo.load("starry-night", ROOT / "zoo")(photo())).max() <= 1
    assert "site/stylezoo/_home/zoo" in run("stylezoo", "verify", **env)
    run("stylezoo", "init", "new", **env)
    assert (tmp_path / "new/dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()
    run("dvc", "repro", "style@cafe-terrace", cwd="new", **env)


def test_only_a_better_model_of_the_same_aim_becomes_champion(workspace, capsys):
    def published(**settings):
        ready = planned(workspace, **settings)
        run("stylezoo", "stage", "train", "toy", cwd=workspace)
        evaluate(ready, "toy")
        publish(ready, "toy")
        return Zoo(ready.zoo).index.find("toy").version, capsys.readouterr().err

    assert published(steps=15)[0] == 1
    assert published(steps=60)[0] == 2
    champion, outcome = published(steps=16)
    assert champion == 2 and "it scores" in outcome
    champion, outcome = published(loss={"style": 20})
    assert champion == 2 and "objective differs" in outcome


def test_several_styles_train_at_once_and_a_failed_one_is_named(tmp_path):
    root = make_workspace(tmp_path / "many")
    with editing(root) as values:
        values["models"] = {
            "bad": {"style": STYLE, "learning_rate": 1e30},
            "good": {"style": STYLE},
        }
    assert run("stylezoo", "train", "--jobs=2", cwd=root, status=1).endswith("above): bad\n")
    assert list(Zoo(root / "zoo").index.champions) == ["good"]
