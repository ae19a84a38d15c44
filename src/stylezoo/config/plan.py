"""A plan: all that decides a model's weights. Its hash keys checkpoints and finished runs."""

from pathlib import Path

from stylezoo.config.recipe import Recipe
from stylezoo.config.schema import Strict, validate
from stylezoo.errors import StylezooError
from stylezoo.files import read_json, sha256_file, sha256_json
from stylezoo.locations import PACKAGE

# The files whose content can change the weights. dvc.yaml's style stage depends on these.
TRAINING_CODE = (
    "data/stream.py",
    "images/*.py",
    "losses/fitted/depth.safetensors",
    "losses/fitted/edge.safetensors",
    "losses/heads.py",
    "losses/objective.py",
    "losses/palette.py",
    "losses/terms.py",
    "losses/trunks.py",
    "models/*.py",
    "training/optimizer.py",
    "training/step.py",
)
PLAN, STYLE, PARENT, LABEL = "plan.json", "style.png", "parent.safetensors", "label.json"


class Plan(Strict):
    recipe: Recipe
    style_sha256: str  # of the resized pixels, so a re-saved file is the same style
    data_sha256: str
    code_sha256: str

    @property
    def key(self) -> str:
        return sha256_json(self.model_dump())


def code_sha256() -> str:
    paths = [path for pattern in TRAINING_CODE for path in sorted(PACKAGE.glob(pattern))]
    return sha256_json([sha256_file(path) for path in paths])


def read_plan(folder: Path) -> Plan:
    if not (folder / PLAN).exists():
        raise StylezooError(f"{folder.name} has no plan yet; run `dvc repro style@{folder.name}`")
    return validate(Plan, read_json(folder / PLAN), folder / PLAN)
