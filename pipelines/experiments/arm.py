"""One arm of Cheng's ablation, or their parent: a generator for each style, and its scores."""

import typer
from common import DEVICE, OUT, PARAMS, held_out

from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.config.schema import merged, validate
from stylezoo.data.stream import Photos
from stylezoo.evaluation.judges import Judges
from stylezoo.evaluation.likeness import Likeness
from stylezoo.evaluation.metrics import Bench, bare_saved_model
from stylezoo.files import write_bytes, write_json
from stylezoo.images.tensors import to_tensor
from stylezoo.inference.stylizer import Stylizer
from stylezoo.models import dump_network
from stylezoo.pipeline.shipped import painting_of
from stylezoo.training.loop import train_in_memory
from stylezoo.training.step import Trainer
from stylezoo.zoo.writing import halved


def train(arm: str | None, name: str) -> None:
    settings = merged(PARAMS["recipe"], PARAMS["arms"][arm] if arm else PARAMS["parent"])
    recipe = validate(Recipe, with_defaults(settings), "params.yaml", arm or "parent")
    bench = Bench(held_out(), to_tensor(painting_of(name, recipe.loss.style_size)))
    parent = (OUT / "parent" / f"{name}.safetensors").read_bytes() if arm else None
    trainer = Trainer(recipe, bench.style, Photos(OUT / "shards", "train"), parent)
    weights = halved(dump_network(train_in_memory(trainer)))

    pictures, judges = (
        bench.paint(Stylizer([bare_saved_model(recipe.architecture, weights)])),
        Judges(DEVICE),
    )
    scores = bench.mean(judges.compare, pictures) | {
        "style_left": bench.style_left(recipe.loss, pictures),
        "style_distance": Likeness(judges.trunk, painting_of(name)).distance(
            pictures, bench.photos
        ),
    }
    folder = OUT / "arms" / arm if arm else OUT / "parent"
    write_bytes(folder / f"{name}.safetensors", weights)
    write_json(folder / f"{name}.json", scores | {"recipe": recipe.model_dump()})


def main(arm: str | None = None) -> None:
    for name in PARAMS["styles"]:
        train(arm, name)


if __name__ == "__main__":
    typer.run(main)
