import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import ROOT, gap, photo, run
from onnxconverter_common.float16 import convert_float_to_float16
from safetensors.torch import load, save

import stylezoo
from stylezoo import StylezooError
from stylezoo.images.tensors import to_image, to_tensor
from stylezoo.inference.export import Exported, export_onnx
from stylezoo.inference.ranges import PEAK, measure_peaks
from stylezoo.zoo.store import Zoo

SHIPPED = Zoo(ROOT / "zoo")
PHOTO_MODELS = [entry.ref for entry in SHIPPED.index.entries if not entry.texture]
PAIR = "composition-coarse@v2+gravel-fine"  # the pyramid, with its colour layer
IMAGE = photo(131, 77, "bison")


def library(style, image=IMAGE, zoo=SHIPPED.location, seed=0):
    return stylezoo.load(style, zoo, "cpu", "float32")(image, seed=seed)


def in_onnx_runtime(path, pixels):
    return onnxruntime.InferenceSession(path).run(["styled"], {"image": pixels})[0]


def in_opencv(path, pixels):
    net = cv2.dnn.readNetFromONNX(path)
    net.setInput(pixels)
    return net.forward()


def painted(runtime, path, uint8):
    if uint8:
        return runtime(path, np.asarray(IMAGE)[None])[0]
    return 255 * runtime(path, to_tensor(IMAGE).contiguous().numpy())[0].transpose(1, 2, 0)


@pytest.mark.parametrize(
    ("style", "half", "uint8"),
    [
        ("starry-night", False, False),
        ("starry-night", True, True),
        ("udnie@v2", True, False),
        (PAIR, False, True),
        (PAIR, True, False),
        ("composition-coarse+gravel-fine", True, True),
    ],
)
def test_a_static_file_runs_in_onnx_runtime_and_opencv(style, half, uint8):
    export_onnx(SHIPPED.saved_models(style), Path("a.onnx"), 0, half, uint8, IMAGE.size)
    model = onnx.load("a.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 8
    kernels = {node.input[1] for node in model.graph.node if node.op_type == "Conv"}
    weights = [each for each in model.graph.initializer if each.name in kernels]
    largest = max(weights, key=lambda each: np.prod(each.dims))
    assert largest.data_type == (onnx.TensorProto.FLOAT16 if half else onnx.TensorProto.FLOAT)
    for runtime in (in_onnx_runtime, in_opencv):
        assert gap(painted(runtime, "a.onnx", uint8), library(style)).mean() < (2 if half else 0.6)


@pytest.mark.parametrize(
    ("style", "size"),
    [("brush", (640, 480)), ("johnson", (40, 30)), ("fire+fine-texture", (41, 9))],
)
def test_other_architectures_and_sizes_run_in_opencv(zoo, style, size):
    export_onnx(Zoo(zoo).saved_models(style), Path("a.onnx"), uint8=True, size=size)
    styled = in_opencv("a.onnx", np.asarray(photo(*size))[None])[0]
    assert gap(styled, library(style, photo(*size), zoo)).mean() < 0.6


@pytest.mark.filterwarnings("ignore:the float32 number")
@pytest.mark.parametrize("style", ["brush", PAIR])
def test_onnx_runtime_matches_at_any_batch_and_size_and_after_conversion(zoo, style):
    zoo = SHIPPED.location if style == PAIR else zoo
    export_onnx(Zoo(zoo).saved_models(style), Path("a.onnx"), seed=3)
    onnx.save(convert_float_to_float16(onnx.load("a.onnx"), keep_io_types=True), "half.onnx")
    converted = painted(in_onnx_runtime, "half.onnx", uint8=False)
    assert gap(converted, library(style, IMAGE, zoo, seed=3)).mean() < 2
    assert b"stylezoo/" not in Path("a.onnx").read_bytes()
    torch.manual_seed(0)
    # One row has an all but singular colour covariance, which magnifies rounding.
    for shape, atol in (((1, 3, 77, 131), 2e-3), ((3, 3, 64, 96), 2e-3), ((1, 3, 1, 33), 2e-2)):
        images = torch.rand(shape)
        styled = in_onnx_runtime("a.onnx", images.numpy())
        np.testing.assert_allclose(styled, library(style, images, zoo, seed=3), atol=atol)


def test_the_command_writes_a_half_precision_file_for_bytes_of_any_size():
    run("stylezoo", "export", "great-wave", "--half", "--uint8", "--seed=2", "-o", "a.onnx")
    styled = painted(in_onnx_runtime, "a.onnx", uint8=True)
    assert styled.dtype == np.uint8 and gap(styled, library("great-wave", seed=2)).mean() < 2
    (described,) = json.loads(onnx.load("a.onnx").metadata_props[0].value)
    assert described["name"].startswith("great-wave@v") and "Hokusai" in str(described["credits"])


@pytest.mark.parametrize("size", ["12", "0x5", "9000x9000"])
def test_a_bad_size_is_refused(size):
    command = "stylezoo", "export", "udnie", "-o", "a.onnx", "--size", size
    assert run(*command, status=1).startswith("stylezoo: --size takes")


@pytest.mark.parametrize("style", PHOTO_MODELS)
def test_every_shipped_model_survives_true_float16(style):
    """On a CPU, both runtimes widen float16 and so would hide an overflow. Torch doesn't."""
    image = photo(64, 48, "bison")
    model = Exported(SHIPPED.saved_models(style), 0, half=True, uint8=False)
    styled = model(to_tensor(image))
    assert styled.isfinite().all() and gap(to_image(styled), library(style, image)).mean() < 2


def test_shrinking_the_activations_changes_nothing_else():
    image, paint = to_tensor(IMAGE), stylezoo.load("udnie@v2", SHIPPED.location, "cpu", "float32")
    model = Exported(SHIPPED.saved_models("udnie@v2"), 0, half=False, uint8=False)
    assert max(measure_peaks(paint.painter, lambda: paint(image)).values()) > 65504
    assert max(measure_peaks(model, lambda: model(image)).values()) < 100 * PEAK
    torch.testing.assert_close(model(image), paint(image), atol=1e-5, rtol=0)


def test_a_model_that_cannot_fit_float16_is_refused(zoo):
    (saved,) = Zoo(zoo).saved_models("johnson")
    weights = load(saved.weights)
    weights["body.0.0.weight"] *= 1e6
    with pytest.raises(StylezooError, match="without --half"):
        export_onnx([replace(saved, weights=save(weights))], Path("a.onnx"), half=True)
