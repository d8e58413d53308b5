"""A tiny real detector, built without PyTorch: red blobs are "person" and blue blobs are "car"."""

from functools import partial

import cv2
import numpy as np
from onnx import TensorProto, helper

from calibration.datasets import Dataset, Sample
from calibration.quantiser import quantised_versions
from edge.core.picture import BgrPicture
from edge.model.file import BOXES, SCORES, Metadata, ModelFile
from edge.model.graph import Graph
from export.assembly import assemble
from export.known_answers import choose_known_answers
from export.network import OPSET, Network

RED, BLUE = (0, 0, 255), (255, 0, 0)
CELL = 4
REACH = 12
"""In cells: a blob of up to about 48 input pixels gets its exact box."""


def blob_network(height=192, width=320):
    graph = Graph(helper.make_model(helper.make_graph([], "", [], []), opset_imports=[helper.make_opsetid("", OPSET)]))
    graph.inputs = [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, height, width])]
    rows, columns = height // CELL, width // CELL

    def conv(source, weights, bias, name, **settings):
        weights = np.float32(weights)
        return graph.add("Conv", [source, weights, np.float32(bias)], name, kernel_shape=weights.shape[2:], **settings)

    def table(source, depth, name):
        turned = graph.add("Transpose", [source], f"{name}/turned", perm=[0, 2, 3, 1])
        return graph.add("Reshape", [turned, np.array([-1, rows * columns, depth])], name)

    colours = np.array([[1, -1, -1], [-1, -1, 1]])[..., None, None] * np.ones((CELL, CELL)) * 16 / CELL**2
    cover = graph.add("Sigmoid", [conv("image", colours, [-8, -8], "colour", strides=[CELL, CELL])], "cover")
    inner = conv(cover, np.eye(2)[..., None, None] * np.full((3, 3), 2), [-15.5, -15.5], "inner", pads=[1] * 4)
    table(graph.add("Sigmoid", [inner], "certainty"), 2, SCORES)
    # Counting the covered cells on each side of a place gives the blob's edges.
    arms = np.zeros((4, 2, 2 * REACH + 1, 2 * REACH + 1))
    arms[0, :, REACH, :REACH] = arms[1, :, :REACH, REACH] = -CELL
    arms[2, :, REACH, REACH + 1 :] = arms[3, :, REACH + 1 :, REACH] = CELL
    sides = table(conv(cover, arms, [0, 0, CELL, CELL], "arms", pads=[REACH] * 4), 4, "sides")
    ys, xs = np.divmod(np.arange(rows * columns), columns)
    level = graph.add("Add", [sides, np.float32([np.column_stack([xs, ys, xs, ys]) * CELL])], "level")
    graph.add("Concat", [level], BOXES, axis=1)
    graph.outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", rows * columns, depth])
        for name, depth in ((BOXES, 4), (SCORES, 2))
    ]
    return Network(graph.to_model(), "blobs", ["person", "car"], nms_iou=0.3)


def blob_scene(seed, height=192, width=320):
    """A picture with one blob of each colour, and their boxes."""
    random = np.random.default_rng(seed)
    pixels = cv2.resize(random.integers(90, 160, (6, 10, 3), np.uint8), (width, height))
    boxes = []
    for half, colour in zip(random.permutation(2), (RED, BLUE), strict=True):
        across, down = random.integers(6, 11, 2) * CELL
        x = random.integers(0, (width // 2 - 96) // CELL) * CELL + half * (width // 2 + 48)
        y = random.integers(0, (height - down) // CELL) * CELL
        pixels[y : y + down, x : x + across] = colour
        boxes.append([x, y, x + across, y + down])
    return pixels, np.array(boxes, float)


def make_blob_model(height=192, width=320):
    network = blob_network(height, width)
    metadata = Metadata(name="blobs", family="blobs", classes=network.classes, nms_iou=network.nms_iou)
    model = ModelFile(assemble(network, network.colours), metadata)
    scenes = ((f"scene {seed}", BgrPicture(blob_scene(seed, height, width)[0])) for seed in range(8))
    metadata.known_answers = choose_known_answers(model, scenes)
    return model


def blob_pictures(count=24):
    """An unlabelled data set."""
    return Dataset("blobs", [Sample(str(seed), partial(BgrPicture, blob_scene(seed)[0])) for seed in range(count)])


def make_int8_blob_model():
    return next(quantised_versions(make_blob_model(), blob_pictures(), map_budget=5)).model


def edited(model, name, value, *more_names):
    """A copy of the model with another value for some constants."""
    graph = Graph(model.graph)
    assert {name, *more_names} <= set(graph.constants)
    graph.constants |= dict.fromkeys((name, *more_names), value)
    return ModelFile(graph.to_model(keep_originals=True), model.metadata.model_copy())


def make_nan_model():
    """Its cars' scores are NaN. It has no known answers, so a detector opens it."""
    model = make_blob_model()
    graph = Graph(model.graph)
    readers = graph.consumers()["certainty"]
    root = graph.add("Sqrt", [graph.add("Sub", ["certainty", np.float32([[[0]], [[2]]])], "negative")], "root")
    graph.rewire({"certainty": root}, readers)
    return ModelFile(graph.to_model(), model.metadata.model_copy(update={"known_answers": []}))
