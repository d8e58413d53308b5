"""`edge.Detector`: everything that a model finds in a picture."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from edge.api.arguments import picture_of
from edge.core.errors import EdgeError
from edge.model.backends import BackendName
from edge.model.detections import Detections
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile


@dataclass(frozen=True)
class Box:
    label: str
    score: float
    box: list[float]
    """x0, y0, x1, y1 in the picture's pixels."""


class Detector:
    """For one thread at a time."""

    def __init__(
        self, model: str | PathLike[str], *, backend: BackendName = "auto", threshold: float | None = None
    ) -> None:
        self._detector = BoxDetector(ModelFile.load(Path(model)), backend, threshold)
        self._is_closed = False
        self.classes: list[str] = list(self._detector.model.classes)

    def detect(self, image: np.ndarray) -> list[Box]:
        """Best first."""
        (boxes,) = self.detect_each([image])
        return boxes

    def detect_each(self, images: Iterable[np.ndarray]) -> Iterator[list[Box]]:
        """Faster than `detect` in a loop, since it takes a few pictures ahead."""
        if self._is_closed:
            raise EdgeError("this Detector is closed")
        return map(self._boxes_of, self._detector.detect_each(map(picture_of, images)))

    def _boxes_of(self, found: Detections) -> list[Box]:
        if found.invalid:
            raise EdgeError("the model put out NaN, so nothing is known of this picture")
        return [Box(**record) for record in found.to_records(self.classes)]

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._detector.close()

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
