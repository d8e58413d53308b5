"""What a loader makes of a user's model."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import onnx

from edge.core.errors import InputError
from edge.model import View
from edge.model.backends.onnxruntime import open_session
from edge.model.file import SCORES
from edge.model.fitting import Fit
from edge.model.nms import Nms

BATCH = "batch"
OPSET = 17
"""The newest that TensorRT 8.5 reads."""

Size = tuple[int, int]
"""Height and width."""


@dataclass(frozen=True)
class Colours:
    """The network wants (pixel - mean) / deviation, with pixels from 0 to 255 and channels in this order."""

    order: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, ...] = (0, 0, 0)
    deviation: tuple[float, ...] = (255, 255, 255)


@dataclass(frozen=True)
class Network:
    graph: onnx.ModelProto
    """Float, from batch x 3 x height x width to `boxes` and `scores` as the model file defines them."""
    family: str
    classes: list[str] | None
    """None if the file does not name them."""
    colours: Colours | None = Colours()
    """None if the file does not tell."""
    fit: Fit = "centre"
    view: View = "frame"
    nms: Nms = "hard"
    nms_iou: float | None = 0.7
    """None if the network puts out each object once."""
    threshold: float = 0.25
    data: Path | None = None
    """The data set that it was trained on, if the file names one."""

    @property
    def size(self) -> Size:
        height, width = (side.dim_value for side in self.graph.graph.input[0].type.tensor_type.shape.dim[2:])
        return height, width

    @cached_property
    def scores_shape(self) -> tuple[int, int]:
        """Places and classes. Shape inference gives up on some networks, so this runs it."""
        picture = {self.graph.graph.input[0].name: np.zeros((1, 3, *self.size), np.float32)}
        return open_session(self.graph).run([SCORES], picture)[0].shape[1:]


def choose_size(asked: Size | None, trained: Size, stride: int) -> Size:
    height, width = (-(-side // stride) * stride for side in asked or trained)
    if asked and asked != (height, width):
        raise InputError(f"this network's height and width must be multiples of {stride}: try --size {height}x{width}")
    return height, width
