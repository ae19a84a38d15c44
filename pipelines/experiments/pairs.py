"""Durand's claim, measured: a pair takes its shapes from one style and its grain from the other."""

from pathlib import Path

import typer

from stylezoo.config.recipe import COARSE_LOSS, FINE_LOSS, Loss
from stylezoo.config.workspace import read_profile
from stylezoo.data.download import local_file
from stylezoo.data.sharding import make_shards
from stylezoo.evaluation.metrics import Bench
from stylezoo.files import write_json
from stylezoo.images.io import load_image, save_image
from stylezoo.inference.stylizer import Stylizer
from stylezoo.locations import HOME, STARTER
from stylezoo.pipeline.planning import style_image
from stylezoo.zoo.pages import grid
from stylezoo.zoo.store import Zoo


def main(out: Path) -> None:
    """For each pair, the distance left to every module's style, at that module's scale."""
    zoo, shipped = Zoo(HOME / "zoo"), read_profile(HOME, "full").models
    coarse, fine = ([e.name for e in side if e and e.name in shipped] for side in grid(zoo.index))
    photos, shards = STARTER / "photos", out / "shards"
    make_shards(photos, photos, shards, held_out_count=8, short_side=288, credit="")
    benches = {}
    for name in coarse + fine:
        file = local_file(HOME / shipped[name]["style"], HOME / "downloads")
        save_image(style_image(load_image(file), Loss().style_size, name), out / f"{name}.png")
        benches[name] = Bench(shards, out / f"{name}.png")
    distances = {}
    for pair in (f"{first}+{second}" for first in coarse for second in fine):
        pictures = benches[coarse[0]].paint(Stylizer(zoo.checkpoints(pair)))
        distances[pair] = {
            name: round(
                bench.style_left(Loss(), FINE_LOSS if name in fine else COARSE_LOSS, pictures), 2
            )
            for name, bench in benches.items()
        }
    write_json(out.with_suffix(".json"), distances)


if __name__ == "__main__":
    typer.run(main)
