"""One arm of Cheng's ablation: a generator for each style, and its scores by the judges."""

from dataclasses import replace

import typer
from common import DEVICE, OUT, PARAMS, ZOO, held_out, style_of

from stylezoo.config.recipe import Recipe, with_defaults
from stylezoo.config.schema import merged, validate
from stylezoo.data.stream import Photos
from stylezoo.evaluation.judges import Judges
from stylezoo.evaluation.metrics import Bench
from stylezoo.files import write_bytes, write_json
from stylezoo.inference.stylizer import Stylizer
from stylezoo.models import dump_network
from stylezoo.training.loop import train_in_memory


def main(arm: str) -> None:
    settings = merged(PARAMS["recipe"], {"loss": PARAMS["arms"][arm]})
    recipe = validate(Recipe, with_defaults(settings), "params.yaml", "arms", arm)
    for ref in PARAMS["styles"]:
        (parent,), bench = ZOO.checkpoints(ref), Bench(held_out(), style_of(ref))
        photos = Photos(OUT / "shards", "train")
        weights = dump_network(train_in_memory(recipe, bench.style, photos, parent.weights))
        pictures = bench.paint(Stylizer([replace(parent, weights=weights)]))
        scores = bench.mean(Judges(DEVICE).compare, pictures)
        scores["style_left"] = bench.style_left(recipe.loss, pictures)
        write_bytes(OUT / "arms" / arm / f"{ref}.safetensors", weights)
        write_json(OUT / "arms" / arm / f"{ref}.json", scores | {"loss": recipe.loss.model_dump()})


if __name__ == "__main__":
    typer.run(main)
