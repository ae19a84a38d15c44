"""What a release painted and stored. Nothing in released/ is ever made again.

After publishing the first version of a new architecture, run this file to add its picture.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, add_version, gap, run
from safetensors.torch import load_file

import stylezoo
from stylezoo.config.recipe import Recipe
from stylezoo.config.workspace import Workspace
from stylezoo.data.stream import Photos
from stylezoo.files import read_json
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.inference.stylizer import Stylizer
from stylezoo.models import ARCHITECTURES, dump_network
from stylezoo.tracking.record import Run
from stylezoo.tracking.replay import replay
from stylezoo.tracking.store import Store
from stylezoo.training.checkpoint import load_checkpoint
from stylezoo.training.step import Trainer
from stylezoo.zoo.store import SavedModel, Zoo

RELEASED = Path(__file__).with_name("released")
PICTURES, SHIPPED = RELEASED / "pictures", Zoo(ROOT / "zoo")


def johnson():
    """No shipped version has this architecture, so its weights are NumPy's frozen random stream."""
    network, config = ARCHITECTURES["johnson"](), SHIPPED.saved_models("udnie@v1")[0].config
    numbers = np.random.RandomState(0)
    for _, weights in sorted(network.state_dict().items()):
        if weights.ndim == 4:
            spread = 0.5 / weights[0].numel() ** 0.5
            weights.copy_(torch.tensor(numbers.normal(0, spread, weights.shape)))
        elif weights.ndim == 1:
            weights.copy_(torch.tensor(numbers.uniform(0.2, 0.6, weights.shape)))
    return SavedModel("johnson", config | {"architecture": "johnson"}, dump_network(network))


def painted(style):
    saved_models = [johnson()] if style == "johnson" else SHIPPED.saved_models(style)
    paint, photo = Stylizer(saved_models, "cpu", "float32"), load_image(RELEASED / "photo.png")
    return paint.texture(photo.size, seed=3) if paint.is_texture else paint(photo, seed=3, scale=1)


def architecture(ref):
    return SHIPPED.config(SHIPPED.index.find(ref))["architecture"]


def without_a_picture():
    """One shipped version for each architecture that has no picture yet."""
    have = {architecture(path.stem) for path in PICTURES.glob("*@*.png") if "+" not in path.stem}
    each = {architecture(entry.ref): entry.ref for entry in SHIPPED.index.entries}
    return [ref for name, ref in each.items() if name not in have]


@pytest.mark.parametrize("style", sorted(path.stem for path in PICTURES.glob("*.png")))
def test_a_released_version_paints_as_it_did(style):
    # Another processor may round a few values the other way.
    difference = gap(painted(style), load_image(PICTURES / f"{style}.png"))
    assert difference.max() <= 1 and difference.mean() < 0.01


def test_every_shipped_architecture_has_a_picture():
    assert without_a_picture() == [], "run `python tests/test_released.py`"


@pytest.fixture
def stored(workspace):
    """The parameters, shards, plan, stopped run and zoo of a workspace of commit c486083."""
    shutil.copytree(RELEASED / "workspace", workspace, dirs_exist_ok=True)
    shutil.copytree(ROOT / "zoo/gravel-fine/v1", workspace / "zoo/gravel-fine/v1")
    return Workspace(workspace)


def test_a_released_zoo_takes_new_versions_and_its_gallery_is_known_as_ours(stored):
    assert add_version(stored.zoo, "gravel-fine")[0].version == 2
    run("stylezoo", "promote", "gravel-fine@v1", cwd=stored.root)
    run("stylezoo", "verify", "--zoo", stored.zoo)
    assert "gravel-fine@v2" in (stored.zoo / "_gallery/gravel-fine.html").read_text()
    assert stylezoo.load("gravel-fine", stored.zoo).name == "gravel-fine@v1"


def test_released_shards_and_a_stopped_run_open_whole(stored):

    (stopped,) = Run.all(stored.runs)
    recipe = Recipe.model_validate(read_json(stored.plan("toy") / "plan.json")["recipe"])
    style = to_tensor(load_image(stored.plan("toy") / "style.png"))
    state = Trainer(recipe, style, Photos(stored.shards("coco"), "train")).state()
    assert load_checkpoint(stopped.checkpoint, state)[0] == 21
    saved = load_file(stopped.checkpoint)
    assert saved.keys() == state.keys() and all(saved[key].equal(state[key]) for key in saved)
    replay(store := Store(stored.root), stopped)
    (tracked,) = store.client.search_runs([store.experiment])
    assert tracked.info.status == "KILLED"
    assert tracked.data.metrics["train/total"] == pytest.approx(3.11885)


if __name__ == "__main__":
    for ref in without_a_picture():
        painted(ref).save(PICTURES / f"{ref}.png", optimize=True)
