"""How much the gate must see for a pass to mean something. On a few objects it could show no loss, however great."""

import logging
from dataclasses import replace

from calibration.datasets import Dataset
from calibration.metrics import Scores
from calibration.recall import MIN_BOXES
from edge.core.errors import EdgeError

log = logging.getLogger(__name__)

MIN_PICTURES = 30
"""In which the float model finds something. Fewer are too few to resample."""
MIN_FOUND = 50
_WANTED_PICTURES = 100
_MIN_MAP50 = 5.0


def with_enough_to_judge(dataset: Dataset) -> Dataset:
    """A small validation split gets the last of the training pictures, which are then not calibrated on."""
    held_out = {sample.name for sample in dataset.evaluation}
    training = [sample for sample in dataset.training if sample.name not in held_out]
    if (moved := min(_WANTED_PICTURES - len(dataset.evaluation), len(training) // 2)) > 0:
        log.info("The validation split is small, so %d training pictures are judged on too.", moved)
        dataset = replace(dataset, evaluation=[*dataset.evaluation, *training[-moved:]], training=training[:-moved])
    if len(dataset.judging) < MIN_PICTURES:
        raise EdgeError(
            f"{dataset.description}. That is too little to prove INT8, which takes {MIN_PICTURES} to judge on: "
            "give --data with more pictures, which need no labels, or export it without --int8"
        )
    return dataset


def require_evidence(scores: Scores, dataset: Dataset) -> None:
    """`scores` are the float model's. One that finds nothing loses nothing, and would pass."""
    hits, needed = scores.hits[:, scores.present].sum(axis=1), MIN_BOXES if dataset.built_in else MIN_FOUND
    found, pictures = hits.sum(), (hits > 0).sum()
    if found >= needed and pictures >= MIN_PICTURES and not (dataset.labelled and scores.map50 < _MIN_MAP50):
        return
    message = (
        f"the float model finds too little to be checked ({dataset.origin}): {found:.0f} objects in {pictures} "
        f"pictures, where {needed} in {MIN_PICTURES} are needed. Give --data with more of what it was trained to find"
    )
    if dataset.labelled:
        message += (
            f". It scores {scores.map50:.1f} mAP50 on the {scores.objects.sum():.0f} labelled objects, and needs "
            f"{_MIN_MAP50:g}: see that the classes and their order are the model's"
        )
    raise EdgeError(message)
