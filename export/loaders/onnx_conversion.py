"""Brings another exporter's graph to our opset, one picture size and any batch, and checks that it still agrees."""

from collections.abc import Callable

import numpy as np
import onnx
from onnx import TensorProto, helper

from edge.core.errors import InputError
from edge.model.backends.onnxruntime import open_session
from edge.model.graph import Graph, attribute
from export.loaders.graphs import IMAGE, batched, shapes_in, simplify
from export.network import OPSET, Size

_VARYING = {"NonMaxSuppression", "NonZero", "EfficientNMS_TRT", "BatchedNMSDynamic_TRT", "Loop"}
_QUANTISED = {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "ConvInteger"}
_LATER_DEFAULTS = {"antialias": 0, "keep_aspect_ratio_policy": b"stretch", "saturate": 1, "noop_with_empty_axes": 0}


def convert(model: onnx.ModelProto, choose: Callable[[Size], Size]) -> tuple[onnx.ModelProto, Size]:
    """A graph from `IMAGE` to one table. `choose` gets the size in the file, with 0 for a side that may vary."""
    _require_plain_float(model)
    # The prefix keeps the file's names apart from ours.
    original = onnx.compose.add_prefix(model, "net/")
    graph = Graph(original)
    graph.inputs = [source for source in graph.inputs if source.name not in graph.constants]
    shapes = [[max(side.dim_value, 0) for side in source.type.tensor_type.shape.dim] for source in graph.inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or 3 not in shapes[0][1::2]:
        raise InputError(f"its inputs are {shapes}: export it with one input, of batch x 3 x height x width")
    (shape,), source = shapes, graph.inputs[0].name
    batch, order = shape[0], [0, 1, 2, 3] if shape[1] == 3 else [0, 2, 3, 1]
    size = choose((shape[order.index(2)], shape[order.index(3)]))
    graph.outputs = [_table_among(graph.outputs)]
    pictures = np.random.default_rng(0).random((3, 3, *size), np.float32)
    expected = _run(original, graph.outputs[0].name, {source: pictures[[2] * (batch or 1)].transpose(order)})

    graph.rewire({source: IMAGE if shape[1] == 3 else graph.add("Transpose", [IMAGE], "channels_last", perm=order)})
    graph.inputs = [batched(IMAGE, 3, *size)]
    graph.outputs = [batched(graph.outputs[0].name, *expected.shape[1:])]
    if batch:
        graph.fix_batch(batch)
    graph = _at_our_opset(simplify(graph.to_model()))
    if batch:
        _free_batch(graph)
        graph.inputs = [batched(IMAGE, 3, *size)]
    graph.outputs = [batched(graph.outputs[0].name, *expected.shape[1:])]
    _spell_out_expectations(graph)
    converted = graph.to_model()
    remedy = f"export it again with a dynamic batch, at opset {OPSET}"
    found = _run(converted, graph.outputs[0].name, {IMAGE: pictures}, remedy)
    # Sorted, since a top-k may order near ties either way.
    if len(found) != 3 or np.isclose(np.sort(found[2], 0), np.sort(expected[0], 0), 1e-2, 1e-3).mean() < 0.99:
        raise InputError(f"it answers differently once converted: {remedy}")
    return converted, size


def _require_plain_float(model: onnx.ModelProto) -> None:
    kinds = {node.op_type for node in model.graph.node}
    if found := kinds & _VARYING:
        raise InputError(f"it contains {min(found)}, whose output varies in size: export it without NMS")
    types = {tensor.data_type for tensor in model.graph.initializer}
    if kinds & _QUANTISED or TensorProto.FLOAT16 in types:
        raise InputError("it is already quantised or in FP16: export it in float32")
    if found := {node.op_type for node in model.graph.node if node.domain not in ("", "ai.onnx")}:
        raise InputError(f"it contains {min(found)}, which is not standard ONNX: export it without custom operators")


def _table_among(outputs: list[onnx.ValueInfoProto]) -> onnx.ValueInfoProto:
    ranks = [len(output.type.tensor_type.shape.dim) for output in outputs]
    if ranks == [2]:
        raise InputError("its output is one row for each picture, like a classifier's: give a detector")
    # Early YOLOv5 exports also put out each level before decoding, in five dimensions.
    if [rank for rank in ranks if rank != 5] != [3]:
        names = ", ".join(output.name.removeprefix("net/") for output in outputs)
        raise InputError(f"its outputs ({names}) are not one table of boxes and scores: export it as YOLO or YOLOX do")
    return outputs[ranks.index(3)]


def _run(model: onnx.ModelProto, output: str, feed: dict[str, np.ndarray], remedy: str = "") -> np.ndarray:
    try:
        return open_session(model).run([output], feed)[0]
    except Exception as error:  # onnxruntime's exceptions share no narrower base.
        raise InputError(f"it does not run ({error}): {remedy or 'check --size, or export it in float32'}") from error


def _at_our_opset(model: onnx.ModelProto) -> Graph:
    graph = Graph(model)
    if graph.opset < OPSET:
        try:
            return Graph(simplify(onnx.version_converter.convert_version(model, OPSET)))
        except (RuntimeError, onnx.version_converter.ConvertError) as error:
            raise InputError(f"opset {graph.opset} is too old ({error}): export it at opset {OPSET}") from error
    # ONNX's converter has no way down for common operators, though few of them changed in more than their types.
    for node in graph.nodes if graph.opset > OPSET else []:
        if node.op_type.startswith("Reduce") and node.op_type != "ReduceSum" and node.input[-1] in graph.constants:
            node.attribute.append(helper.make_attribute("axes", graph.constants[node.input.pop()].ravel().tolist()))
        for entry in list(node.attribute):
            if entry.name == "num_outputs" or attribute(node, entry.name) == _LATER_DEFAULTS.get(entry.name):
                node.attribute.remove(entry)
    graph.opset = OPSET
    return graph


def _free_batch(graph: Graph) -> None:
    """With a fixed batch, exporters write it into the constants of Reshape and Resize."""
    shapes = shapes_in(graph.to_model())
    for node in graph.of_type("Reshape", "Resize"):
        before, after = (np.array(shapes.get(name, [0])) for name in (node.input[0], node.output[0]))
        name = f"{node.output[0]}/any_batch"
        if node.op_type == "Reshape" and after.size and after.all():
            graph.constants[name] = np.array([-1, *after[1:]])
            node.input[1] = name
        elif len(node.input) == 4 and node.input[3] in graph.constants and before.all():
            graph.constants[name] = (after / before).astype(np.float32)
            node.input[2:] = [name]


def _spell_out_expectations(graph: Graph) -> None:
    """YOLOv8 takes the mean of each side's distribution with a convolution, which would be put in FP16 or INT8."""
    for conv in graph.of_type("Conv"):
        weights = graph.constants.get(conv.input[1], np.ones(1))
        ramp = np.arange(weights.size, dtype=np.float32).reshape(1, -1, 1, 1)
        if len(conv.input) == 2 and np.array_equal(weights, ramp):
            graph.nodes.remove(conv)
            weighted = graph.add("Mul", [conv.input[0], ramp], f"{conv.output[0]}/weighted")
            graph.add("ReduceSum", [weighted, np.array([1])], conv.output[0])
