"""Average precision as COCO defines it, and recall. Kept for each picture, so that pictures can be resampled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibration.datasets.labels import LabelKind, Labels
from edge.model.detections import Detections, areas, intersections, iou

OVERLAPS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MAX_PER_CLASS = 100
SAME_OBJECT_IOU = 0.5


@dataclass(frozen=True)
class Truth:
    """What is in a picture, in one or more equally likely versions. Labels are a single version."""

    boxes: np.ndarray
    """Objects x versions x 4."""
    present: np.ndarray
    """Objects x versions."""
    classes: np.ndarray
    ignored: Labels | None = None

    @classmethod
    def from_labels(cls, labels: Labels) -> "Truth":
        counts = labels.kinds == LabelKind.OBJECT
        ignored = Labels(labels.boxes[~counts], labels.classes[~counts], labels.kinds[~counts])
        return cls(labels.boxes[counts, None], np.ones((counts.sum(), 1), bool), labels.classes[counts], ignored)


@dataclass(frozen=True)
class Matches:
    """One picture's detections, marked."""

    scores: np.ndarray
    classes: np.ndarray
    right: np.ndarray
    """Detections x OVERLAPS: the share of the versions in which each found an object."""
    counted: np.ndarray
    """Detections x OVERLAPS: false where a crowd or a difficult object excuses it."""
    ranked: np.ndarray
    """Among the best MAX_PER_CLASS of its class. Average precision takes only those, and recall takes all."""
    object_classes: np.ndarray
    object_weights: np.ndarray
    """The share of the versions in which each object is present."""


def match(found: Detections, truth: Truth) -> Matches:
    """Best first, each detection takes the free object of its class that it overlaps most."""
    found = found[np.lexsort((-found.scores, found.classes))]
    ranked = np.arange(len(found)) - np.searchsorted(found.classes, found.classes) < MAX_PER_CLASS
    versions = truth.present.shape[1]
    right = np.zeros((len(found), len(OVERLAPS)), np.float16)
    for label in np.intersect1d(found.classes, truth.classes):
        own, objects = np.flatnonzero(found.classes == label), truth.classes == label
        overlaps = iou(found.boxes[own], truth.boxes[objects].reshape(-1, 4)).reshape(len(own), -1, versions)
        overlaps *= truth.present[objects]
        near = overlaps.max(axis=2) >= OVERLAPS[0]
        free = np.ones((objects.sum(), versions, len(OVERLAPS)), bool)
        for row in np.flatnonzero(near.any(axis=1)):
            candidates = np.flatnonzero(near[row])
            offers = overlaps[row, candidates, :, None] * free[candidates]
            taken = offers.max(axis=0) >= OVERLAPS
            free[(candidates[offers.argmax(axis=0)[taken]], *taken.nonzero())] = False
            right[own[row]] = taken.sum(axis=0) / versions
    counted = (right > 0) | ~_excused(found, truth.ignored)
    return Matches(found.scores, found.classes, right, counted, ranked, truth.classes, truth.present.mean(axis=1))


def same_object_overlaps(first: Detections, second: Detections) -> np.ndarray:
    """The IoU of each pair that may be one object, and 0 for the others."""
    overlaps = iou(first.boxes, second.boxes)
    return overlaps * ((overlaps >= SAME_OBJECT_IOU) & (first.classes[:, None] == second.classes))


def _excused(found: Detections, ignored: Labels | None) -> np.ndarray:
    if ignored is None:
        return np.zeros((len(found), len(OVERLAPS)), bool)
    within = intersections(found.boxes, ignored.boxes) / areas(found.boxes)[:, None]
    overlaps = np.where(ignored.kinds == LabelKind.CROWD, within, iou(found.boxes, ignored.boxes))
    return (overlaps * (found.classes[:, None] == ignored.classes)).max(axis=1, initial=0)[:, None] >= OVERLAPS


@dataclass(frozen=True)
class ClassScores:
    name: str
    boxes: float
    ap: float
    recall: float
    curve: np.ndarray
    """Precision at each of RECALLS, at an overlap of a half."""


@dataclass(frozen=True)
class Scores:
    """A model's results on a set of pictures. All figures are in points, from 0 to 100."""

    pictures: list[Matches]
    classes: list[str]
    threshold: float
    only: np.ndarray | None = None
    """The classes to score, if not all that have objects."""

    @cached_property
    def objects(self) -> np.ndarray:
        """Pictures x classes."""
        return np.array([self._by_class(each.object_classes, each.object_weights) for each in self.pictures])

    @cached_property
    def hits(self) -> np.ndarray:
        """Pictures x classes: the objects found at the threshold, with an overlap of a half."""
        return np.array([self._passing(each, each.right) for each in self.pictures])

    @cached_property
    def present(self) -> np.ndarray:
        return np.flatnonzero(self.objects.any(axis=0)) if self.only is None else self.only

    @cached_property
    def curves(self) -> np.ndarray:
        """Precision: present classes x OVERLAPS x RECALLS."""
        scores, classes, right, counted, ranked = (
            np.concatenate([getattr(each, field) for each in self.pictures])
            for field in ("scores", "classes", "right", "counted", "ranked")
        )
        order = np.flatnonzero(ranked)[np.argsort(-scores[ranked], kind="stable")]
        classes, totals = classes[order], self.objects.sum(axis=0)
        curves = np.zeros((len(self.present), len(OVERLAPS), len(RECALLS)))
        for class_curves, label in zip(curves, self.present, strict=True):
            own = order[classes == label]
            hits = right[own].cumsum(axis=0, dtype=float)
            precision = hits / np.maximum(counted[own].cumsum(axis=0), 1)
            best_beyond = np.maximum.accumulate(np.vstack([precision, np.zeros(len(OVERLAPS))])[::-1])[::-1]
            for level, curve in enumerate(class_curves):
                curve[:] = 100 * best_beyond[np.searchsorted(hits[:, level] / totals[label], RECALLS), level]
        return curves

    @property
    def map(self) -> float:
        return float(self.curves.mean())

    @property
    def map50(self) -> float:
        return float(self.curves[:, 0].mean())

    @property
    def recall(self) -> float:
        return float(100 * self.hits[:, self.present].sum() / self.objects[:, self.present].sum())

    @property
    def precision(self) -> float:
        claims = sum(self._passing(each, each.counted)[self.present].sum() for each in self.pictures)
        return float(100 * self.hits[:, self.present].sum() / max(claims, 1))

    def class_scores(self) -> list[ClassScores]:
        objects, hits = self.objects.sum(axis=0).tolist(), self.hits.sum(axis=0).tolist()
        return [
            ClassScores(
                self.classes[label], objects[label], curves.mean(), 100 * hits[label] / objects[label], curves[0]
            )
            for label, curves in zip(self.present, self.curves, strict=True)
        ]

    def _passing(self, matches: Matches, marks: np.ndarray) -> np.ndarray:
        return self._by_class(matches.classes, marks[:, 0] * (matches.scores >= self.threshold))

    def _by_class(self, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(classes, weights, len(self.classes))
