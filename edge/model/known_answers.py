"""The self-test: a runtime can load a valid graph without complaint and still return nonsense."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

from edge.model.backends.base import GraphRefused
from edge.model.detections import Detections, iou
from edge.model.file import KnownAnswer
from edge.model.nms import suppress

Trial = TypeVar("Trial")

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


def turns(trials: Sequence[Trial], slot_count: int) -> list[list[Trial]]:
    """Every slot sees every trial while the others hold different ones, so a stale or shared buffer fails too."""
    return [[trials[(turn + slot) % len(trials)] for slot in range(slot_count)] for turn in range(len(trials))]
