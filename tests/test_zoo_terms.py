"""What travels with a model: its terms, and a weights file that says what it is."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, add_version, gap, photo, run
from safetensors import safe_open

import stylezoo
from stylezoo import StylezooError
from stylezoo.zoo.store import Zoo

SHIPPED = ROOT / "zoo"
FREE = {"style": {"credit": "A painter, 1888. Public Domain"}, "data": {"credit": "Mine. CC0"}}


def terms(folder, ref):
    return json.loads(run("stylezoo", "info", ref, "--json", "--zoo", folder))["terms"]


@pytest.mark.parametrize(
    ("change", "allowed"),
    [
        ({}, True),
        ({"training": {"loss_networks": {"vgg16": "0"}}}, True),
        ({"training": {"loss_networks": {"vgg16": "0", "edge-head": "0"}}}, False),
        ({"training": {"loss_networks": {"another": "0"}}}, None),
        ({"data": {"credit": "DIV2K. Academic research only"}}, False),
        ({"data": {"credit": "Flickr, CC BY-NC 4.0"}}, False),
        ({"data": {"credit": "These are not public domain"}}, None),
        ({"data": {"credit": "My holidays", "commercial": True}}, True),
        ({"style": {"commercial": False}}, False),
    ],
)
def test_commercial_use_needs_every_source_to_allow_it(tmp_path, change, allowed):
    add_version(tmp_path, "a", **FREE | {k: FREE.get(k, {}) | v for k, v in change.items()})
    assert Zoo(tmp_path).saved_models("a")[0].config["terms"]["commercial"] is allowed


def test_a_fine_tuned_model_carries_its_ancestors_terms_everywhere(tmp_path):
    parent = Zoo(SHIPPED).index.find("udnie@v2")
    recipe = {"parent": parent.ref, "parent_sha256": parent.sha256}
    add_version(tmp_path / "mine", "a", "fire", recipe=recipe, **FREE)
    (listed,) = json.loads(run("stylezoo", "list", "--json", "--zoo", "mine"))
    assert listed["terms"] == terms("mine", "a") and listed["terms"]["commercial"] is False
    inherited = {each["credit"]: each["through"] for each in listed["terms"]["sources"]}
    assert inherited["Van Gogh, The Starry Night, 1889"] == "starry-night@v1"  # a great-grandparent
    for text in (
        Path("mine/a/v1/README.md").read_text(),
        run("stylezoo", "info", "a", "--zoo", "mine"),
    ):
        assert all(each in text for each in ("not allowed", "COCO", "ReDWeb", "of udnie"))
    with safe_open("mine/a/v1/model.safetensors", "numpy") as file:
        assert json.loads(file.metadata()["stylezoo"])["terms"] == listed["terms"]


def test_a_parent_that_cannot_be_found_leaves_the_terms_open(tmp_path):
    add_version(tmp_path, "a", recipe={"parent": "gone@v1", "parent_sha256": "0" * 64}, **FREE)
    assert terms(tmp_path, "a")["commercial"] is None


def test_a_released_versions_terms_are_worked_out_from_its_config():
    found = terms(SHIPPED, "gravel-fine@v1")
    verdicts = {source["part"]: source["commercial"] for source in found["sources"]}
    assert verdicts == {"style": True, "photos": False, "loss network": True}
    assert found["commercial"] is False


def test_a_versions_folder_or_its_weights_alone_paint_as_its_name_does(zoo):
    shutil.copytree(zoo / "coarse/v1", "my+folder")
    shutil.copy(zoo / "fine/v1/model.safetensors", "model (1).safetensors")
    for style, name in {
        "my+folder": "coarse",
        Path("model (1).safetensors"): "fine",
        f"{zoo}/coarse/v1+model (1).safetensors": "coarse+fine",
    }.items():
        assert gap(stylezoo.load(style)(photo()), stylezoo.load(name, zoo)(photo())).max() == 0


def test_released_weights_are_known_by_their_hash():
    shutil.copy(SHIPPED / "udnie/v1/model.safetensors", "udnie@v1.safetensors")
    assert stylezoo.load("udnie@v1.safetensors").name == "udnie@v1"


def test_damaged_or_unknown_weights_are_refused(zoo):
    whole = (zoo / "fine/v1/model.safetensors").read_bytes()
    released = (SHIPPED / "udnie/v1/model.safetensors").read_bytes()
    for data, message in (
        (whole[:-9], "not a whole weights file"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "its own sha256"),
        (released[:-1] + bytes([released[-1] ^ 1]), "does not say what it is"),
    ):
        Path("a.safetensors").write_bytes(data)
        with pytest.raises(StylezooError, match=message):
            stylezoo.load("a.safetensors")
