"""Cheng's Figs. 8 to 11: the arms at equal style distance, and their depth and edge maps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from common import DEVICE, OUT, PARAMS, ZOO, write_figure, write_table

from stylezoo.evaluation.judges import DEPTH_RANGE, Judges
from stylezoo.evaluation.previews import starter_photo
from stylezoo.files import read_json
from stylezoo.images.tensors import to_image, to_tensor
from stylezoo.inference.stylizer import Stylizer

Scores = dict[str, Any]
ERRORS = ("depth_rmse", "edge_rmse")
PHOTOS = ("astronaut", "horse")
SIDE = 256


def control_at(style_left: float, controls: Iterable[Scores], metric: str) -> float | None:
    """What more content weight alone scores at this style distance, if the controls span it."""
    distances, values = zip(*sorted((c["style_left"], c[metric]) for c in controls), strict=True)
    if not distances[0] <= style_left <= distances[-1]:
        return None
    return float(np.interp(np.log(style_left), np.log(distances), values))


def _is_control(scores: Scores) -> bool:
    return not (scores["loss"]["edge"] or scores["loss"]["depth"])


def _weights(scores: Scores) -> list[str]:
    return [f"{scores['loss'][term]:g}" for term in ("content", "edge", "depth")]


def _rows(arms: list[Scores]) -> Iterator[list[str]]:
    for scores in arms:
        row = [", ".join(_weights(scores)), f"{scores['style_left']:.3f}"]
        for metric in (*ERRORS, "image_ssim"):
            control = control_at(scores["style_left"], filter(_is_control, arms), metric)
            change = f" ({scores[metric] / control - 1:+.0%})" if control else " (no control)"
            row.append(f"{scores[metric]:.3f}{'' if _is_control(scores) else change}")
        yield row


def _draw(ref: str, name: str, arms: dict[str, Scores]) -> None:
    (parent,), judges = ZOO.checkpoints(ref), Judges(DEVICE)
    photo = to_tensor(starter_photo(name, SIDE)).to(DEVICE)
    pictures = {"photo": photo}
    for arm, scores in arms.items():
        weights = (OUT / "arms" / arm / f"{ref}.safetensors").read_bytes()
        caption = "content {}, edge {}, depth {}".format(*_weights(scores))
        pictures[caption] = Stylizer([replace(parent, weights=weights)])(photo)
    columns = []
    for caption, picture in pictures.items():
        maps = judges.maps(picture)
        shown = (picture, 0.5 - maps["depth"] / DEPTH_RANGE, 1 - maps["edge"])
        images = [to_image(each).resize((SIDE, SIDE)) for each in shown]
        columns.append(zip((caption, "", ""), images, strict=True))
    write_figure(OUT / "ablation" / f"{ref.partition('@')[0]}.jpg", [*zip(*columns, strict=True)])


def main() -> None:
    header = ["Content, edge, depth", "Style left", "Depth RMSE", "Edge RMSE", "Image SSIM"]
    for index, ref in enumerate(PARAMS["styles"]):
        arms = {arm: read_json(OUT / "arms" / arm / f"{ref}.json") for arm in PARAMS["arms"]}
        write_table(
            OUT / "ablation" / f"{ref.partition('@')[0]}.md", header, _rows([*arms.values()])
        )
        _draw(ref, PHOTOS[index % len(PHOTOS)], arms)


if __name__ == "__main__":
    main()
