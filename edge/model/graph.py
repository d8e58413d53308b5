"""Edits of ONNX graphs that the exporter and the back ends share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT_ORIGINAL = ".float"
"""Ends the name of a constant's first value, where INT8 calibration has corrected it."""


class Graph:
    """An editable copy of a model. Nodes may be added in any order; `to_model` sorts them and drops the unused."""

    def __init__(self, model: onnx.ModelProto) -> None:
        copy = onnx.ModelProto()
        copy.graph.node.extend(model.graph.node)
        copy.graph.input.extend(model.graph.input)
        self.nodes = list(copy.graph.node)
        self.inputs = list(copy.graph.input)
        self.outputs = list(model.graph.output)
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))

    def producers(self) -> dict[str, onnx.NodeProto]:
        return {output: node for node in self.nodes for output in node.output}

    def consumers(self) -> dict[str, list[onnx.NodeProto]]:
        readers = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                readers[name].append(node)
        return readers

    def of_type(self, *op_types: str) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if node.op_type in op_types]

    def add(self, op_type: str, inputs: Iterable[str | np.ndarray | np.generic], output: str, **attributes: Any) -> str:
        """Add a node; an input that is not a name becomes a constant."""
        names = []
        for position, given in enumerate(inputs):
            names.append(given if isinstance(given, str) else f"{output}/{position}")
            if not isinstance(given, str):
                self.constants[names[-1]] = np.asarray(given)
        self.nodes.append(helper.make_node(op_type, names, [output], output, **attributes))
        return output

    def rewire(self, replacements: Mapping[str, str], nodes: Iterable[onnx.NodeProto] | None = None) -> None:
        """Make nodes (all of them, by default) read other tensors."""
        for node in self.nodes if nodes is None else nodes:
            node.input[:] = [replacements.get(name, name) for name in node.input]

    def set_outputs(self, names: Iterable[str]) -> None:
        self.outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]

    def leading_to(self, tensors: Iterable[str]) -> list[onnx.NodeProto]:
        """The nodes that these tensors depend on, in an order that can be run."""
        waiting = self.producers()
        ordered = []
        stack = [name for name in tensors if name in waiting][::-1]
        while stack:
            node = waiting.get(stack[-1])
            unmet = [name for name in node.input if name and name in waiting] if node else []
            if unmet:
                stack.extend(unmet[::-1])
                continue
            stack.pop()
            if node:
                ordered.append(node)
                for output in node.output:
                    waiting.pop(output, None)
        return ordered

    def to_model(self, *, keep_originals: bool = False) -> onnx.ModelProto:
        nodes = self.leading_to(output.name for output in self.outputs)
        used = {name for node in nodes for name in node.input}
        if keep_originals:
            used |= {name + FLOAT_ORIGINAL for name in used}
        constants = [numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in used]
        inputs = [tensor for tensor in self.inputs if tensor.name in used]
        return helper.make_model_gen_version(
            helper.make_graph(nodes, "detector", inputs, self.outputs, constants),
            opset_imports=[helper.make_opsetid("", self.opset)],
            producer_name="rail-edge",
        )

    def fix_batch(self, size: int) -> None:
        self.inputs[0].type.tensor_type.shape.dim[0].dim_value = size

    def restore_float(self) -> None:
        """Undo INT8 calibration."""
        producers = self.producers()
        self.rewire({node.output[0]: producers[node.input[0]].input[0] for node in self.of_type("DequantizeLinear")})
        self.nodes = [node for node in self.nodes if node.op_type not in ("QuantizeLinear", "DequantizeLinear")]
        for name in [name for name in self.constants if name.endswith(FLOAT_ORIGINAL)]:
            self.constants[name.removesuffix(FLOAT_ORIGINAL)] = self.constants.pop(name)

    def decoding_nodes(self) -> list[onnx.NodeProto]:
        """What follows the last learned layers. It works in pixels, for which FP16 is too coarse."""
        learned = self.of_type("Conv", "ConvTranspose", "Gemm", "MatMul")
        network = {node.output[0] for node in self.leading_to(node.output[0] for node in learned)}
        return [node for node in self.nodes if node.output[0] not in network]


def attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    return next((helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default)


def copied_inputs(node: onnx.NodeProto) -> list[str]:
    """The inputs whose values a node only rearranges, each channel apart from the others."""
    if node.op_type == "Concat" and attribute(node, "axis") == 1:
        return list(node.input)
    copies = node.op_type == "MaxPool" or (node.op_type == "Resize" and attribute(node, "mode") in (None, b"nearest"))
    return [node.input[0]] if copies else []


def tensor_types(model: onnx.ModelProto) -> dict[str, onnx.TypeProto.Tensor]:
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    return {tensor.name: tensor.type.tensor_type for tensor in (*graph.input, *graph.value_info, *graph.output)}


def tensor_shapes(model: onnx.ModelProto) -> dict[str, list[int]]:
    """A side that is not known is 0."""
    return {name: [side.dim_value for side in kind.shape.dim] for name, kind in tensor_types(model).items()}


def weight_steps(weights: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Weights as the whole numbers that a QuantizeLinear with a scale for each output channel makes of them."""
    return np.clip(np.rint(weights / along_first_axis(scales, weights)), -128, 127)


def along_first_axis(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *[1] * (like.ndim - 1))
