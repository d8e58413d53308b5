"""Everything that a model finds in the whole of each frame."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from edge.core.errors import EdgeError
from edge.core.picture import Frame, Region
from edge.model.detections import Detections
from edge.model.detector import Detector
from edge.model.runner import Lane, run_frames
from edge.sources import read_frames
from edge.sources.source import Source


class WholeFrameInspector:
    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes

    def regions(self, frame: Frame) -> list[Region]:
        return [frame.picture.whole]

    def inspect(self, frame: Frame, regions: Sequence[Region], found: Sequence[Detections]) -> dict[str, Any]:
        (detections,) = found
        if detections.invalid:
            raise EdgeError(f"{frame.name}, frame {frame.index}: the model put out NaN, so nothing is known of it")
        record = {"source": frame.name, "frame": frame.index, "detections": detections.to_records(self._classes)}
        return record | {"truncated": True} if detections.truncated else record


def detect_in(detector: Detector, sources: Sequence[Source]) -> Generator[dict[str, Any], None, None]:
    lane = Lane("detect", detector, WholeFrameInspector(detector.model.classes))
    with closing(_frames_of(sources)) as frames:
        yield from run_frames(lane, frames, is_recording=all(source.is_recording for source in sources))


def _frames_of(sources: Sequence[Source]) -> Generator[Frame, None, None]:
    for source in sources:
        yield from read_frames(source.text, bit_depth=source.bit_depth)
