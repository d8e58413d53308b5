"""The self-test: a runtime can load a valid graph without complaint and still return nonsense."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.core.picture import BgrPicture
from edge.model.backends.base import Backend, GraphRefused
from edge.model.detections import Detections, iou
from edge.model.file import KnownAnswer
from edge.model.nms import suppress

MIN_IOU = 0.7
WEAKEST_SHARE = 0.4
"""Scores are compared down to this share of the confident one."""


def pixels_of(jpeg: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise GraphRefused("a picture in the model file is damaged")
    return pixels


def error_of(found: Detections, answer: KnownAnswer) -> float:
    """The mean error of score, over the confident objects that should be there and those that should not."""
    if found.invalid:
        return np.inf
    expected = Detections.from_rows(np.array(answer.detections))
    wanted = expected[expected.scores >= answer.confident]
    errors = np.abs(wanted.scores - _best_scores(wanted, found, MIN_IOU))
    claimed = suppress(found[found.scores >= answer.confident], 0.5)
    invented = claimed.scores[_best_scores(claimed, expected, 0.3) == 0]
    return float((errors.sum() + invented.sum()) / len(wanted))


def _best_scores(objects: Detections, others: Detections, min_iou: float) -> np.ndarray:
    same = (iou(objects.boxes, others.boxes) >= min_iou) & (objects.classes[:, None] == others.classes)
    return (same * others.scores).max(axis=1, initial=0)


def prove(backend: Backend, answers: Sequence[KnownAnswer]) -> None:
    """Every slot sees every picture while the others hold different ones, so a stale or shared buffer fails too."""
    pictures = [BgrPicture(pixels_of(answer.jpeg)) for answer in answers]
    for turn in range(len(answers)):
        given = [(turn + slot) % len(answers) for slot in range(backend.slot_count)]
        for slot, index in enumerate(given):
            backend.fill(slot, pictures[index], pictures[index].whole, "stretch")
            backend.start(slot, answers[index].confident * WEAKEST_SHARE)
        for slot, index in enumerate(given):
            answer = answers[index]
            error = error_of(backend.finish(slot, answer.confident * WEAKEST_SHARE), answer)
            if not error <= answer.tolerance:  # NaN fails too.
                raise GraphRefused(
                    f"it fails the self-test: scores on {answer.name} are off by {error:.2f}, "
                    f"where {answer.tolerance:.2f} is allowed"
                )
