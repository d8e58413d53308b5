"""Labelled pictures at the scale at which a network sees them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.datasets.dataset import Dataset, Sample
from calibration.datasets.labels import LabelKind, Labels
from calibration.datasets.opening import open_dataset
from edge.core.errors import InputError
from edge.core.picture import Region
from edge.model.fitting import place


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray
    """Scaled to fit the network's input, and not yet padded."""
    labels: Labels

    @classmethod
    def read(cls, sample: Sample, size: tuple[int, int]) -> "Example":
        picture = sample.read()
        own = picture.height, picture.width
        pixels = np.empty((*_scaled(own, size, picture.pixel_aspect), 3), np.uint8)
        picture.render(picture.whole, pixels)
        return cls(pixels, scaled_labels(sample, own, size, picture.pixel_aspect))

    @property
    def objects(self) -> tuple[np.ndarray, np.ndarray]:
        """Boxes and classes, without crowds and difficult objects."""
        counts = self.labels.kinds == LabelKind.OBJECT
        return self.labels.boxes[counts], self.labels.classes[counts]


def scaled_labels(sample: Sample, own: tuple[int, int], size: tuple[int, int], pixel_aspect: float) -> Labels:
    """For a picture of its `own` height and width, once that is scaled to fit `size`."""
    assert sample.labels
    height, width = _scaled(own, size, pixel_aspect)
    labels = sample.labels().in_pixels(own[1], own[0])
    boxes = np.clip(labels.boxes * ((width / own[1], height / own[0]) * 2), 0, (width, height) * 2)
    has_area = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    return Labels(boxes[has_area], labels.classes[has_area], labels.kinds[has_area])


def _scaled(own: tuple[int, int], size: tuple[int, int], pixel_aspect: float) -> tuple[int, int]:
    target = place(Region(0, 0, own[1], own[0]), *size, "corner", pixel_aspect).target
    return target.height, target.width


def open_labelled(path: Path) -> Dataset:
    dataset = open_dataset(path, None)
    if not dataset.labelled:
        raise InputError(f"{dataset.origin}: labels are needed, so give the data set's top folder, YAML or JSON file")
    return dataset


def box_sizes(pictures: Iterable[Labels]) -> np.ndarray:
    """The width and height of every object."""
    boxes = np.concatenate([labels.boxes[labels.kinds == LabelKind.OBJECT] for labels in pictures])
    if not len(boxes):
        raise InputError("the training pictures have no labelled box: see that their label files are in place")
    return boxes[:, 2:] - boxes[:, :2]
