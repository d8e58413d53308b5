"""Graph rewrites that leave the numbers alone and let TensorRT build fewer kernels."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import onnx

from edge.model.file import BOXES
from edge.model.graph import Graph, attribute, tensor_shapes

_ROUNDING = ("QuantizeLinear", "DequantizeLinear")
_BY_CHANNEL = {"Sigmoid", "Mul", "Relu", "LeakyRelu", *_ROUNDING}
_SWAP_LAST_AXES = [0, 1, 3, 2]

Producers = Mapping[str, onnx.NodeProto]
Shapes = Mapping[str, list[int]]


def rewrite_for_fewer_kernels(graph: Graph) -> None:
    shapes = tensor_shapes(graph.to_model())
    _merge_siblings(graph, shapes)
    _standardise_attention(graph, shapes)
    _decode_levels_together(graph, shapes)


def _merge_siblings(graph: Graph, shapes: Shapes) -> None:
    """Layers that read one tensor and lie side by side in an INT8 Concat become one layer.

    Among Q/DQ nodes, TensorRT cannot be relied on to merge them itself.
    """
    for concat in graph.of_type("Concat"):
        if attribute(concat, "axis") != 1:
            continue
        producers, inputs = graph.producers(), []
        for form, run in groupby(concat.input, partial(_layer_form, graph, producers, shapes)):
            siblings = list(run)
            if form and len(set(siblings)) > 1 and producers[siblings[0]].op_type == "DequantizeLinear":
                whole = _merged(graph, producers, siblings)
                _slice_for_other_readers(graph, whole, siblings, shapes)
                siblings = [whole]
            inputs += siblings
        concat.input[:] = inputs


def _layer_form(graph: Graph, producers: Producers, shapes: Shapes, tensor: str) -> Hashable:
    """Equal for the outputs of layers that differ only in their weights. None for any other tensor."""
    if tensor in graph.constants:
        return graph.constants[tensor].item() if graph.constants[tensor].ndim == 0 else None
    if tensor not in producers or len(shapes.get(tensor, [])) != 4:
        return None
    node = producers[tensor]
    kind = node.op_type, str(node.attribute)
    if node.op_type == "Conv" and attribute(node, "group", 1) == 1:
        rounding = graph.leading_to(node.input[1:])
        steps = tuple(step.op_type for step in rounding)
        weights = graph.constants.get(rounding[0].input[0] if rounding else node.input[1])
        if weights is not None and steps in ((), _ROUNDING):
            return kind, node.input[0], len(node.input), weights.shape[1:], steps
    if node.op_type in _BY_CHANNEL and all(shapes.get(name) in (None, shapes[tensor]) for name in node.input):
        inputs = tuple(_layer_form(graph, producers, shapes, name) for name in node.input)
        return None if None in inputs else (kind, inputs)
    return None


def _merged(graph: Graph, producers: Producers, tensors: Sequence[str]) -> str:
    """One tensor with the channels of them all."""
    first, name = tensors[0], "+".join(tensors)
    if first in graph.constants:
        if graph.constants[first].ndim == 0:
            return first
        graph.constants[name] = np.concatenate([graph.constants[tensor] for tensor in tensors])
    elif name not in graph.producers():
        node = producers[first]
        shared = node.input[:1] if node.op_type == "Conv" else []
        own = zip(*(producers[tensor].input[len(shared) :] for tensor in tensors), strict=True)
        graph.add(node.op_type, [*shared, *(_merged(graph, producers, same) for same in own)], name)
        graph.nodes[-1].attribute.extend(node.attribute)
    return name


def _slice_for_other_readers(graph: Graph, whole: str, parts: Sequence[str], shapes: Shapes) -> None:
    producers, start = graph.producers(), 0
    for part in parts:
        end = start + shapes[part][1]
        piece = graph.add("Slice", [whole, np.array([start]), np.array([end]), np.array([1])], f"{part}/slice")
        # With the same scale on both sides, TensorRT slices in INT8.
        producers[producers[part].input[0]].input[0] = piece
        start = end


def _standardise_attention(graph: Graph, shapes: Shapes) -> None:
    """YOLO's V softmax(QK)' becomes softmax(QK) V, with all three of one width, for which TensorRT has one kernel."""
    producers = graph.producers()

    def made_by(op_type: str, tensor: str) -> onnx.NodeProto | None:
        return producers[tensor] if tensor in producers and producers[tensor].op_type == op_type else None

    for product in graph.of_type("MatMul"):
        turn = made_by("Transpose", product.input[1])
        softmax = turn and attribute(turn, "perm") == _SWAP_LAST_AXES and made_by("Softmax", turn.input[0])
        if not softmax or not (likeness := made_by("MatMul", softmax.input[0])):
            continue
        name = product.output[0]
        values, (queries, keys) = product.input[0], likeness.input
        if any(len(shapes.get(tensor, [])) != 4 for tensor in (queries, keys, values)):
            continue
        if (missing := shapes[values][2] - shapes[keys][2]) > 0 and shapes[keys][2]:
            likeness.input[0] = graph.add("Pad", [queries, np.array([0] * 7 + [missing])], f"{name}/queries")
            likeness.input[1] = graph.add("Pad", [keys, np.array([0] * 6 + [missing, 0])], f"{name}/keys")
        rows = graph.add("Transpose", [values], f"{name}/values", perm=_SWAP_LAST_AXES)
        graph.nodes.remove(product)
        mixed = graph.add("MatMul", [softmax.output[0], rows], f"{name}/rows")
        graph.add("Transpose", [mixed], name, perm=_SWAP_LAST_AXES)


def _decode_levels_together(graph: Graph, shapes: Shapes) -> None:
    """The file decodes each level's boxes apart, for the CPU's sake. Here the steps that they share run once."""
    producers = graph.producers()
    join = producers.get(BOXES)
    if not join or join.op_type != "Concat" or attribute(join, "axis") != 1:
        return
    while True:
        steps = [producers[level] for level in join.input if level in producers]
        forms = {_step_form(graph, step, shapes) for step in steps}
        if len(steps) < len(join.input) or len(forms) > 1 or None in forms:
            return
        first, joined = steps[0], f"{steps[0].input[0]}/levels"
        settings: list[str | np.ndarray] = list(first.input[1:])
        if first.op_type in ("Mul", "Add"):
            spread = [
                np.broadcast_to(graph.constants[step.input[1]], (1, *shapes[step.input[0]][1:])) for step in steps
            ]
            settings = [np.concatenate(spread, axis=1)]
        graph.add(first.op_type, [joined, *settings], join.output[0])
        graph.nodes[-1].attribute.extend(first.attribute)
        join.input[:] = [step.input[0] for step in steps]
        join.name = join.output[0] = joined


def _step_form(graph: Graph, step: onnx.NodeProto, shapes: Shapes) -> Hashable:
    """Equal for steps that do the same to each place apart. None for any other step."""
    shape = shapes.get(step.input[0], [])
    settings = [graph.constants[name] for name in step.input[1:] if name in graph.constants]
    if len(shape) < 3 or not all(shape[1:]) or len(settings) < len(step.input) - 1:
        return None
    by_place = {
        "Mul": shapes.get(step.output[0]) == shape,
        "Add": shapes.get(step.output[0]) == shape,
        "Softmax": attribute(step, "axis", -1) == -1,
        "ReduceSum": [axes.tolist() for axes in settings] == [[-1]],
    }
    return (step.op_type, str(step.attribute), *shape[2:]) if by_place.get(step.op_type) else None
