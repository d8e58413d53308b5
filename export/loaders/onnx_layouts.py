"""Tells from a sample what the columns of a detector's output table mean, and decodes them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import onnx
from onnx import TensorProto

from edge.core.errors import InputError
from edge.model.graph import Graph
from export.loaders.graphs import cells, columns, corners, finish, weigh_by_objectness
from export.network import Size

Boxes = Literal["offsets", "centres", "corners"]
"""Offsets from a cell with logarithms of sizes, centres with sizes in pixels, or corners in pixels."""

_PYRAMIDS = [tuple(2**level for level in range(first, last + 1)) for first in (2, 3, 4) for last in range(first, 8)]
_NAME_CLASSES = "give its class names with --names"


@dataclass(frozen=True)
class Layout:
    family: Literal["yolov5", "yolov8", "yolox", "end-to-end"]
    places: int
    classes: int
    boxes: Boxes
    transposed: bool = False
    strides: tuple[int, ...] = ()


def recognise(graph: Graph, sample: np.ndarray, size: Size, named: int | None) -> Layout:
    """`named` is the number of classes that the file or the user names."""
    if sample.shape[1] == 6 and _is_shortlist(sample) and graph.of_type("TopK"):
        if not named:
            raise InputError(f"it puts out finished detections, which hide how many classes it has: {_NAME_CLASSES}")
        return Layout("end-to-end", len(sample), named, "corners")
    readings = [
        (transposed, table, strides, anchors, boxes)
        for transposed, table in ((False, sample), (True, sample.T))
        if table.shape[1] > 4 and table[:, 4:].min() >= -1e-6 and table[:, 4:].max() <= 1 + 1e-6
        for strides in _PYRAMIDS
        for anchors in (1, 2, 3, 4)
        if len(table) == anchors * len(_grid(size, strides)) and (boxes := _box_form(table, size, strides[0], anchors))
    ]
    if len(readings) != 1:
        raise InputError(
            f"its output of {sample.shape[0]}x{sample.shape[1]} has no layout that is known for a picture of "
            f"{size[0]}x{size[1]}: export it as YOLOv5, YOLOv8 or YOLOX do, with scores from 0 to 1"
        )
    transposed, table, strides, anchors, boxes = readings[0]
    chances = table.shape[1] - 4
    exponential = anchors == 1 and (boxes == "offsets" or bool(graph.of_type("Exp")))
    # The layout speaks first: one name too many or too few would otherwise shift every class.
    if anchors > 1 or boxes == "offsets" or (exponential and not transposed):
        counts = [chances - 1]
    elif (transposed and not exponential) or chances == 1:
        counts = [chances]
    else:
        counts = [chances, chances - 1]
    if counts == [0]:
        raise InputError("it has objectness but no class scores: export it with a score for each class")
    if named and named not in counts:
        raise InputError(f"it has {' or '.join(map(str, counts))} classes, but {named} are named: {_NAME_CLASSES}")
    if not named and len(counts) > 1:
        raise InputError(f"it may have {chances} classes, or objectness and {chances - 1}: {_NAME_CLASSES}")
    objectness = chances > (named or counts[0])
    family: Literal["yolov5", "yolov8", "yolox"] = "yolov8" if not objectness else "yolox" if exponential else "yolov5"
    return Layout(family, len(table), chances - objectness, boxes, transposed, strides)


def _is_shortlist(table: np.ndarray) -> bool:
    ordered = (table[:, 2:4] >= table[:, :2]).mean() > 0.9 and table[:, :4].max() > 2
    return bool(ordered and (table[:, 5] % 1 == 0).all() and (np.diff(table[:, 4]) <= 0).all())


def _grid(size: Size, strides: tuple[int, ...]) -> np.ndarray:
    """The x, y and stride of every cell."""
    levels = [(cells((size[0] // stride, size[1] // stride)), stride) for stride in strides]
    return np.concatenate([np.insert(grid, 2, stride, axis=1) for grid, stride in levels])


def _box_form(table: np.ndarray, size: Size, stride: int, anchors: int) -> Boxes | None:
    """Whatever the picture, a position in pixels rises in step with its cell's, and an offset or a size does not."""
    positions = np.tile(_grid(size, (stride,))[:, :2] * stride, 2)
    centred, boxes = positions - positions.mean(axis=0), table[: len(positions), :4]
    slopes = (centred * boxes).sum(axis=0) / (centred**2).sum(axis=0)
    match slopes.round().tolist():
        case [1, 1, 0, 0]:
            return "centres"
        case [1, 1, 1, 1]:
            return "corners"
        # Fractions of the picture have no slope to speak of either, but span it from 0 to 1.
        case [0, 0, 0, 0] if anchors == 1 and (np.abs(slopes[:2] * size[::-1] - 1) > 0.15).any():
            return "offsets"
    return None


def decode(graph: Graph, layout: Layout, size: Size) -> onnx.ModelProto:
    table, classes = graph.outputs[0].name, layout.classes
    if layout.transposed:
        table = graph.add("Transpose", [table], "table", perm=[0, 2, 1])
    first, second = columns(graph, table, 0, 2), columns(graph, table, 2, 4)
    if layout.boxes == "offsets":
        grid = _grid(size, layout.strides)
        first = graph.add("Mul", [graph.add("Add", [first, grid[:, :2]], "in_cells"), grid[:, 2:]], "centres")
        second = graph.add("Mul", [graph.add("Exp", [second], "growth"), grid[:, 2:]], "sizes")
    if layout.boxes == "corners":
        # Not one Slice: before the GatherElements of the top-k, OpenVINO would wrongly remove it.
        boxes = graph.add("Concat", [first, second], "corners", axis=2)
    else:
        boxes = corners(graph, first, second)
    if layout.family == "end-to-end":
        own = graph.add("Equal", [columns(graph, table, 5, 6), np.arange(classes, dtype=np.float32)], "own_class")
        ones = graph.add("Cast", [own], "own_class/ones", to=TensorProto.FLOAT)
        scores = graph.add("Mul", [ones, columns(graph, table, 4, 5)], "spread_scores")
    elif layout.family == "yolov8":
        scores = columns(graph, table, 4, 4 + classes)
    else:
        scores = weigh_by_objectness(graph, table, classes)
    return finish(graph, [boxes], [scores], layout.places, classes)
