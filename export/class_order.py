"""Checks names that were borrowed from a data set, whose order need not be the one that the model learnt."""

from collections.abc import Sequence

import numpy as np

from calibration.datasets import Sample
from calibration.evaluation import survey
from calibration.metrics import SAME_OBJECT_IOU
from edge.core.errors import InputError
from edge.model.detections import iou
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile

_MOST_PICTURES = 100
_LEAST_BOXES = 5


def check_class_order(model: ModelFile, samples: Sequence[Sample]) -> None:
    """A class is misnamed if what the model finds under its name is mostly labelled as one other."""
    counts = np.zeros((len(model.classes),) * 2, int)
    with BoxDetector(model, "openvino") as detector:
        for _, truth, (found,) in survey([detector], samples[:_MOST_PICTURES], "Checking the classes' order"):
            assert truth
            found = found[found.scores >= model.metadata.threshold]
            rows, objects = np.nonzero(iou(found.boxes, truth.boxes[:, 0]) >= SAME_OBJECT_IOU)
            np.add.at(counts, (found.classes[rows], truth.classes[objects]), 1)
    for name, labelled, right in zip(model.classes, counts, counts.diagonal(), strict=True):
        if labelled.max() >= max(_LEAST_BOXES, 3 * right):
            raise InputError(
                f"the data set's names are not in the model's order: what it would call {name} is mostly labelled "
                f"{model.classes[labelled.argmax()]}. Give --names, a file with one a line in the order of training"
            )
