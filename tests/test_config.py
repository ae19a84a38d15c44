from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT, STYLE, gap, photo, planned, run

from stylezoo import StylezooError
from stylezoo.config.editing import editing, parse_settings, switch_profile
from stylezoo.config.plan import read_plan
from stylezoo.config.workspace import Workspace, read_profile
from stylezoo.config.yaml import read_yaml
from stylezoo.images.io import load_image
from stylezoo.pipeline.planning import checked_plan
from stylezoo.pipeline.workspaces import add_models, init, paintings_in


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: generator", "stpes: 5", r"models\.toy\.stpes: unknown key; did you mean steps\?"),
        ("kind: generator", "loss: {egde: 1}", r"models\.toy\.loss\.egde.*did you mean edge\?"),
        ("    style: src", "    stlye: src", r"models\.toy\.stlye.*did you mean style\?"),
        ("steps: 30", "steps: -1", r"train\.steps: .*greater than or equal to 1, not -1"),
        ("tracking:", "traking:", r"launch\.traking.*did you mean tracking\?"),
        ("kind: generator", "kind: course", r"models\.toy\.kind: .*'coarse'"),
        ("kind: generator", "texture: true", "texture needs kind coarse or fine"),
        ("kind: generator", "data: cocoa", r"there is no data\.cocoa"),
        ("  toy:", "  1889:", r"models\.1889: .*string"),
        ("  toy:", "  a.b:", r"models\.a\.b: .*pattern"),
        ("profile: starter", "profile: ful", "no profile 'ful'; choose from full, starter"),
        ("cafe-terrace.jpg", "gone.jpg", r"models\.toy\.style: .*gone\.jpg does not exist"),
        ("zoo: zoo", "zoo: [", r"cannot read .*params\.yaml"),
    ],
)
def test_a_mistake_in_params_names_itself(workspace, old, new, message):
    params = workspace / "params.yaml"
    params.write_text(params.read_text().replace(old, new))
    with pytest.raises(StylezooError, match=message):
        Workspace(workspace).check_files()


@pytest.mark.parametrize("title", ["1889", "1.10", "1889-06-01", "true", "0x1F"])
def test_a_title_is_the_text_that_was_written(workspace, title):
    params = workspace / "params.yaml"
    params.write_text(params.read_text().replace("kind: generator", f"title: {title}"))
    assert Workspace(workspace).labels["toy"].title == title


def test_a_huge_params_file_is_refused_unread(workspace):
    (workspace / "params.yaml").write_text("[" * 2**21)
    with pytest.raises(StylezooError, match=r"params\.yaml is over the limit of 1 MiB"):
        Workspace(workspace)


def test_the_home_folder_in_a_path(workspace, monkeypatch):
    monkeypatch.setenv("HOME", str(workspace.parent))
    with editing(workspace) as values:
        values.update(zoo="$HOME/a", runs="~/b")
        values["data"]["coco"]["train"] = "~/work space/photos"
    ready = Workspace(workspace)
    assert (ready.zoo, ready.runs) == (workspace.parent / "a", workspace.parent / "b")
    with pytest.raises(StylezooError, match=f"write {workspace}/photos"):
        ready.check_files()


def test_edits_at_once_all_land(workspace):
    names, ready = [f"style-{n}" for n in range(6)], Workspace(workspace)
    with ThreadPoolExecutor(len(names)) as pool:
        list(
            pool.map(
                lambda n: add_models(ready, {n: workspace / STYLE}, {"kind": "generator"}), names
            )
        )
    assert sorted(Workspace(workspace).recipes) == [*names, "toy"]


def test_init_renews_the_pipeline_only_by_force(workspace):
    (workspace / "dvc.yaml").write_text("stages: {}")
    init(workspace)
    assert (workspace / "dvc.yaml").read_text() == "stages: {}"
    init(workspace, force=True)
    assert (workspace / "dvc.yaml").read_text() == (ROOT / "dvc.yaml").read_text()


def test_an_entry_wins_over_train_which_wins_over_the_profile_and_the_preset(workspace):
    with editing(workspace) as values:
        values["train"] = {"steps": 7, "seed": 1, "loss": {"depth": 0.1}}
        values["models"]["toy"].update(
            parse_settings(["seed=2", "preset=portrait", "loss.tv=1e-3"])
        )
    recipe = Workspace(workspace).recipes["toy"]
    assert (recipe.seed, recipe.steps, recipe.crop) == (2, 7, 128)
    assert (recipe.loss.edge, recipe.loss.depth, recipe.loss.tv) == (1.0, 0.1, 0.001)


def test_add_copies_an_outside_image_and_keeps_comments(workspace, tmp_path):
    photo().save(tmp_path / "my art.png")
    run(
        "stylezoo",
        "add",
        "art",
        tmp_path / "my art.png",
        "--set",
        "title=1889: $(x)",
        cwd=workspace,
    )
    label = Workspace(workspace).labels["art"]
    assert (label.title, label.style) == ("1889: $(x)", "styles/art.png")
    assert gap(load_image(workspace / label.style), photo()).max() == 0
    assert "# The folder that models are published to." in (workspace / "params.yaml").read_text()


@pytest.mark.parametrize(
    ("name", "setting"), [("toy", "seed=1"), ("../x", "seed=1"), ("a", "sed=1")]
)
def test_a_refused_add_changes_nothing(workspace, tmp_path, name, setting):
    photo().save(tmp_path / "art.png")
    before = (workspace / "params.yaml").read_text()
    with pytest.raises(StylezooError):
        add_models(
            Workspace(workspace),
            {name: tmp_path / "art.png"},
            parse_settings(["kind=generator", setting]),
        )
    assert (workspace / "params.yaml").read_text() == before
    assert not (workspace / "styles").exists()


def test_add_takes_a_folder_of_paintings_whole_or_not_at_all(workspace, tmp_path):
    (art := tmp_path / "art").mkdir()
    for name in ("Café Terrace.JPG", "1889.png"):
        photo().save(art / name)
    (art / "broken.jpg").write_text("no image")
    assert "broken.jpg" in run("stylezoo", "add", art, cwd=workspace, status=1)
    assert list(Workspace(workspace).labels) == ["toy"]
    (art / "broken.jpg").unlink()
    run("stylezoo", "add", art, "--set", "loss.tv=1", cwd=workspace)
    ready = Workspace(workspace)
    assert ready.labels["cafe-terrace"].style == "styles/cafe-terrace.JPG"
    assert ready.recipes["style-1889"].loss.tv == 1
    photo().save(art / "cafe_terrace.png")
    with pytest.raises(StylezooError, match="would both be cafe-terrace"):
        paintings_in(art)


def test_profiles_swap_their_entries_and_keep_the_users(tmp_path):
    init(tmp_path)
    add_models(Workspace(tmp_path), {"mine": tmp_path / STYLE}, {"kind": "fine"})
    before = read_yaml(tmp_path / "params.yaml")
    assert switch_profile(tmp_path, "full") == ["models.mine"]
    full = Workspace(tmp_path)
    full.check_files()
    assert set(full.recipes) == {"mine", *read_profile(tmp_path, "full").models}
    assert (full.recipes["starry-night"].crop, full.recipes["mine"].crop) == (256, 356)
    switch_profile(tmp_path, "starter")
    assert read_yaml(tmp_path / "params.yaml") == before
    assert "# `stylezoo add NAME IMAGE` adds one." in (tmp_path / "params.yaml").read_text()


def test_models_train_on_the_dataset_photos_unless_their_kinds_usual_one_is_there(tmp_path):
    init(tmp_path)
    assert {recipe.data for recipe in Workspace(tmp_path).recipes.values()} == {"photos"}
    with editing(tmp_path) as values:
        values["data"]["div2k"] = dict(values["data"]["photos"])
    used = {recipe.kind: recipe.data for recipe in Workspace(tmp_path).recipes.values()}
    assert used == {"generator": "photos", "coarse": "div2k", "fine": "div2k"}


def test_the_committed_params_hold_their_profiles_entries():
    params = read_yaml(ROOT / "params.yaml")
    profile = read_profile(ROOT, params["profile"])
    assert profile.models.keys() <= params["models"].keys()


def test_the_key_follows_what_is_learnt_and_nothing_else(workspace):
    def key(**settings):
        return read_plan(planned(workspace, **settings).plan("toy")).key

    load_image(workspace / STYLE).save(workspace / "twin.png")
    assert key() == key(title="New") == key(style="twin.png") != key(seed=1)


def test_a_plan_is_refused_once_it_is_out_of_date(workspace):
    planned(workspace)
    with editing(workspace) as values:
        values["train"]["steps"] = 31
    with pytest.raises(StylezooError, match="toy's recipe is not what its plan records"):
        checked_plan(Workspace(workspace), "toy")
