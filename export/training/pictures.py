"""A data set's pictures, decoded once, and the batches made of them."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import count
from pathlib import Path

import numpy as np
import torch

from calibration.datasets import Dataset, Labels, Sample
from calibration.datasets.examples import Example
from calibration.datasets.labels import LabelKind
from edge.model.fitting import PADDING
from edge.system.terminal import with_progress
from export.network import Size
from export.training.augment import Augmenter, View, plain_view
from export.training.plan import Plan

log = logging.getLogger(__name__)

_MEMORY_SHARE = 0.25
_WHOLE_EVERY = 3
"""With crops, one step in so many shows whole pictures, for large objects and for the places where none stand."""


def split(dataset: Dataset) -> tuple[Sequence[Sample], Sequence[Sample]]:
    """To train on, and to validate on. Of a set with one split, the third that the export calibrates on is held out."""
    validation = dataset.judging if dataset.training else dataset.calibration
    held_out = {sample.name for sample in (dataset.evaluation if dataset.training else validation)}
    training = [sample for sample in dataset.training or dataset.evaluation if sample.name not in held_out]
    if not (training and dataset.training):
        log.warning("The set has no validation split of its own, so edge-export will score pictures that were learnt.")
    return training or dataset.training, validation


def as_taught(example: Example) -> Example:
    """What has no box is learnt as background. So difficult objects keep theirs, and crowds are painted over."""
    labels, pixels = example.labels, example.pixels
    is_crowd = labels.kinds == LabelKind.CROWD
    if is_crowd.any():
        hidden = np.zeros((*pixels.shape[:2], 1), bool)
        for crowds in (True, False):
            for x0, y0, x1, y1 in labels.boxes[is_crowd == crowds].round().astype(int):
                hidden[y0:y1, x0:x1] = crowds
        pixels = np.where(hidden, np.uint8(PADDING), pixels)
    classes = labels.classes[~is_crowd]
    return Example(pixels, Labels(labels.boxes[~is_crowd], classes, np.full_like(classes, LabelKind.OBJECT)))


class Pictures:
    """All are read at the start, so that a bad file stops a run at once. Those that fit in memory stay there."""

    def __init__(
        self, samples: Sequence[Sample], size: Size, step: str, prepare: Callable[[Example], Example] = lambda x: x
    ) -> None:
        self._samples, self._read = samples, lambda sample: prepare(Example.read(sample, size))
        self._held: list[Example] = []
        self.labels: list[Labels] = []
        room = _MEMORY_SHARE * _available_bytes()
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            try:
                for example in with_progress(pool.map(self._read, samples), step, len(samples)):
                    self.labels.append(example.labels)
                    if (room := room - example.pixels.nbytes) > 0:
                        self._held.append(example)
            finally:
                pool.shutdown(cancel_futures=True)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> Example:
        return self._held[index] if index < len(self._held) else self._read(self._samples[index])

    def __iter__(self) -> Iterator[Example]:
        return (self[index] for index in range(len(self)))


def batches(pictures: Pictures, plan: Plan, augmenter: Augmenter, first: int, threads: int) -> Iterator[list[View]]:
    """Each depends only on the seed and its step, so a resumed run sees what an unbroken one would."""

    @lru_cache(2)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([plan.seed, 0, epoch]).permutation(len(pictures))

    def view(size: Size, number: int) -> View:
        epoch, place = divmod(number, len(pictures))
        example, random = pictures[order(epoch)[place]], np.random.default_rng([plan.seed, 1, number])
        return augmenter.view(example, size, random) if plan.augment else plain_view(example, plan.size)

    with ThreadPoolExecutor(threads) as pool:

        def begin(step: int) -> Iterator[View]:
            size, views = _shape_of(step, plan)
            return pool.map(partial(view, size), range(step * plan.batch, step * plan.batch + views))

        coming = begin(first)
        for step in count(first + 1):
            ready, coming = list(coming), begin(step)
            yield ready


def _available_bytes() -> int:
    """Unlike free memory, this counts the file cache, which on a workstation soon takes all the rest."""
    return 1024 * int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0])


def _shape_of(step: int, plan: Plan) -> tuple[Size, int]:
    if not (plan.crop and plan.augment):
        return plan.size, plan.batch
    crop = min(plan.crop, plan.size[0]), min(plan.crop, plan.size[1])
    if step % _WHOLE_EVERY:
        return crop, plan.batch
    return plan.size, min(plan.batch, max(2, round(plan.batch * np.prod(crop) / np.prod(plan.size))))
