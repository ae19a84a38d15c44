"""A workspace's zoo on top of the shipped one, and zoos in folders that hold other files."""

import json
import re
from pathlib import Path

from helpers import ROOT, add_version, run, tree

from stylezoo.config.workspace import Workspace
from stylezoo.zoo.store import Zoo, open_zoo


def origins(*options, **where):
    listed = json.loads(run("stylezoo", "list", "--json", *options, **where))
    return {model["name"]: model["from"] for model in listed}


def test_a_workspaces_models_sit_on_top_of_the_shipped_ones(workspace, monkeypatch):
    own = [add_version(workspace / "zoo", name, "fire")[0] for name in ("mine", "udnie")]
    shipped = dict.fromkeys(Zoo(ROOT / "zoo").index.champions, "shipped")
    assert origins(cwd=workspace) == shipped | {"mine": "zoo", "udnie": "zoo"}
    assert re.search(r"\nmine .* zoo .*\n", run("stylezoo", "list", cwd=workspace))
    assert list(origins("--zoo=zoo", cwd=workspace)) == ["mine", "udnie"]
    assert list(origins(cwd=workspace, STYLEZOO_ZOO="zoo")) == ["mine", "udnie"]
    monkeypatch.chdir(workspace / "photos")
    layered = open_zoo()
    assert layered.index.find("udnie") == layered.index.find("udnie@v1") == own[1]
    assert layered.saved_models("udnie@v2") == Zoo(ROOT / "zoo").saved_models("udnie@v2")
    assert len(layered.saved_models("mine+gravel-fine")) == 2


def test_a_checkout_publishes_where_git_and_the_wheel_do_not_look():
    zoo = Workspace(ROOT).zoo
    assert zoo != ROOT / "zoo"
    assert f"/{zoo.relative_to(ROOT)}/" in (ROOT / ".gitignore").read_text().split()


def test_rolling_back_a_shipped_model_changes_only_the_workspace(workspace):
    before = (ROOT / "zoo/index.json").read_bytes()
    assert "read-only" in run("stylezoo", "promote", "udnie@v1", status=1)
    run("stylezoo", "promote", "udnie@v1", cwd=workspace)
    assert run("stylezoo", "info", "udnie", cwd=workspace).startswith("udnie@v1")
    assert (ROOT / "zoo/index.json").read_bytes() == before


def test_download_takes_pairs_and_several_names_and_keeps_a_rollback(zoo):
    run("stylezoo", "download", "coarse+fine", "fire", "fine", "-o", "mine", "--zoo", zoo)
    assert sorted(Zoo("mine").index.champions) == ["coarse", "fine", "fire"]
    run("stylezoo", "download", "johnson", "jonson", "-o", "mine", "--zoo", zoo, status=1)
    assert not Path("mine/johnson").exists()
    run("stylezoo", "download", "udnie@v1", "udnie", "-o", "mine")
    assert Zoo("mine").index.find("udnie") == Zoo(ROOT / "zoo").index.find("udnie")
    run("stylezoo", "promote", "udnie@v1", "--zoo", "mine")
    run("stylezoo", "download", "udnie", "-o", "mine")
    assert Zoo("mine").index.find("udnie").version == 1


def test_the_gallery_replaces_only_its_own_pages(tmp_path):
    folder = tmp_path / "project"
    run("stylezoo", "download", "udnie@v1", "udnie@v2", "-o", folder)
    (folder / "README.md").write_text("My notes")
    (folder / "_grid").mkdir()
    (folder / "_grid/mine.jpg").write_text("My picture")
    before, promote = tree(folder), ("stylezoo", "promote", "udnie@v2", "--zoo", folder)
    (line,) = run(*promote, status=1).splitlines()
    assert "README.md" in line and "--force" in line and tree(folder) == before
    run(*promote, "--force")
    run(*promote, STYLEZOO_CACHE="another machine")
    assert "udnie@v2" in (folder / "README.md").read_text()
    assert (folder / "_grid/mine.jpg").exists() and (folder / ".nojekyll").exists()


def test_a_page_in_the_way_stops_the_pipeline_at_its_first_stage(workspace):
    (workspace / "zoo").mkdir()
    (workspace / "zoo/index.html").write_text("My site")
    assert "index.html is not" in run("stylezoo", "stage", "check", cwd=workspace, status=1)
