"""Score one fitted head on photos that it has never seen."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import typer
from fit import trunk_of
from pairs import bsds_boundaries, bsds_photos, redweb_pair, redweb_photos
from safetensors.torch import load_file
from torch import Tensor

from stylezoo.files import sha256_file, write_json
from stylezoo.hardware import pick_dtype
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_tensor
from stylezoo.losses.heads import new_head
from stylezoo.parallel import cores

# The benchmark tries 99 thresholds and keeps the best, so these two can only understate ODS.
THRESHOLDS = (0.55, 0.65)
DEPTH_GAPS = (0.02, 0.1)  # as shares of the range of a photo's depth map
BSDS = {
    "data": "BSDS500 (Arbeláez, Maire, Fowlkes and Malik 2011); boundaries by its annotators",
    "terms": "non-commercial research and education",
}
REDWEB = {"data": "ReDWeb V1 (Xian et al. 2018)", "terms": "research only"}


def match_counts(edges: np.ndarray, photo: Path) -> np.ndarray:
    """The BSDS benchmark on one photo: matched and all pixels, of truth and of prediction."""
    from pyEdgeEval.common.binary_label import evaluate_boundaries_threshold_multiple_gts as match
    from pyEdgeEval.preprocess import fast_nms

    thin = fast_nms(edges.astype(np.float64), r=1, s=5, m=1.01)
    return np.array(match(np.array(THRESHOLDS), thin, bsds_boundaries(photo)))


def misordered(predicted: Tensor, truth: Tensor) -> list[float]:
    """The share of random point pairs in the wrong order, of those farther apart than each gap."""
    a, b = torch.randint(truth.numel(), (2, 5000))
    true_gap, gap = (depth.flatten()[a] - depth.flatten()[b] for depth in (truth, predicted))
    wrong = (gap * true_gap <= 0).float()
    return [wrong[true_gap.abs() > least].mean().item() for least in DEPTH_GAPS]


@torch.no_grad()
def main(name: str, data: Path, weights: Path, out: Path, every: int = 1) -> None:
    torch.manual_seed(0)
    cpu, head = torch.device("cpu"), new_head(name)
    head.load_state_dict(load_file(weights))
    trunk, head = trunk_of(name, cpu, pick_dtype(cpu)), head.to(pick_dtype(cpu))
    if name.startswith("edge"):
        photos = bsds_photos(data, "test")[::every]
        maps = [
            head(trunk(to_tensor(load_image(photo)))).sigmoid()[0, 0].numpy() for photo in photos
        ]
        with ProcessPoolExecutor(cores()) as pool:
            found, true, right, drawn = sum(pool.map(match_counts, maps, photos))
        f_measure = 2 / (true / found + drawn / right)
        scores = {"ods": f_measure.max(), "threshold": THRESHOLDS[f_measure.argmax()]} | BSDS
    else:
        photos = redweb_photos(data)[1]
        errors = [
            misordered(F.interpolate(head(trunk(image)), depth.shape[2:], mode="bilinear"), depth)
            for image, depth in map(redweb_pair, photos)
        ]
        means = zip(DEPTH_GAPS, np.nanmean(errors, 0), strict=True)
        scores = {f"misordered_over_{gap:.0%}": mean for gap, mean in means} | REDWEB
    write_json(out, scores | {"held_out_photos": len(photos), "sha256": sha256_file(weights)})


if __name__ == "__main__":
    typer.run(main)
