"""A recipe trains to the same weights until `TRAINING_VERSION` is raised.

After a change that is meant, raise it and run this file as a script to record the new figures.
"""

import json
import tempfile
from pathlib import Path

import pytest
import torch
from helpers import photo

from stylezoo.config.plan import TRAINING_VERSION
from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.data.sharding import make_shards
from stylezoo.data.stream import Photos
from stylezoo.images.tensors import to_tensor
from stylezoo.training.step import Trainer

RECORDED = Path(__file__).with_name("trained.json")
# An untrained pyramid magnifies rounding, so its later steps differ between processors.
CASES = {
    "generator": {"kind": "generator", "steps": 3},
    "coarse": {"kind": "coarse", "steps": 3},
    "pyramid": {"kind": "coarse", "steps": 1, "preset": "durand", "loss": {"palette": 3}},
    "fine": {"kind": "fine", "steps": 3},
    "durand": {"kind": "fine", "steps": 3, "preset": "durand", "jitter": 0, "zoom": 1},
}


def fingerprint(case, folder):
    """With the kind's defaults, the first step's terms and how far the weights move."""
    (folder / "photos").mkdir()
    for name in ("bison", "cow", "petra", "sheep"):
        photo(128, 96, name).save(folder / "photos" / f"{name}.png")
    shards, photos = folder / "shards", folder / "photos"
    make_shards(photos, photos, shards, held_out_count=1, short_side=96, credit="")
    small = {"batch": 2, "crop": 64, "precision": "float32", "learning_rate": 1e-3}
    small |= {"draft": 0}  # or the first step would lack terms
    recipe = Recipe.model_validate(with_defaults(CASES[case] | small))
    trainer = Trainer(recipe, to_tensor(photo(96, 96, "jaguar")), Photos(shards, "train"))

    def weights():
        return torch.cat([x.detach().flatten() for x in trainer.network.parameters()])

    before = weights()
    first, *_ = (trainer.take_means() for _ in trainer.steps())
    moved = weights() - before
    return first | {"moved": moved.norm().item(), "weights": weights().norm().item()}


@pytest.mark.parametrize("case", CASES)
def test_training_changes_only_with_its_version(case, tmp_path):
    recorded = json.loads(RECORDED.read_text())
    assert recorded["version"] == TRAINING_VERSION
    assert fingerprint(case, tmp_path) == pytest.approx(recorded[case], rel=0.01, abs=1e-5)


if __name__ == "__main__":
    figures = {"version": TRAINING_VERSION}
    for each in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            figures[each] = fingerprint(each, Path(scratch))
    RECORDED.write_text(json.dumps(figures, indent=2) + "\n")
