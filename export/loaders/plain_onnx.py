"""Any ONNX detector whose output is laid out like YOLO's or YOLOX's."""

import ast
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from calibration.datasets.names import names_from
from edge.core.errors import InputError
from edge.model.backends.base import GraphRefused
from edge.model.backends.onnxruntime import open_session
from edge.model.file import METADATA_KEY
from edge.model.graph import Graph
from export.loaders.graphs import IMAGE
from export.loaders.onnx_conversion import convert
from export.loaders.onnx_layouts import decode, recognise
from export.network import Colours, Network, Size, choose_size


def load(path: Path, size: Size | None, given_names: list[str] | None) -> Network:
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
    except (DecodeError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path} is cut short, damaged or not ONNX ({error}): copy or export it again") from error
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if METADATA_KEY in metadata:
        raise InputError(f"{path} was already made by edge-export: run it with `edge`, or give the original model")
    if metadata.get("task", "detect") != "detect":
        raise InputError(f"{path} was trained for task={metadata['task']}: give a model that detects boxes")
    names = given_names or _literal(metadata.get("names"))
    classes = names_from(names, path) if names else None
    try:
        converted, size = convert(model, lambda fixed: _input_size(fixed, size, metadata))
        noise = np.random.default_rng(0).random((1, 3, *size), np.float32)
        (sample,) = open_session(converted).run(None, {IMAGE: noise})[0]
        graph = Graph(converted)
        layout = recognise(graph, sample, size, len(classes) if classes else None)
    except (InputError, GraphRefused) as error:
        raise InputError(f"{path}: {error}") from error
    return Network(
        decode(graph, layout, size),
        f"onnx-{layout.family}",
        classes,
        # Only the exporters of YOLOv5 and Ultralytics write these two keys.
        Colours() if {"stride", "names"} <= metadata.keys() else None,
        fit="corner" if layout.family == "yolox" else "centre",
        nms_iou={"yolov5": 0.6, "yolox": 0.65, "yolov8": 0.7, "end-to-end": None}[layout.family],
    )


def _input_size(fixed: Size, asked: Size | None, metadata: dict[str, str]) -> Size:
    if all(fixed):
        if asked not in (None, fixed):
            raise InputError(f"its size is fixed at {fixed[0]}x{fixed[1]}: leave out --size, or export it at that size")
        return fixed
    declared, stride = _literal(metadata.get("imgsz")), _literal(metadata.get("stride"))
    if isinstance(declared, list) and len(declared) == 2:
        fixed = declared[0], declared[1]
    elif asked is None:
        raise InputError("it takes any size and does not say which it was trained at: give --size")
    return choose_size(asked, fixed, stride if isinstance(stride, int) else 32)


def _literal(text: str | None) -> object:
    try:
        return ast.literal_eval(text or "")
    except (SyntaxError, ValueError):
        return None
