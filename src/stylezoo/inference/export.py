"""ONNX export, with dynamic batch, height and width."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from stylezoo.errors import missing_extra
from stylezoo.files import atomic
from stylezoo.inference.painter import Painter
from stylezoo.models.noise import Noise
from stylezoo.zoo.store import Checkpoint


class _Exported(nn.Module):
    def __init__(self, checkpoints: list[Checkpoint], seed: int) -> None:
        super().__init__()
        cpu = torch.device("cpu")
        self.painter, self.noise = Painter(checkpoints, cpu, torch.float32), Noise(seed, cpu)

    def forward(self, image: Tensor) -> Tensor:
        return self.painter.forward(image, self.noise)


def export_onnx(checkpoints: list[Checkpoint], path: Path, seed: int = 0) -> None:
    """One input, `image`, and one output, `styled`: N×3×H×W float32, 0 to 1. Noise is built in."""
    if not find_spec("onnxscript"):
        raise missing_extra("onnx")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Exported(checkpoints, seed).eval(),
            (torch.rand(2, 3, 203, 171),),
            input_names=["image"],
            output_names=["styled"],
            dynamic_shapes=({0: "batch", 2: "height", 3: "width"},),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this computer's paths
    with atomic(path) as draft:
        draft.write_bytes(program.model_proto.SerializeToString())
