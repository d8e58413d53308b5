"""From a region of a picture to the objects in it, on a back end that has proved itself."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import cv2

from edge.core.errors import EdgeError, InputError
from edge.core.picture import Picture, Region
from edge.model.backends import BackendName, backend_class
from edge.model.backends.base import Backend, GraphRefused
from edge.model.detections import Detections, areas
from edge.model.file import ModelFile, Precision
from edge.model.fitting import Placement
from edge.model.known_answers import prove
from edge.model.nms import remove_repeats

log = logging.getLogger(__name__)


class Detector:
    """Views are submitted, run while the next are prepared, and collected in the same order, all by one thread."""

    def __init__(
        self,
        model: ModelFile,
        backend: BackendName = "auto",
        threshold: float | None = None,
        batched: bool = False,
        cache_dir: Path | None = None,
    ) -> None:
        """`batched` suits a caller with many views at once, such as tiles or several cameras."""
        # The cores belong to the runtime and the decoder; a second thread gains OpenCV less than its waiting costs.
        cv2.setNumThreads(1)
        self.model = model
        self.threshold = model.metadata.threshold if threshold is None else threshold
        if not 0 <= self.threshold <= 1:
            raise InputError(f"the threshold is a score from 0 to 1, not {threshold}")
        self.step_down: str | None = None
        """Why an INT8 model runs in float."""
        self.backend, self.precision = self._open_best(backend_class(backend), batched, cache_dir)
        self.backend_name = self.backend.name
        self._free_slots = deque(range(self.backend.slot_count))
        self._in_flight: deque[tuple[int, Placement, bool]] = deque()
        self._finished: deque[Detections] = deque()

    def _open_best(self, kind: type[Backend], batched: bool, cache_dir: Path | None) -> tuple[Backend, str]:
        if self.model.metadata.precision == "int8":
            try:
                return self._open_widest(kind, "int8", batched, cache_dir), "int8"
            except GraphRefused as refusal:
                self.step_down = str(refusal)
                log.warning("%s steps down from INT8 to %s: %s", kind.name, kind.float_name, refusal)
        try:
            return self._open_widest(kind, "float", batched, cache_dir), kind.float_name
        except GraphRefused as refusal:
            raise EdgeError(f"{kind.name} cannot be trusted with {self.model.metadata.name}: {refusal}") from refusal

    def _open_widest(self, kind: type[Backend], precision: Precision, batched: bool, cache_dir: Path | None) -> Backend:
        if batched and (widest := kind.forms()[-1]).batch > 1:
            try:
                return self._open_proved(widest, precision, cache_dir)
            except GraphRefused as refusal:
                log.warning("%s cannot run %s in batches, and tries single views: %s", kind.name, precision, refusal)
        return self._open_proved(kind, precision, cache_dir)

    def _open_proved(self, kind: type[Backend], precision: Precision, cache_dir: Path | None) -> Backend:
        backend = kind(self.model, precision, cache_dir)
        with ExitStack() as on_failure:
            on_failure.callback(backend.close)
            prove(backend, self.model.metadata.known_answers)
            on_failure.pop_all()
        return backend

    @property
    def description(self) -> str:
        batches = f", {self.backend.batch} views at once" if self.backend.batch > 1 else ""
        return f"{self.backend_name} in {self.precision}{batches}"

    @property
    def has_room(self) -> bool:
        return bool(self._free_slots)

    @property
    def pending(self) -> int:
        return len(self._in_flight) + len(self._finished)

    def submit(self, picture: Picture, region: Region, *, soft_nms: bool = False) -> None:
        if not self.has_room:
            self._finished.append(self._finish_oldest())
        slot = self._free_slots[0]
        placement = self.backend.fill(slot, picture, region, self.model.metadata.fit)
        self.backend.start(slot, self.threshold)
        self._in_flight.append((self._free_slots.popleft(), placement, soft_nms))

    def collect(self) -> Detections:
        """The oldest view's objects, best first, in the picture's pixels."""
        return self._finished.popleft() if self._finished else self._finish_oldest()

    def detect(self, picture: Picture) -> Detections:
        (found,) = self.detect_each([picture])
        return found

    def detect_each(self, pictures: Iterable[Picture]) -> Iterator[Detections]:
        return self._detect_views((picture, picture.whole) for picture in pictures)

    def look(self, picture: Picture, regions: Iterable[Region]) -> Iterator[Detections]:
        return self._detect_views((picture, region) for region in regions)

    def _detect_views(self, views: Iterable[tuple[Picture, Region]]) -> Iterator[Detections]:
        # What a caller that failed has left in flight must not pass for these views' objects.
        while self.pending:
            self.collect()
        for picture, region in views:
            if self.has_room:
                self.submit(picture, region)
            else:
                oldest = self.collect()
                self.submit(picture, region)
                yield oldest
        while self.pending:
            yield self.collect()

    def _finish_oldest(self) -> Detections:
        slot, placement, soft_nms = self._in_flight.popleft()
        found = self.backend.finish(slot, self.threshold)
        self._free_slots.append(slot)
        found = replace(found, truncated=found.truncated or len(found) >= self.model.metadata.capacity)
        kind = "soft" if soft_nms and self.model.metadata.nms == "hard" else self.model.metadata.nms
        found = remove_repeats(found, kind, self.model.metadata.nms_iou, self.threshold)
        found = replace(found, boxes=placement.to_source(found.boxes))
        return found[areas(found.boxes) > 0]  # What lay wholly in the padding has no area left.

    def close(self) -> None:
        self.backend.close()

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
