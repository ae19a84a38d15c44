"""MLflow as the zoo's mirror: models that paint, in a store that is moved, emptied or broken."""

import base64
import io
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import mlflow
import numpy as np
import pytest
import requests
from helpers import ROOT, add_version, encoded, free_port, gap, photo, run, wait_for

import stylezoo
from stylezoo import StylezooError
from stylezoo.config.editing import editing
from stylezoo.config.workspace import Workspace
from stylezoo.images.io import load_image
from stylezoo.pipeline.sync import sync
from stylezoo.tracking.record import Run
from stylezoo.tracking.replay import NOTE_TAG, replay
from stylezoo.tracking.store import Store, tracking_uri
from stylezoo.zoo import writing


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    """An empty store, since making one takes seconds."""
    folder = tmp_path_factory.mktemp("store")
    Store(folder)
    return folder / "mlflow.db"


@pytest.fixture
def root(workspace, database):
    shutil.copy(database, workspace)
    with editing(workspace) as values:
        values["launch"]["tracking"] = True
    for seed in (0, 1):
        add_version(workspace / "zoo", "a", "fire", seed=seed)
    return workspace


def synced(root):
    sync(Workspace(root), store := Store(root), [])
    return store


def champion(root):
    mlflow.set_tracking_uri(tracking_uri(root))
    try:
        return mlflow.pyfunc.load_model("models:/a@champion")
    finally:
        mlflow.set_tracking_uri(None)


def paints_as(root, ref):
    expected = stylezoo.load(ref, root / "zoo")(photo())
    return gap(champion(root).predict(photo()), expected).max() == 0


def test_a_registered_model_paints_each_form_of_picture(root):
    synced(root)
    model, paint = champion(root), stylezoo.load("a", root / "zoo")
    pixels = np.asarray(photo())
    assert gap(model.predict(pixels[None])[0], paint(photo())).max() == 0
    floats = model.predict(pixels.transpose(2, 0, 1)[None] / 255)
    assert gap(255 * floats[0].transpose(1, 2, 0), paint(photo())).max() <= 1
    (png,) = model.predict([encoded(photo(), "PNG")], params={"strength": 0.5})
    assert gap(load_image(io.BytesIO(png)), paint(photo(), strength=0.5)).max() == 0
    photo().save("a.png")
    with pytest.raises(StylezooError, match="base64"):
        model.predict(["a.png"])
    with pytest.raises(StylezooError, match="style or content"):
        model.predict(pixels, params={"color": "a.png"})


def test_mlflow_models_serve_paints(root):
    synced(root)
    port, text = free_port(), base64.b64encode(encoded(photo(), "PNG")).decode()
    command = f"mlflow models serve -m models:/a@champion --env-manager=local --port={port}"
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(root)}

    def ask(body):
        assert server.poll() is None
        try:
            return requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=60)
        except requests.ConnectionError:
            return None

    with subprocess.Popen(command.split(), env=environment, start_new_session=True) as server:
        try:
            (first,) = wait_for(lambda: (x := ask({"inputs": [text]})) is not None and [x])
            second = ask({"inputs": np.asarray(photo()).tolist()})
            third = ask({"dataframe_records": [{"image": text}], "params": {"strength": 0.0}})
        finally:
            os.killpg(server.pid, signal.SIGTERM)
    expected = stylezoo.load("a", root / "zoo")(photo())
    for reply, picture in ((first, expected), (third, photo())):
        (answer,) = reply.json()["predictions"]
        assert gap(load_image(io.BytesIO(base64.b64decode(answer))), picture).max() == 0
    assert gap(second.json()["predictions"], expected).max() == 0


def test_a_registered_model_needs_no_installed_stylezoo(root):
    synced(root)
    (folder,) = root.glob("mlruns/*/artifacts/a/v2")
    assert "stylezoo" not in (folder / "requirements.txt").read_text()
    code = (
        "import importlib.util, pathlib, sys, numpy\n"
        "sys.path = [p for p in sys.path if not pathlib.Path(p, 'stylezoo').exists()]\n"
        "sys.path.insert(0, sys.argv[1] + '/code')\n"
        "from stylezoo_pyfunc import _load_pyfunc\n"
        "print(_load_pyfunc(sys.argv[1]).predict(numpy.zeros((8, 9, 3), int)).shape)\n"
        "print(sys.modules['stylezoo'].__file__)"
    )
    output = run(sys.executable, "-c", code, folder)
    assert "(8, 9, 3)" in output and "stylezoo.zip" in output


def test_sync_makes_models_of_versions_registered_as_plain_files(root):
    synced(root)
    for folder in root.glob("mlruns/*/artifacts/a/v*"):
        shutil.rmtree(folder)
        shutil.copytree(root / "zoo/a" / folder.name, folder)
    assert len(synced(root).client.search_model_versions()) == 2
    assert paints_as(root, "a@v2")


def test_a_moved_workspace_keeps_its_store(root):
    synced(root)
    moved = root.rename(root.with_name("elsewhere"))
    add_version(moved / "zoo", "b", seed=3)
    sources = [each.source for each in synced(moved).client.search_model_versions()]
    assert len(sources) == 3 and all(str(moved) in unquote(source) for source in sources)
    assert paints_as(moved, "a@v2") and not root.exists()


@pytest.mark.parametrize("purged", [False, True])
def test_a_deleted_experiment_is_restored_or_made_anew(root, purged):
    store = synced(root)
    store.client.delete_experiment(store.experiment)
    if purged:
        uri = tracking_uri(root)
        run("mlflow", "gc", f"--backend-store-uri={uri}", MLFLOW_TRACKING_URI=uri)
    store = synced(root)
    assert len(store.client.search_runs([store.experiment])) == 2
    assert paints_as(root, "a@v2")


def test_mlflows_own_variables_are_honoured(root, database, monkeypatch):
    registry = f"sqlite:///{Path(shutil.copy(database, 'registry.db')).absolute()}"
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "ours")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    store, own = synced(root), tracking_uri(root)
    assert store.client.get_experiment(store.experiment).name == "ours"
    assert len(mlflow.MlflowClient(own, registry).search_model_versions()) == 2
    assert not mlflow.MlflowClient(own, own).search_model_versions()


def test_a_withdrawn_version_leaves_the_registry_with_its_files(root):
    store = synced(root)
    run("stylezoo", "remove", "a@v2", cwd=root)
    assert [each.tags["zoo_version"] for each in store.client.search_model_versions()] == ["a@v1"]
    assert len(list(root.glob("mlruns/**/model.safetensors"))) == 1
    assert paints_as(root, "a@v1")


def recorded(root, run_id):
    """A run of `a`. The zoo's versions came from the runs r0 and r1."""
    (record := Run(root / "runs" / run_id)).folder.mkdir(parents=True)
    record.log("start", id=run_id, name="a", params={"steps": "5"})
    return record


def runs_of(store):
    return {each.info.run_name: each for each in store.client.search_runs([store.experiment])}


def test_a_runs_name_says_what_it_became_unless_someone_named_it(root):
    store = Store(root)
    for run_id in ("r0", "r1", "0123456789"):
        replay(store, recorded(root, run_id))
    assert runs_of(store).keys() == {"a r0", "a r1", "a 012345"}
    store.client.update_run(runs_of(store)["a r0"].info.run_id, name="my best")
    assert runs_of(synced(root)).keys() == {"my best", "a@v2 r1", "a 012345"}
    writing.withdraw(root / "zoo", "a@v2")
    assert runs_of(synced(root)).keys() == {"my best", "a r1", "a 012345"}


def test_a_version_trained_elsewhere_has_a_run_with_its_recipe_and_results(root):
    shown = runs_of(store := synced(root))["a@v2 r1"].data
    assert (shown.params["architecture"], shown.metrics["evaluation/style_left"]) == ("fire", 0.51)
    assert "path=previews/" in shown.tags[NOTE_TAG]
    (record := recorded(root, "r1")).log("train", step=1, metrics={"total": 3})
    replay(store, record)  # as when whoever trained it syncs to the same server
    assert runs_of(store)["a@v2 r1"].data.metrics["train/total"] == 3


def test_descriptions_name_the_zoos_version_and_keep_what_people_wrote(root):
    writing.withdraw(root / "zoo", "a@v1")
    client = (store := synced(root)).client
    assert client.get_model_version("a", "1").description.startswith("a@v2: A title.")
    client.update_model_version("a", "1", "For the poster")
    client.set_tag(runs_of(store)["a@v2 r1"].info.run_id, NOTE_TAG, "Too dark")
    photo().save((record := recorded(root, "r1")).folder / "5.jpg")
    record.log("held_out", step=5, preview="5.jpg")
    sync(Workspace(root), store, [record])
    assert client.get_model_version("a", "1").description == "For the poster"
    assert runs_of(store)["a@v2 r1"].data.tags[NOTE_TAG].endswith("Step 5\n\nToo dark")


def test_a_fresh_clone_has_no_runs(root):
    shutil.copy(ROOT / "params.yaml", root)
    shutil.rmtree(root / "zoo")
    shutil.copytree(ROOT / "zoo", root / "zoo")
    assert not runs_of(store := synced(root)) and not store.client.search_model_versions()


def test_promote_succeeds_whatever_is_wrong_with_mlflow(root):
    (root / "mlflow.db").write_text("This is no database. " * 99)
    for ref, uri in (("a@v1", ""), ("a@v2", f"http://127.0.0.1:{free_port()}")):
        output = run("stylezoo", "promote", ref, cwd=root, MLFLOW_TRACKING_URI=uri)
        assert f"{ref} is the champion" in output and "MLflow is behind" in output
        assert "Traceback" not in output
    with (root / "params.yaml").open("a") as params:
        params.write("half: edited\n")
    assert "MLflow is behind" in run("stylezoo", "promote", "a@v1", cwd=root)
