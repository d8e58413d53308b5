"""Which layers suffer most from INT8."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import onnx

from calibration.distortion import error_sum
from calibration.placement import Group
from calibration.stages import Stages, Tensors
from edge.model.backends.openvino import MAX_STREAMS
from edge.model.detections import Detections
from edge.model.file import BOXES, SCORES
from edge.model.graph import Graph, copied_inputs
from edge.system.terminal import with_progress

_PICTURES = 10


def sensitivities(
    model: onnx.ModelProto,
    scales: Mapping[Group, float],
    pictures: Sequence[np.ndarray],
    references: Sequence[Detections],
) -> dict[Group, float]:
    """In proportion to the distortion that each group causes alone."""
    graph = Graph(model)
    producers = graph.producers()
    roundings = [
        {tensor: scale for tensor in group.tensors if not copied_inputs(producers[tensor])}
        for group, scale in scales.items()
    ]
    stages = Stages(graph, set[str]().union(*roundings), pictures[0])

    def error(reference: Detections, exact: Tensors, steps: Mapping[str, float]) -> float:
        tensors = stages.run_rounded(exact, steps)
        return error_sum(reference, tensors[BOXES][0], tensors[SCORES][0])

    busiest = np.argsort([-len(reference) for reference in references], kind="stable")[:_PICTURES]
    totals = np.zeros(len(scales))
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MAX_STREAMS)) as pool:
        for at in with_progress(busiest, "Finding sensitive layers"):
            totals += list(pool.map(partial(error, references[at], stages.run(pictures[at])), roundings))
    return dict(zip(scales, totals**2, strict=True))
