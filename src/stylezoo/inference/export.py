"""ONNX export of a model or a pair, as the stylizer runs it."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from stylezoo.errors import StylezooError
from stylezoo.files import write_bytes
from stylezoo.images.io import load_image
from stylezoo.images.tensors import to_dtype, to_float, to_tensor
from stylezoo.inference.painter import Painter
from stylezoo.inference.portable import OPSET, ir, make_portable
from stylezoo.inference.ranges import measure_peaks, shrink_activations
from stylezoo.locations import STARTER
from stylezoo.models.noise import Noise
from stylezoo.zoo.store import SavedModel

CPU = torch.device("cpu")
HALF_LIMIT = torch.finfo(torch.float16).max / 4  # other photos reach higher than the one we try


class Painting(nn.Module):
    """What an ONNX file computes."""

    def __init__(self, saved_models: list[SavedModel], seed: int = 0, uint8: bool = False) -> None:
        super().__init__()
        self.painter, self.uint8 = Painter(saved_models, CPU, torch.float32), uint8
        self.noise = Noise(seed, CPU)
        self.eval()

    def forward(self, image: Tensor) -> Tensor:
        if self.uint8:
            image = to_float(image).permute(0, 3, 1, 2)
        # Noise that seems to depend on the image keeps the layers it feeds from being constants,
        # which OpenCV 4 can't run and which would be large if stored.
        zero = 0 * image[:1, :1, :1, :1]
        styled = self.painter(image, lambda *window: self.noise(*window) + zero)
        return to_dtype(styled.permute(0, 2, 3, 1), torch.uint8) if self.uint8 else styled


class Exported(Painting):
    """The same, with activations that fit in float16."""

    def __init__(self, saved_models: list[SavedModel], seed: int, half: bool, uint8: bool) -> None:
        super().__init__(saved_models, seed, uint8)
        photo = to_tensor(load_image(STARTER / "photos" / "astronaut.jpg").resize((256, 256)))

        def peaks() -> dict[nn.Module, float]:
            return measure_peaks(self, lambda: self.painter(photo, self.noise))

        shrink_activations(self, peaks())
        if half:
            if not (peak := max(peaks().values())) < HALF_LIMIT:
                raise StylezooError(
                    f"this model's activations reach {peak:.0f}, too much for float16; "
                    "export it without --half"
                )
            for layer in self.modules():
                if isinstance(layer, nn.Conv2d | nn.BatchNorm2d):
                    layer.half()
        self.eval()


@contextmanager
def _quietly() -> Iterator[None]:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _description(saved: SavedModel) -> dict[str, object]:
    """What the file was made from, so that credits and terms travel with it."""
    config = saved.config
    credits = {part: config[part]["credit"] for part in ("style", "data")}
    return {"name": saved.name, "credits": credits, "terms": config.get("terms")}


def traced(model: Painting, size: tuple[int, int] | None = None) -> ir.Model:
    """The model's graph, in which each tensor of its state is still an initializer of that name."""
    count, (width, height) = (1, size) if size else (2, (171, 203))
    example = (
        torch.zeros(count, height, width, 3, dtype=torch.uint8)
        if model.uint8
        else torch.zeros(count, 3, height, width)
    )
    places = (0, 1, 2) if model.uint8 else (0, 2, 3)
    axes = dict(zip(places, ("batch", "height", "width"), strict=True))
    with _quietly():
        program = torch.onnx.export(
            model,
            (example,),
            input_names=["image"],
            output_names=["styled"],
            dynamic_shapes=None if size else (axes,),
            opset_version=OPSET,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def finished(graph: ir.Model, saved_models: list[SavedModel]) -> bytes:
    with _quietly():
        make_portable(graph)
    graph.metadata_props["stylezoo"] = json.dumps(list(map(_description, saved_models)))
    return bytes(ir.to_proto(graph).SerializeToString())


def export_onnx(
    saved_models: list[SavedModel],
    path: Path,
    seed: int = 0,
    half: bool = False,
    uint8: bool = False,
    size: tuple[int, int] | None = None,
) -> None:
    """One input, `image`, and one output, `styled`. Noise is built in.

    They are N×3×H×W float32 from 0 to 1, or with `uint8` N×H×W×3 bytes. With a `size`, which is
    (width, height), N is 1 and every shape is static.
    """
    graph = traced(Exported(saved_models, seed, half, uint8), size)
    write_bytes(path, finished(graph, saved_models))
