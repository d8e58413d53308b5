"""Darknet's YOLOv3 and YOLOv4 and their small relatives, built straight into a graph."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from edge.core.errors import InputError
from edge.model.graph import Graph
from export.loaders import ANY_OTHER
from export.loaders.anchors import Level, decode_anchors
from export.loaders.darknet_files import CfgSection, WeightsFile, find_names, find_partner, read_cfg
from export.loaders.graphs import IMAGE, LUMA, batched
from export.network import OPSET, Network, Size, choose_size

_UNSUPPORTED_KEYS = (
    "antialiasing",
    "binary",
    "coordconv",
    "flipped",
    "maxpool_depth",
    "share_index",
    "weights_type",
    "xnor",
)


def load(path: Path, is_cfg: bool, size: Size | None) -> Network:
    cfg = path if is_cfg else find_partner(path, ".cfg")
    net, *sections = read_cfg(cfg)
    counts = {section.integer("classes", 20, least=1) for section in sections if section.kind == "yolo"}
    if len(counts) != 1:
        raise InputError(f"{cfg} needs [yolo] layers that agree on their classes: give a YOLOv3 or YOLOv4 detector")
    classes = counts.pop()
    weights = WeightsFile(find_partner(cfg, ".weights") if is_cfg else path, cfg)
    builder = _Builder(net, weights)
    for section in sections:
        builder.add(section)
    weights.require_end()
    trained = net.integer("height", least=1), net.integer("width", least=1)
    size = choose_size(size, trained, int(max(layer.stride for layer in builder.layers)))
    builder.graph.inputs = [batched(IMAGE, 3, *size)]
    return Network(
        decode_anchors(builder.graph, builder.levels, size, classes),
        "darknet",
        find_names(cfg, classes),
        fit="centre" if net.integer("letter_box", 0) else "stretch",
        nms_iou=0.45,
    )


@dataclass(frozen=True)
class _Map:
    tensor: str
    channels: int
    stride: float


class _Builder:
    def __init__(self, net: CfgSection, weights: WeightsFile) -> None:
        self.graph = Graph(helper.make_model(onnx.GraphProto(), opset_imports=[helper.make_opsetid("", OPSET)]))
        self.layers: list[_Map] = []
        self.levels: list[Level] = []
        self._weights = weights
        self._last = _Map(IMAGE, net.integer("channels", 3), 1)
        if self._last.channels == 1:
            self._last = _Map(self.graph.add("Conv", [IMAGE, LUMA], "grey", kernel_shape=[1, 1]), 1, 1)
        elif self._last.channels != 3:
            raise net.error("must have 1 or 3 channels")

    def add(self, section: CfgSection) -> None:
        kinds = {
            "convolutional": self._convolution,
            "conv": self._convolution,
            "maxpool": self._max_pool,
            "max": self._max_pool,
            "upsample": self._upsample,
            "route": self._route,
            "shortcut": self._shortcut,
            "dropout": lambda *_: self._last,
            "yolo": self._yolo,
        }
        unsupported = [key for key in _UNSUPPORTED_KEYS if section.settings.get(key, "0") not in ("0", "none")]
        if section.kind not in kinds or unsupported:
            raise section.error(f"{''.join(f'with {key} ' for key in unsupported)}is not supported: {ANY_OTHER}")
        self._last = kinds[section.kind](section, f"layer{len(self.layers)}")
        self.layers.append(self._last)

    def _convolution(self, section: CfgSection, name: str) -> _Map:
        filters, side, stride, groups, dilation = (
            section.integer(key, 1, least=1) for key in ("filters", "size", "stride", "groups", "dilation")
        )
        if self._last.channels % groups or filters % groups:
            raise section.error(f"cannot divide its channels into {groups} groups")
        padding = side // 2 if section.integer("pad", 0) else section.integer("padding", 0)
        bias, gain = self._weights.take(filters), np.ones(filters, np.float32)
        if section.integer("batch_normalize", 0):
            scale, mean, variance = self._weights.take(3, filters)
            gain = scale / np.sqrt(np.abs(variance) + 1e-5)
            bias = bias - mean * gain
        kernel = self._weights.take(filters, self._last.channels // groups, side, side) * gain[:, None, None, None]
        self.graph.add(
            "Conv",
            [self._last.tensor, kernel, bias],
            name,
            kernel_shape=[side] * 2,
            strides=[stride] * 2,
            pads=[padding * dilation] * 4,
            dilations=[dilation] * 2,
            group=groups,
        )
        return _Map(self._activate(section, name, "logistic"), filters, self._last.stride * stride)

    def _activate(self, section: CfgSection, tensor: str, default: str) -> str:
        add, name = self.graph.add, f"{tensor}/active"
        match section.settings.get("activation", default):
            case "linear":
                return tensor
            case "leaky":
                return add("LeakyRelu", [tensor], name, alpha=0.1)
            case "relu":
                return add("Relu", [tensor], name)
            case "relu6":
                return add("Clip", [tensor, np.float32(0), np.float32(6)], name)
            case "logistic":
                return add("Sigmoid", [tensor], name)
            case "swish":
                return add("Mul", [tensor, add("Sigmoid", [tensor], f"{name}/gate")], name)
            case "mish":
                return add(
                    "Mul", [tensor, add("Tanh", [add("Softplus", [tensor], f"{name}/soft")], f"{name}/gate")], name
                )
            case other:
                raise section.error(f"with activation={other} is not supported: {ANY_OTHER}")

    def _max_pool(self, section: CfgSection, name: str) -> _Map:
        stride = section.integer("stride", 1, least=1)
        side = section.integer("size", stride, least=1)
        padding = section.integer("padding", side - 1)
        pads = [padding // 2] * 2 + [padding - padding // 2] * 2
        self.graph.add("MaxPool", [self._last.tensor], name, kernel_shape=[side] * 2, strides=[stride] * 2, pads=pads)
        return _Map(name, self._last.channels, self._last.stride * stride)

    def _upsample(self, section: CfgSection, name: str) -> _Map:
        factor = section.integer("stride", 2, least=1)
        inputs: list[str | np.ndarray] = [self._last.tensor, "", np.array([1, 1, factor, factor], np.float32)]
        self.graph.add("Resize", inputs, name, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        if (scale := section.numbers("scale", 1)[0]) != 1:
            name = self.graph.add("Mul", [name, np.float32(scale)], f"{name}/scaled")
        return _Map(name, self._last.channels, self._last.stride / factor)

    def _route(self, section: CfgSection, name: str) -> _Map:
        parts, groups, chosen = (
            self._earlier(section, "layers"),
            section.integer("groups", 1, least=1),
            section.integer("group_id", 0),
        )
        if chosen >= groups:
            raise section.error(f"has no group {chosen}")
        if groups > 1:
            parts = [
                self._channels(part, chosen * part.channels // groups, part.channels // groups, f"{name}/part{index}")
                for index, part in enumerate(parts)
            ]
        if len(parts) == 1:
            return parts[0]
        self.graph.add("Concat", [part.tensor for part in parts], name, axis=1)
        return _Map(name, sum(part.channels for part in parts), parts[0].stride)

    def _shortcut(self, section: CfgSection, name: str) -> _Map:
        total = self._last.tensor
        for index, other in enumerate(self._earlier(section, "from", self._last)):
            # Maps of unequal depth are added on the channels that both have.
            tensor, lacking = other.tensor, self._last.channels - other.channels
            if lacking < 0:
                tensor = self._channels(other, 0, self._last.channels, f"{name}/cut{index}").tensor
            elif lacking > 0:
                tensor = self.graph.add("Pad", [tensor, np.array([0] * 5 + [lacking, 0, 0])], f"{name}/padded{index}")
            total = self.graph.add("Add", [total, tensor], f"{name}/sum{index}")
        return replace(self._last, tensor=self._activate(section, total, "linear"))

    def _yolo(self, section: CfgSection, _: str) -> _Map:
        sides = section.numbers("anchors")
        mask = [int(index) for index in section.numbers("mask", *range(section.integer("num", 1)))]
        if len(sides) % 2 or not all(0 <= index < len(sides) // 2 for index in mask):
            raise section.error("needs a width and a height in anchors for each number in mask")
        if self._last.channels != (needed := len(mask) * (5 + section.integer("classes", 20))):
            raise section.error(f"needs filters={needed} in the layer before it, which has {self._last.channels}")
        anchors, reach = np.reshape(sides, (-1, 2))[mask], section.numbers("scale_x_y", 1)[0]
        self.levels.append(Level(self._last.tensor, anchors, reach, squared=bool(section.integer("new_coords", 0))))
        return self._last

    def _earlier(self, section: CfgSection, key: str, *joined: _Map) -> list[_Map]:
        indices = [int(index) for index in section.numbers(key)]
        if not all(-len(self.layers) <= index < len(self.layers) for index in indices):
            raise section.error(f"names in {key} a layer that does not come before it")
        found = [self.layers[index] for index in indices]
        if len({part.stride for part in (*found, *joined)}) > 1:
            raise section.error("joins maps of different sizes")
        return found

    def _channels(self, source: _Map, first: int, count: int, name: str) -> _Map:
        self.graph.add("Slice", [source.tensor, np.array([first]), np.array([first + count]), np.array([1])], name)
        return _Map(name, count, source.stride)
