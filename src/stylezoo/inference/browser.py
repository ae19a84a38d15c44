"""The ONNX files that the gallery's site runs, so that its JavaScript only passes tensors along.

`OPEN` turns a canvas's pixels into a network's input, as the stylizer would. Each chosen model
follows in turn, and `CLOSE` gives pixels again.
"""

from stylezoo.inference.export import Painting, finished, traced
from stylezoo.inference.portable import IR_VERSION, OPSET, ir
from stylezoo.inference.scale import AUTO_LEAST, AUTO_PIXELS
from stylezoo.zoo.store import SavedModel

SPREAD_LEVELS = 5  # each is a quarter as wide, so the last spans a picture of the working size


def _spread(level: int) -> str:
    """`opaque` as ONNX: `filled{level}` is `solid{level}` with its hidden pixels spread over."""
    if level == SPREAD_LEVELS:
        return f"filled{level} = Slice(solid{level}, zeroth, three, first)"
    deeper = level + 1
    return f"""
        colors{level}, alpha{level} = Split<axis=1>(solid{level}, parts)
        visible{level} = Greater(alpha{level}, zero)
        ones{level} = Cast<to=1>(visible{level})
        straight{level} = Concat<axis=1>(colors{level}, ones{level})
        seen{level} = Mul(straight{level}, ones{level})
        mean{level} = AveragePool<kernel_shape=[4, 4], strides=[4, 4], pads=[0, 0, 3, 3]>(
            seen{level})
        share{level} = Gather<axis=1>(mean{level}, three)
        divisor{level} = Max(share{level}, tiny)
        solid{deeper} = Div(mean{level}, divisor{level})
        {_spread(deeper)}
        shape{level} = Shape(colors{level})
        backdrop{level} = Resize<mode="linear">(filled{deeper}, , , shape{level})
        filled{level} = Where(visible{level}, colors{level}, backdrop{level})
    """


OPEN = f"""
open (uint8[1, H, W, 4] pixels) => (float[1, 3, h, w] image, uint8[1, h, w, 4] photo)
<
    float area = {{{AUTO_PIXELS}}}, float least = {{{AUTO_LEAST}}}, float white = {{255}},
    float zero = {{0}}, float one = {{1}}, float tiny = {{1e-6}}, int64[2] parts = {{3, 1}},
    int64[1] zeroth = {{0}}, int64[1] first = {{1}}, int64[1] three = {{3}},
    int64[2] one_rgba = {{1, 4}}
>
{{
    # `working_size` at the scale "auto", and `resized`
    shape = Shape(pixels)
    whole_sides = Slice(shape, first, three)
    sides = Cast<to=1>(whole_sides)
    count = ReduceProd(sides)
    ratio = Div(count, area)
    root = Sqrt(ratio)
    slight = Less(root, least)
    scale = Where(slight, one, root)
    exact = Div(sides, scale)
    rounded = Round(exact)
    positive = Max(rounded, one)
    small_sides = Cast<to=7>(positive)
    size = Concat<axis=0>(one_rgba, small_sides)
    planes = Transpose<perm=[0, 3, 1, 2]>(pixels)
    small = Resize<mode="cubic", antialias=1, cubic_coeff_a=-0.5, exclude_outside=1>(
        planes, , , size)
    photo = Transpose<perm=[0, 2, 3, 1]>(small)
    levels = Cast<to=1>(small)
    solid0 = Div(levels, white)
    {_spread(0)}
    image = Identity(filled0)
}}
"""

CLOSE = """
close (float[1, 3, h, w] image, uint8[1, h, w, 4] photo) => (uint8[1, h, w, 4] pixels)
<float white = {255}, int64[1] three = {3}>
{
    exact = Mul(image, white)
    rounded = Round(exact)
    planes = Cast<to=2>(rounded)
    colors = Transpose<perm=[0, 2, 3, 1]>(planes)
    alpha = Gather<axis=3>(photo, three)
    pixels = Concat<axis=3>(colors, alpha)
}
"""


def compiled(graph: str) -> bytes:
    model = ir.from_onnx_text(f'<ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>{graph}')
    return bytes(ir.to_proto(model).SerializeToString())


class Exporter:
    """Float32 exports of single models. Tracing is slow, so each architecture is traced once."""

    def __init__(self) -> None:
        self.graphs: dict[str, ir.Model] = {}

    def __call__(self, saved: SavedModel) -> bytes:
        model, architecture = Painting([saved]), saved.config["architecture"]
        if architecture not in self.graphs:
            self.graphs[architecture] = traced(model)
        graph = ir.from_proto(ir.to_proto(self.graphs[architecture]))
        for name, tensor in model.state_dict().items():
            if name in graph.graph.initializers:  # a batch norm's count is not
                graph.graph.initializers[name].const_value = ir.tensor(tensor.numpy(), name=name)
        return finished(graph, [saved])
