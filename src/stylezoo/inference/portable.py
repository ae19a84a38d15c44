"""Making an ONNX graph plain enough for older runtimes, and for OpenCV."""

from stylezoo import __version__
from stylezoo.errors import missing_extra

try:
    from onnxscript import ir, optimizer
except ImportError as error:
    raise missing_extra("onnx") from error

OPSET, IR_VERSION = 18, 8


def _reshape_for_unsqueeze(graph: ir.Graph) -> None:
    """OpenCV 4 can add only one axis at a time."""
    for node in graph:
        shape = node.outputs[0].shape
        if node.op_type == "Unsqueeze" and shape is not None and shape.is_static():
            name = f"{node.outputs[0].name}_shape"
            sides = ir.Value(name=name, const_value=ir.tensor(shape.numpy(), ir.DataType.INT64))
            graph.register_initializer(sides)
            node.op_type = "Reshape"
            node.replace_input_with(1, sides)


def _spell_out_zeros(graph: ir.Graph) -> None:
    """Converters to float16 change the type of a stated value, and overlook the default one."""
    for node in graph:
        if node.op_type == "ConstantOfShape" and "value" not in node.attributes:
            node.attributes.add(ir.AttrTensor("value", ir.tensor([0.0], ir.DataType.FLOAT)))


def _cast(value: ir.Value, dtype: ir.DataType) -> ir.Node:
    return ir.node("Cast", [value], {"to": dtype})


def _norm_in_float32(graph: ir.Graph) -> None:
    """OpenCV 5 computes in float32, and refuses a layer norm whose scale is float16."""
    for node in list(graph):
        if node.op_type == "LayerNormalization" and node.outputs[0].dtype == ir.DataType.FLOAT16:
            casts = [_cast(value, ir.DataType.FLOAT) for value in node.inputs if value]
            norm = ir.node(node.op_type, [cast.outputs[0] for cast in casts], node.attributes)
            back = _cast(norm.outputs[0], ir.DataType.FLOAT16)
            ir.convenience.replace_nodes_and_values(
                graph, node, [node], [*casts, norm, back], node.outputs[:1], back.outputs
            )


def make_portable(model: ir.Model) -> None:
    _norm_in_float32(model.graph)
    # Every constant is worked out here, a static file's noise included: OpenCV 4 can't.
    optimizer.optimize_ir(model, output_size_limit=2**31, should_fold=lambda _: True)
    graph = model.graph
    _reshape_for_unsqueeze(graph)
    _spell_out_zeros(graph)
    optimizer.remove_unused_nodes(model)
    results = (value for node in graph for value in node.outputs)
    for part in (graph, *graph, *graph.inputs, *graph.initializers.values(), *results):
        part.metadata_props.clear()  # they need IR version 10, and hold this computer's paths
    model.ir_version = IR_VERSION
    # In a file from "pytorch", OpenCV 4 counts a pool's padding, whatever the file says.
    model.producer_name, model.producer_version = "stylezoo", __version__
