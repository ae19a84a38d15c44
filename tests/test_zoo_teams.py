"""Branches that each publish, and versions that are withdrawn, with real git."""

import shutil

import pytest
from helpers import add_version, git, run, tree

from stylezoo import StylezooError
from stylezoo.pipeline.gallery import refresh_gallery
from stylezoo.zoo import writing
from stylezoo.zoo.store import Zoo


def commit(root):
    refresh_gallery(root / "zoo")
    git(root, "add", ".")
    git(root, "commit", "--message=Change the zoo")


def titles(root, name="a"):
    """Each version's title by its number, once `verify` is content."""
    run("stylezoo", "verify", "--zoo=zoo", cwd=root)
    zoo = Zoo(root / "zoo")
    assert all(zoo.config(entry)["version"] == entry.version for entry in zoo.index.entries)
    return {entry.version: entry.title for entry in zoo.index.versions(name)}


@pytest.fixture
def forked(tmp_path):
    """On `main`, beside `other`. Each has its own a@v2, and `other` has a new champion of b."""
    root, zoo = tmp_path / "repo", tmp_path / "repo/zoo"
    add_version(zoo, "a", title="base")
    add_version(zoo, "b")
    (root / ".gitignore").write_text(".lock\n")
    git(root, "init", "--initial-branch=main")
    commit(root)
    git(root, "switch", "--create", "other")
    add_version(zoo, "a", seed=2, title="theirs")
    add_version(zoo, "b", seed=2)
    commit(root)
    git(root, "switch", "main")
    add_version(zoo, "a", seed=1, title="ours")
    commit(root)
    return root


def test_repair_during_a_merge_keeps_both_versions(forked):
    ours = tree(forked / "zoo/a/v2")
    git(forked, "merge", "other", status=1)
    assert "stylezoo repair" in run("stylezoo", "list", cwd=forked, status=1)
    assert "is a@v3" in run("stylezoo", "repair", cwd=forked)
    assert titles(forked) == {1: "base", 2: "ours", 3: "theirs"}
    assert tree(forked / "zoo/a/v2") == ours
    assert Zoo(forked / "zoo").index.champions == {"a": 2, "b": 2}
    assert "a@v3" in (forked / "zoo/a/v3/README.md").read_text()
    repaired = tree(forked / "zoo")
    assert not any(b"<<<<<<<" in data for data in repaired.values())
    git(forked, "add", ".")
    git(forked, "commit", "--no-edit")
    run("stylezoo", "repair", cwd=forked)
    assert tree(forked / "zoo") == repaired and titles(forked)


def test_the_shared_branch_can_keep_its_numbers(forked):
    git(forked, "merge", "other", status=1)
    run("stylezoo", "repair", "--keep=other", cwd=forked)
    assert titles(forked) == {1: "base", 2: "theirs", 3: "ours"}


def test_repair_during_a_rebase(forked):
    git(forked, "rebase", "other", status=1)
    run("stylezoo", "repair", cwd=forked)
    assert titles(forked) == {1: "base", 2: "theirs", 3: "ours"}


@pytest.mark.parametrize("strategy", ["--strategy=ours", "--strategy-option=theirs"])
def test_a_version_that_a_committed_merge_lost_is_found_and_restored(forked, strategy):
    git(forked, "merge", "--no-edit", strategy, "other")
    assert "a merge lost a@v2" in run("stylezoo", "verify", cwd=forked, status=1)
    run("stylezoo", "repair", cwd=forked)
    assert sorted(titles(forked).values()) == ["base", "ours", "theirs"]


def test_a_withdrawal_survives_a_merge_and_keeps_its_number(forked):
    run("stylezoo", "remove", "a@v1", "a@v2", cwd=forked)
    commit(forked)
    git(forked, "merge", "other", status=1)
    run("stylezoo", "repair", cwd=forked)
    assert titles(forked) == {3: "theirs"}
    assert len(list(forked.glob("zoo/a/*/model.safetensors"))) == 1


@pytest.mark.parametrize("withdrawn", [False, True])
def test_the_same_weights_under_two_numbers(forked, withdrawn):
    git(forked, "switch", "other")
    add_version(forked / "zoo", "a", seed=1, title="ours")
    commit(forked)
    git(forked, "switch", "main")
    if withdrawn:
        writing.withdraw(forked / "zoo", "a@v2")
        commit(forked)
    git(forked, "merge", "--no-edit", "other", status=0 if withdrawn else 1)
    assert "stylezoo repair" in run("stylezoo", "verify", cwd=forked, status=1)
    run("stylezoo", "repair", cwd=forked)
    assert titles(forked) == {1: "base", 4: "theirs"} | (
        {} if withdrawn else {2: "ours", 3: "ours"}
    )


def test_an_unlisted_version_is_found_and_listed_without_git(tmp_path):
    add_version(tmp_path / "zoo", "a", title="one")
    shutil.copy("zoo/index.json", "old.json")
    add_version(tmp_path / "zoo", "a", seed=1, title="two")
    shutil.copy("old.json", "zoo/index.json")
    assert "a/v2 holds weights that" in run("stylezoo", "verify", "--zoo=zoo", status=1)
    run("stylezoo", "repair")
    assert titles(tmp_path) == {1: "one", 2: "two"}


def test_what_has_no_whole_copy_is_named_and_left_alone(tmp_path):
    add_version(tmp_path / "zoo", "a")
    shutil.copy("zoo/index.json", "old.json")
    add_version(tmp_path / "zoo", "a", seed=1)
    shutil.copy("old.json", "zoo/index.json")
    (tmp_path / "zoo/a/v2/config.json").unlink()
    before = tree("zoo")
    assert "no whole copy" in run("stylezoo", "repair", status=1)
    assert tree("zoo") == before


def test_damaged_weights_are_restored_from_git_and_never_taken_for_a_version(forked):
    before = tree(forked / "zoo")
    (forked / "zoo/a/v1/model.safetensors").write_bytes(b"cut")
    run("stylezoo", "repair", cwd=forked)
    assert tree(forked / "zoo") == before


def test_a_withdrawn_version_is_gone_for_good(tmp_path):
    zoo = tmp_path / "zoo"
    add_version(zoo, "coarse", "coarse")
    add_version(zoo, "a")
    gone = add_version(zoo, "a", seed=1, title="Contested")[0]
    add_version(zoo, "heir", seed=5, recipe={"parent": gone.ref, "parent_sha256": gone.sha256})
    shutil.copytree(zoo, "mirror")
    refresh_gallery(zoo)
    assert "from a@v1 a@v2" in run("stylezoo", "remove", "a", status=1)
    assert "name that with --zoo" in run("stylezoo", "remove", "udnie@v1", status=1)
    output = run("stylezoo", "remove", "a@v2")
    assert "a@v1 is the champion" in output and "remain: heir@v1" in output
    assert [path.name for path in (zoo / "a/v2").iterdir()] == ["withdrawn.json"]
    assert not list(zoo.glob(f"_grid/*{gone.sha256[:12]}*"))
    assert "Contested" not in (zoo / "index.html").read_text()
    with pytest.raises(StylezooError, match="a@v2 was withdrawn"):
        Zoo(zoo).saved_models("a@v2")
    with pytest.raises(StylezooError, match="something else"):
        writing.download(Zoo("mirror"), gone, zoo)
    assert add_version(zoo, "a", seed=1)[0] is None
    run("stylezoo", "remove", "a@v1", "a@v2")
    shutil.rmtree(zoo / "a")
    assert add_version(zoo, "a", seed=2)[0].version == 3
