"""A model file as a network for the executor, and its outputs as boxes."""

import numpy as np

from edge.core.picture import BgrPicture
from edge.model.backends.base import Backend, GraphRefused, Runnable, Tensors
from edge.model.backends.sparse_boxes import MIN_SCORE, compute_boxes_sparsely
from edge.model.detections import Detections
from edge.model.file import BOXES, CANDIDATES, MAX_CANDIDATES, SCORES, ModelFile
from edge.model.graph import Graph
from edge.model.known_answers import WEAKEST_SHARE, error_of, pixels_of, turns


class BoxNetwork(Runnable):
    early_outputs = BOXES, SCORES

    def __init__(self, model: ModelFile) -> None:
        self.id, self.graph = model.id, model.graph
        self.is_int8 = model.metadata.precision == "int8"
        self.lowest_steps = model.metadata.lowest_steps
        self._answers = model.metadata.known_answers

    def rewrite_for_cpu(self, graph: Graph) -> None:
        # Sorting every score is for GPUs; here a threshold leaves only a few to sort.
        graph.set_outputs(self.early_outputs)
        compute_boxes_sparsely(graph)

    def self_test(self, backend: Backend) -> None:
        trials = [(answer, BgrPicture(pixels_of(answer.jpeg))) for answer in self._answers]
        for given in turns(trials, backend.slot_count):
            for slot, (answer, picture) in enumerate(given):
                start_picture(backend, slot, picture, answer.confident * WEAKEST_SHARE)
            for slot, (answer, _) in enumerate(given):
                error = error_of(candidates_from(backend.finish(slot), answer.confident * WEAKEST_SHARE), answer)
                if not error <= answer.tolerance:  # NaN fails too.
                    raise GraphRefused(
                        f"it fails the self-test: scores on {answer.name} are off by {error:.2f}, "
                        f"where {answer.tolerance:.2f} is allowed"
                    )


def threshold_input(backend: Backend, min_score: float) -> Tensors:
    """For a graph that computes boxes only where a score passes."""
    return {MIN_SCORE: np.array([min_score], np.float32)} if MIN_SCORE in backend.input_names else {}


def start_picture(backend: Backend, slot: int, picture: BgrPicture, min_score: float) -> None:
    """One that is of the network's own size."""
    backend.fit(slot, picture, picture.whole, "stretch")
    for name, values in threshold_input(backend, min_score).items():
        backend.write(slot, name, values)
    backend.start(slot)


def candidates_from(outputs: Tensors, min_score: float) -> Detections:
    """In input pixels, best first, before NMS."""
    rows = outputs[CANDIDATES][0] if CANDIDATES in outputs else _best(outputs[BOXES][0], outputs[SCORES][0], min_score)
    if not np.isfinite(rows).all():
        return Detections.from_rows(rows[:0], invalid=True)
    passing = rows[rows[:, 4] >= min_score]
    return Detections.from_rows(passing, truncated=len(passing) == MAX_CANDIDATES)


def _best(boxes: np.ndarray, table: np.ndarray, min_score: float) -> np.ndarray:
    """What the graph's own tail would have chosen."""
    scores = table.reshape(-1)
    pairs = np.flatnonzero(~(scores < min_score))  # NaN stays in.
    if len(pairs) > MAX_CANDIDATES:
        pairs = pairs[np.argpartition(scores[pairs], -MAX_CANDIDATES)[-MAX_CANDIDATES:]]
    pairs = pairs[np.argsort(-scores[pairs], kind="stable")]
    places, classes = np.divmod(pairs, table.shape[1])
    return np.column_stack([boxes[places], scores[pairs], classes])
