"""Cheng's Figs. 8 to 11: the arms at equal style distance, and their depth and edge maps."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from common import DEVICE, OUT, PARAMS, write_figure, write_table

from stylezoo.evaluation.judges import DEPTH_RANGE, Judges
from stylezoo.evaluation.metrics import bare_saved_model
from stylezoo.evaluation.previews import starter_photo
from stylezoo.files import read_json
from stylezoo.images.tensors import to_image, to_tensor
from stylezoo.inference.stylizer import Stylizer

Scores = dict[str, Any]
STYLES = ("style_left", "style_distance")
ERRORS = ("depth_rmse", "edge_rmse")
PHOTOS = ("astronaut", "horse")
SIDE = 256


def control_at(style: str, at: float, controls: Iterable[Scores], metric: str) -> float | None:
    """What more content weight alone scores at this style distance, if the controls span it."""
    distances, values = zip(*sorted((c[style], c[metric]) for c in controls), strict=True)
    if not distances[0] <= at <= distances[-1]:
        return None
    return float(np.interp(np.log(at), np.log(distances), values))


def _is_control(scores: Scores) -> bool:
    loss = scores["recipe"]["loss"]
    return not (loss["edge"] or loss["depth"])


def _weights(scores: Scores) -> list[str]:
    return [f"{scores['recipe']['loss'][term]:g}" for term in ("content", "edge", "depth")]


def _rows(arms: dict[str, Scores]) -> Iterator[list[str]]:
    controls = [*filter(_is_control, arms.values())]

    def change(scores: Scores, style: str, metric: str) -> str:
        control = control_at(style, scores[style], controls, metric)
        return f"{scores[metric] / control - 1:+.0%}" if control else "none"

    for arm, scores in arms.items():
        row = [arm, ", ".join(_weights(scores)), *(f"{scores[style]:.3f}" for style in STYLES)]
        for metric in ERRORS:
            changes = ", ".join(change(scores, style, metric) for style in STYLES)
            row.append(f"{scores[metric]:.3f}{'' if _is_control(scores) else f' ({changes})'}")
        yield row


def _draw(name: str, photo_name: str, arms: dict[str, Scores]) -> None:
    judges, photo = Judges(DEVICE), to_tensor(starter_photo(photo_name, SIDE)).to(DEVICE)
    pictures = {"photo": photo}
    for arm, scores in arms.items():
        weights = (OUT / "arms" / arm / f"{name}.safetensors").read_bytes()
        saved = bare_saved_model(scores["recipe"]["architecture"], weights)
        pictures[arm] = Stylizer([saved])(photo)
    columns = []
    for caption, picture in pictures.items():
        maps = judges.maps(picture)
        shown = (picture, 0.5 - maps["depth"] / DEPTH_RANGE, 1 - maps["edge"])
        images = [to_image(each).resize((SIDE, SIDE)) for each in shown]
        columns.append(zip((caption, "", ""), images, strict=True))
    write_figure(OUT / "ablation" / f"{name}.jpg", [*zip(*columns, strict=True)])


def main() -> None:
    header = ["Arm", "Content, edge, depth", "Gram", "ResNet", "Depth RMSE", "Edge RMSE"]
    for index, name in enumerate(PARAMS["styles"]):
        arms = {arm: read_json(OUT / "arms" / arm / f"{name}.json") for arm in PARAMS["arms"]}
        write_table(OUT / "ablation" / f"{name}.md", header, _rows(arms))
        _draw(name, PHOTOS[index % len(PHOTOS)], arms)


if __name__ == "__main__":
    main()
