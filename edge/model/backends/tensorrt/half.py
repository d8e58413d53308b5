"""Graph rewrites for the TensorRT versions that cannot take the model file as it is."""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from edge.model.graph import Graph, attribute, tensor_types

_HALF_QDQ_OPSET = 19
_LARGEST_HALF = float(np.finfo(np.float16).max)
_SMALLEST_HALF = float(np.finfo(np.float16).smallest_subnormal)
_NO_HALF_FORM = ("Range",)


def to_half(graph: Graph) -> onnx.ModelProto:
    """The network in FP16 and its box decoding in FP32, for a strongly typed build."""
    model = graph.to_model()
    if graph.of_type("QuantizeLinear"):
        model = onnx.version_converter.convert_version(model, _HALF_QDQ_OPSET)
    graph = Graph(model)
    floats = {name for name, kind in tensor_types(model).items() if kind.elem_type == TensorProto.FLOAT}
    floats |= {name for name, value in graph.constants.items() if value.dtype == np.float32}
    single = {node.output[0] for node in graph.decoding_nodes() + graph.of_type(*_NO_HALF_FORM)}
    halves = {name for node in graph.nodes if node.output[0] not in single for name in node.output} & floats
    converted: dict[str, str] = {}

    for node in list(graph.nodes):
        in_half = node.output[0] not in single
        if in_half:
            _make_half_attributes(node)
        for position, name in enumerate(node.input):
            wants_half = in_half and not (node.op_type == "Resize" and position > 0)
            if name not in floats or wants_half == (name in halves):
                continue
            if name not in converted:
                converted[name] = f"{name}/{'half' if wants_half else 'single'}"
                if name in graph.constants:
                    graph.constants[converted[name]] = _half(graph.constants[name])
                else:
                    graph.add("Cast", [name], converted[name], to=TensorProto.FLOAT16 if wants_half else 1)
            node.input[position] = converted[name]
    for name in halves.intersection(output.name for output in graph.outputs):
        producer = graph.producers()[name]
        producer.output[list(producer.output).index(name)] = f"{name}/computed"
        graph.rewire({name: f"{name}/computed"})
        graph.add("Cast", [f"{name}/computed"], name, to=TensorProto.FLOAT)
    return graph.to_model()


def _half(values: np.ndarray) -> np.ndarray:
    """Nothing becomes infinite, and nothing that is divided by becomes zero."""
    return np.asarray(np.sign(values) * np.clip(np.abs(values), _SMALLEST_HALF, _LARGEST_HALF), np.float16)


def _make_half_attributes(node: onnx.NodeProto) -> None:
    for entry in node.attribute:
        if entry.name == "to" and entry.i == TensorProto.FLOAT:
            entry.i = TensorProto.FLOAT16
        elif entry.name == "value" and entry.t.data_type == TensorProto.FLOAT:
            entry.t.CopyFrom(numpy_helper.from_array(_half(numpy_helper.to_array(entry.t))))


def spell_out_layer_norms(graph: Graph) -> None:
    """TensorRT 8.5 has no such layer."""
    for node in graph.of_type("LayerNormalization"):
        (source, scale, *bias), name = node.input, node.output[0]
        axes = list(range(attribute(node, "axis", -1), 0))
        centred = graph.add("Sub", [source, graph.add("ReduceMean", [source], f"{name}/mean", axes=axes)], f"{name}/c")
        squares = graph.add("Pow", [centred, np.float32(2)], f"{name}/squares")
        variance = graph.add("ReduceMean", [squares], f"{name}/variance", axes=axes)
        padded = graph.add("Add", [variance, np.float32(attribute(node, "epsilon", 1e-5))], f"{name}/padded")
        unit = graph.add("Div", [centred, graph.add("Sqrt", [padded], f"{name}/deviation")], f"{name}/unit")
        graph.nodes.remove(node)
        graph.add("Add", [graph.add("Mul", [unit, scale], f"{name}/scaled"), *(bias or [np.float32(0)])], name)
