"""A plan: all that decides a model's weights. Its hash keys checkpoints and finished runs."""

from pathlib import Path

from stylezoo.config.recipe import Recipe
from stylezoo.config.schema import Strict, validate
from stylezoo.errors import StylezooError
from stylezoo.files import read_json, sha256_json

# Raise this whenever a recipe would train to other weights: every model is then trained afresh.
# tests/test_training_version.py notices such a change.
TRAINING_VERSION = 3
PLAN, STYLE, PARENT, LABEL = "plan.json", "style.png", "parent.safetensors", "label.json"
PAINTING, PAINTING_SIDE = "painting.png", 768  # the style at the largest size that it is judged at


class Plan(Strict):
    recipe: Recipe
    style_sha256: str  # of the resized pixels, so a re-saved file is the same style
    data_sha256: str
    training_version: int

    @property
    def key(self) -> str:
        """A key at its default doesn't count, so a new parameter retrains nothing."""
        return sha256_json(self.model_dump(exclude_defaults=True))


def read_plan(folder: Path) -> Plan:
    if not (folder / PLAN).exists():
        raise StylezooError(f"{folder.name} has no plan yet; run `dvc repro style@{folder.name}`")
    if (values := read_json(folder / PLAN)).get("training_version") != TRAINING_VERSION:
        raise StylezooError(
            f"{folder.name}'s plan is of another release; run `stylezoo stage style {folder.name}`"
        )
    return validate(Plan, values, folder / PLAN)
