"""Saves a trained network that is no detector, with the known answers that a unit tests its back end by."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
import onnx

from edge.core.errors import EdgeError
from edge.model.backends.base import Tensors
from edge.model.backends.onnxruntime import open_session
from edge.model.network_file import TOLERANCE, NetworkFile, relative_error


def ship(name: str, graph: onnx.ModelProto, samples: Sequence[Tensors], path: Path) -> None:
    """`samples` are the inputs of two or three jobs. They are stored in the file, so they should be drawn ones."""
    graph.graph.name = name
    for node in graph.graph.node:
        node.name = node.output[0]  # Unique, which TensorRT's layers need to be told apart.
    session, names = open_session(graph), [output.name for output in graph.graph.output]
    outputs = [dict(zip(names, session.run(None, sample), strict=True)) for sample in samples]
    # Otherwise a back end that gives a stale answer would pass.
    if len(samples) < 2 or not all(
        any(relative_error(stale[each], fresh[each]) > 2 * TOLERANCE for each in names)
        for stale, fresh in permutations(outputs, 2)
    ):
        raise EdgeError(f"the network {name} answers its samples alike, so they would make no self-test")
    answers = [
        sample | {each: found[each].astype(np.float16) for each in names}
        for sample, found in zip(samples, outputs, strict=True)
    ]
    NetworkFile(name, graph, answers).save(path)
