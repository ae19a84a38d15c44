import io
import json
import re
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
import torch
from helpers import ROOT, Server, add_version, free_port, gap, photo, run, tree

import stylezoo
from stylezoo import StylezooError
from stylezoo.config.recipe import Loss, Recipe
from stylezoo.config.workspace import Workspace, read_profile
from stylezoo.evaluation.previews import preview_jpeg
from stylezoo.images.io import load_image
from stylezoo.zoo import writing
from stylezoo.zoo.store import Zoo, open_zoo


def test_versions_never_change_and_the_same_weights_do_nothing(tmp_path):
    add_version(tmp_path, "a")
    first = tree(tmp_path)
    assert "already" in add_version(tmp_path, "a", title="Another")[1]
    assert tree(tmp_path) == first
    add_version(tmp_path, "a", seed=1)
    assert Zoo(tmp_path).index.find("a").version == 2
    assert tree(tmp_path / "a/v1") == {
        p.relative_to("a/v1"): x for p, x in first.items() if "v1" in p.parts
    }


def test_a_challenger_waits_to_be_compared_and_promoted(tmp_path):
    add_version(tmp_path, "a")
    outcome = add_version(tmp_path, "a", seed=1, objection="it is worse")[1]
    assert re.search("it is worse.*stylezoo compare a@v1 a@v2.*stylezoo promote a@v2", outcome)
    assert Zoo(tmp_path).index.find("a").version == 1
    assert re.search(
        r"left +0\.5 +0\.51", run("stylezoo", "compare", "a@v1", "a@v2", "--zoo", tmp_path)
    )
    run("stylezoo", "compare", "a@v1", "a@v2", "--zoo", tmp_path)  # its own picture is replaced
    with (tmp_path / "compare-a@v1-a@v2.jpg").open("r+b") as picture:
        picture.write(b"edited")
    assert "--force" in run("stylezoo", "compare", "a@v1", "a@v2", "--zoo", tmp_path, status=1)
    run("stylezoo", "promote", "a@v2", "--zoo", tmp_path)
    (listed,) = json.loads(run("stylezoo", "list", "--json", "--zoo", tmp_path))
    assert (listed["name"], listed["kind"], listed["version"]) == ("a", "fine", 2)
    assert "a@v2" in (tmp_path / "index.html").read_text()


def test_publishers_at_once_all_land(tmp_path):
    code = (
        "import sys, helpers, pathlib\n"
        "for n in range(4): helpers.add_version(pathlib.Path(), 'a', seed=n + int(sys.argv[1]))"
    )
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda seed: run(sys.executable, "-c", code, seed, PYTHONPATH=str(ROOT / "tests")),
                (0, 10),
            )
        )
    zoo = Zoo(tmp_path)
    assert ([entry.version for entry in zoo.index.entries], zoo.faults()) == (list(range(1, 9)), [])


def test_a_publish_killed_before_the_index_changes_nothing_and_is_taken_up_later(
    tmp_path, monkeypatch
):
    add_version(tmp_path, "a")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(writing, "write_json", lambda *_: sys.exit())
        add_version(tmp_path, "a", seed=1)
    assert [entry.ref for entry in Zoo(tmp_path).index.entries] == ["a@v1"]
    assert add_version(tmp_path, "a", seed=1)[0].version == 2


def test_a_full_disk_leaves_the_zoo_as_it_was(tmp_path):
    add_version(tmp_path, "a")
    before, limits = tree(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(StylezooError, match=r"cannot write .*v2"):
            add_version(tmp_path, "a", seed=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert tree(tmp_path) == before


def test_a_version_that_the_index_has_lost_is_not_overwritten(tmp_path):
    add_version(tmp_path, "a")
    (tmp_path / "index.json").unlink()
    before = tree(tmp_path / "a/v1")
    assert add_version(tmp_path, "a", seed=1)[0].version == 2
    assert tree(tmp_path / "a/v1") == before


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ("fier", "did you mean fire?"),
        ("fire@v9", "it has v1"),
        ("fine+coarse", r"wrong order.*coarse\+fine"),
        ("coarse+fire", "then a fine module"),
        ("coarse+fine+fine", "a pair is"),
    ],
)
def test_a_wrong_style_says_what_would_be_right(zoo, style, message):
    with pytest.raises(StylezooError, match=message):
        stylezoo.load(style, zoo)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "upgrade stylezoo"),
        ('"a": {', '"../a": {', "damaged"),
        ('"1": {', '"../1": {', "damaged"),
        ('"config.json": "', '"config.json": "../', "damaged"),
        ("}", "", "damaged"),
    ],
)
def test_a_newer_or_malformed_index_is_refused(tmp_path, old, new, message):
    add_version(tmp_path, "a")
    index = tmp_path / "index.json"
    index.write_text(index.read_text().replace(old, new))
    with pytest.raises(StylezooError, match=message):
        Zoo(tmp_path).saved_models("a")


def test_a_tampered_model_is_named_and_never_cached(tmp_path, server):
    add_version(server.folder, "a")
    with (server.folder / "a/v1/model.safetensors").open("ab") as file:
        file.write(b"x")
    for location in (server.folder, server.url):
        for command in (["verify"], ["download", "a", "-o", "out"]):
            (line,) = run("stylezoo", *command, "--zoo", location, status=1).splitlines()
            assert "a/v1/model.safetensors" in line and "sha256" in line
    assert not (tmp_path / "out").exists()
    assert not list(tmp_path.glob("cache/files/*"))


def test_a_zoo_on_the_web_works_offline_afterwards(zoo):
    with Server(zoo) as server:
        online = stylezoo.load("coarse+fine", server.url)(photo())
    assert gap(stylezoo.load("coarse+fine", server.url)(photo()), online).max() == 0
    assert gap(stylezoo.load("coarse+fine", zoo)(photo()), online).max() == 0


def test_an_unreachable_zoo_is_one_line_without_its_password():
    url = f"http://me:secret@127.0.0.1:{free_port()}/zoo"
    (line,) = run("stylezoo", "list", "--zoo", url, status=1).splitlines()
    assert "127.0.0.1" in line and "secret" not in line


def test_any_fsspec_url_is_a_zoo_and_so_is_a_download(zoo, tmp_path):
    fsspec.filesystem("memory").put(str(zoo), "/models", recursive=True)
    source = open_zoo("memory://models")
    writing.download(source, source.index.find("fine"), tmp_path / "mine")
    assert tree(tmp_path / "mine/fine") == tree(zoo / "fine")
    assert Zoo(tmp_path / "mine").saved_models("fine") == Zoo(zoo).saved_models("fine")


def test_torch_hub_loads_a_style(zoo):
    paint = torch.hub.load(str(ROOT), "load", "fine", zoo=zoo, source="local")
    assert gap(paint(photo()), stylezoo.load("fine", zoo)(photo())).max() == 0


def test_the_shipped_zoo_is_whole_small_and_names_no_path():
    zoo = Zoo(ROOT / "zoo")
    assert zoo.faults() == []
    shipped = [
        ROOT / "zoo" / zoo.index.find(name).folder for name in read_profile(ROOT, "full").models
    ]
    assert sum(path.stat().st_size for each in shipped for path in each.iterdir()) < 15e6
    assert not any('"/' in (each / "config.json").read_text() for each in shipped)


def test_the_shipped_models_differ_from_the_full_profile_only_as_the_manual_says():
    zoo = Zoo(ROOT / "zoo")
    overrides = {"steps", "batch", "crop", "draft", "learning_rate", "data"}
    overrides |= {"parent", "parent_sha256"}
    uncentered = {"starry-night": {"centered"}}
    full = read_profile(ROOT, "full")
    params = {
        "profile": "full",
        "zoo": "zoo",
        "train": {},
        "data": full.data,
        "models": full.models,
    }
    for name, recipe in Workspace(ROOT, params).recipes.items():
        shipped = Recipe.model_validate(zoo.config(zoo.index.find(name))["recipe"])
        differing = {key for key, value in recipe if getattr(shipped, key) != value}
        assert differing <= overrides | uncentered.get(name, set()), name


def test_an_entry_that_lacks_a_term_has_the_objective_of_one_that_weighs_it_zero():
    zoo = Zoo(ROOT / "zoo")
    loss = zoo.config(zoo.index.find("gravel-fine@v1"))["recipe"]["loss"]
    read = Loss.model_validate(loss)
    assert read.weights() == {"content": 1, "style": 4, "range": 10}
    assert read.whiten == read.pool == 0


@pytest.mark.parametrize(
    "ref",
    [
        "starry-night@v1",
        "udnie-coarse@v1",
        "gravel-fine@v1",
        "brick-texture-coarse@v1",
        "grass-texture-fine@v1",
    ],
)
def test_a_released_version_still_paints_its_preview(ref):
    zoo = Zoo(ROOT / "zoo")
    stored = load_image(ROOT / "zoo" / zoo.index.find(ref).folder / "preview.jpg")
    again = load_image(io.BytesIO(preview_jpeg(stylezoo.load(ref, ROOT / "zoo"))))
    assert gap(again, stored).mean() < 4
