"""On a CPU, compute boxes only at the places where some class passes the threshold.

Many detectors end in two branches, one for scores and one for boxes. The second is a fifth of YOLO11n's work, yet
nearly all its boxes are thrown away. Here it runs on a small patch around each place that matters, which gives the
same numbers. A branch of any other form is left as it is.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper

from edge.model.file import BOXES, MAX_CANDIDATES, SCORES
from edge.model.graph import Graph, attribute, tensor_shapes

MIN_SCORE = "min_score"
"""The input that this adds to the graph."""

_ACTIVATIONS = {"Sigmoid", "Relu", "LeakyRelu", "Clip", "Mul", "QuantizeLinear", "DequantizeLinear"}
_DECODING = {"Reshape", "Softmax", "ReduceSum", "Mul", "Add"}


@dataclass(frozen=True)
class _Branch:
    features: str
    shape: list[int]
    """Of the features: 1, channels, height, width."""
    layers: list[onnx.NodeProto]
    decoding: list[onnx.NodeProto]


def compute_boxes_sparsely(graph: Graph) -> bool:
    """Says whether the graph had such branches."""
    join = graph.producers()[BOXES]
    if join.op_type != "Concat" or attribute(join, "axis") != 1:
        return False
    shapes = tensor_shapes(graph.to_model())
    branches = [_find_branch(graph, level, shapes) for level in join.input]
    if not all(branches):
        return False
    graph.inputs.append(helper.make_tensor_value_info(MIN_SCORE, TensorProto.FLOAT, [1]))
    peaks = graph.add("ReduceMax", [SCORES], "sparse/peaks", axes=[0, 2], keepdims=0)
    first = 0
    for position, branch in enumerate(filter(None, branches)):
        level, count = join.input[position], branch.shape[2] * branch.shape[3]
        own_peaks = graph.add("Slice", [peaks, np.array([first]), np.array([first + count])], f"{level}/peaks")
        places = _choose_places(graph, own_peaks, count)
        _run_layers_on_patches(graph, branch, places)
        _decode_patches(graph, branch, places)
        rows = graph.add("Unsqueeze", [places, np.array([1])], f"{level}/rows")
        table = graph.add("ScatterND", [np.zeros((count, 1, 4), np.float32), rows, level], f"{level}/table")
        join.input[position] = graph.add("Reshape", [table, np.array([1, count, 4])], f"{level}/all")
        first += count
    return True


def _find_branch(graph: Graph, level: str, shapes: dict[str, list[int]]) -> _Branch | None:
    """The nodes that only this level's boxes need, if they are one chain that looks only at nearby places."""
    scoring = {name for node in graph.leading_to([SCORES]) for name in node.output}
    own = [node for node in graph.leading_to([level]) if node.output[0] not in scoring]
    entries = [name for node in own for name in node.input if name in scoring]
    if len(entries) != 1:
        return None
    chain, varying = [], set(entries)
    for node in own:
        if varying & set(node.input):
            chain.append(node)
            varying.add(node.output[0])
    turns = [index for index, node in enumerate(chain) if attribute(node, "perm") == [0, 2, 3, 1]]
    if len(turns) != 1:
        return None
    branch = _Branch(entries[0], shapes[entries[0]], chain[: turns[0]], chain[turns[0] + 1 :])
    count = branch.shape[2] * branch.shape[3]
    local = all(_keeps_size(node) if node.op_type == "Conv" else node.op_type in _ACTIVATIONS for node in branch.layers)
    pointwise = all(node.op_type in _DECODING and shapes[node.output[0]][:2] == [1, count] for node in branch.decoding)
    return branch if local and pointwise and all(attribute(node, "axis") != 1 for node in branch.decoding) else None


def _keeps_size(conv: onnx.NodeProto) -> bool:
    return (
        attribute(conv, "kernel_shape") == [2 * _reach(conv) + 1] * 2
        and attribute(conv, "pads", [0] * 4) == [_reach(conv)] * 4
        and attribute(conv, "strides", [1, 1]) == attribute(conv, "dilations", [1, 1]) == [1, 1]
    )


def _reach(node: onnx.NodeProto) -> int:
    return attribute(node, "pads", [0])[0]


def _choose_places(graph: Graph, peaks: str, count: int) -> str:
    passing = graph.add("GreaterOrEqual", [peaks, MIN_SCORE], f"{peaks}/passing")
    needed = graph.add("ReduceSum", [graph.add("Cast", [passing], f"{peaks}/ones", to=TensorProto.INT64)], f"{peaks}/n")
    # Each new number of patches compiles new kernels, so only powers of two are used.
    sizes = np.minimum([1 << max(n - 1, 0).bit_length() for n in range(count + 1)], min(count, MAX_CANDIDATES))
    best = graph.add("TopK", [peaks, graph.add("Gather", [sizes, needed], f"{peaks}/taken")], f"{peaks}/best", sorted=0)
    graph.nodes[-1].output.append(f"{best}/places")
    return f"{best}/places"


def _run_layers_on_patches(graph: Graph, branch: _Branch, places: str) -> None:
    producers = graph.producers()
    reach = sum(map(_reach, branch.layers))
    patches = _gather_patches(graph, branch, places, reach)
    graph.rewire({branch.features: patches}, branch.layers)
    for conv in filter(_reach, branch.layers):
        if conv.input[0] != patches:
            # Zeros outside the map stand in for the convolution's own padding. They go in before any rounding.
            reader = conv
            while producers[reader.input[0]].op_type in ("QuantizeLinear", "DequantizeLinear"):
                reader = producers[reader.input[0]]
            mask = (_patch_places(branch, reach) >= 0)[:, None].astype(np.float32)
            inside = graph.add("Gather", [mask, places], f"{conv.output[0]}/inside")
            reader.input[0] = graph.add("Mul", [reader.input[0], inside], f"{conv.output[0]}/padded")
        reach -= _reach(conv)
        conv.attribute.remove(next(entry for entry in conv.attribute if entry.name == "pads"))


def _gather_patches(graph: Graph, branch: _Branch, places: str, reach: int) -> str:
    _, channels, height, width = branch.shape
    source, name = graph.producers()[branch.features], f"{places}/patches"
    table = graph.add("Transpose", [branch.features], f"{name}/map", perm=[0, 2, 3, 1])
    table = graph.add("Reshape", [table, np.array([-1, channels])], f"{name}/table")
    table = graph.add("Concat", [table, np.zeros((1, channels), np.float32)], f"{name}/and_zeros", axis=0)
    rows = graph.add("Gather", [_patch_places(branch, reach) % (height * width + 1), places], f"{name}/rows")
    patches = graph.add("Transpose", [graph.add("Gather", [table, rows], name)], f"{name}/planes", perm=[0, 3, 1, 2])
    if source.op_type != "DequantizeLinear":
        return patches
    quantised = graph.add("QuantizeLinear", [patches, *source.input[1:]], f"{name}/q")
    return graph.add("DequantizeLinear", [quantised, *source.input[1:]], f"{name}/dq")


def _patch_places(branch: _Branch, reach: int) -> np.ndarray:
    """For every place, the square of places around it, with -1 outside the map."""
    height, width = branch.shape[2:]
    places = np.pad(np.arange(height * width, dtype=np.int32).reshape(height, width), reach, constant_values=-1)
    side = 2 * reach + 1
    return np.lib.stride_tricks.sliding_window_view(places, (side, side)).reshape(-1, side, side)


def _decode_patches(graph: Graph, branch: _Branch, places: str) -> None:
    """What was one picture of many places becomes many pictures of one place."""
    for node in branch.decoding:
        for position, name in enumerate(node.input):
            constant, own_name = graph.constants.get(name), f"{node.output[0]}/sparse{position}"
            if constant is not None and node.op_type == "Reshape":
                graph.constants[own_name] = np.array([-1, 1, *constant[2:]])
                node.input[position] = own_name
            elif constant is not None and constant.ndim > 2 and constant.shape[1] > 1:
                node.input[position] = graph.add("Gather", [constant.swapaxes(0, 1), places], own_name)
