"""Everything that a model finds in the whole of each frame."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from edge.core.errors import EdgeError
from edge.core.picture import Frame
from edge.model.detector import BoxDetector
from edge.model.runner import run_frames
from edge.sources import read_frames
from edge.sources.source import Source


class WholeFrames:
    def __init__(self, detector: BoxDetector) -> None:
        self._detector = detector
        self._started: deque[Frame] = deque()

    def start(self, frame: Frame) -> None:
        self._detector.submit(frame.picture, frame.picture.whole)
        self._started.append(frame)

    def finish(self) -> tuple[Frame, dict[str, Any]]:
        frame, detections = self._started.popleft(), self._detector.collect()
        if detections.invalid:
            raise EdgeError(f"{frame.name}, frame {frame.index}: the model put out NaN, so nothing is known of it")
        found = detections.to_records(self._detector.model.classes)
        record = {"source": frame.name, "frame": frame.index, "detections": found}
        return frame, record | {"truncated": True} if detections.truncated else record


def detect_in(detector: BoxDetector, sources: Sequence[Source]) -> Generator[dict[str, Any], None, None]:
    is_recording = all(source.is_recording for source in sources)
    with closing(_frames_of(sources)) as frames:
        yield from (record for _, record in run_frames(WholeFrames(detector), frames, is_recording=is_recording))


def _frames_of(sources: Sequence[Source]) -> Generator[Frame, None, None]:
    for source in sources:
        yield from read_frames(source.text, bit_depth=source.bit_depth)
