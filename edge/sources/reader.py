"""Reads a source once, as fast as the caller takes its frames."""

import queue
from collections.abc import Generator
from contextlib import closing, suppress

from edge.core.picture import Frame
from edge.sources.decoding import decode
from edge.sources.source import Source, identify
from edge.sources.timeline import Timeline
from edge.system.worker import Worker

_FRAMES_AHEAD = 3
"""How far a recording is decoded ahead of its reader."""
_POLL_S = 0.05
"""How soon a decoder that waits for its reader notices a stop."""


def read_frames(source: str, *, fps: float | None = None, bit_depth: int | None = None) -> Generator[Frame, None, None]:
    """Every frame of a recording, or the newest frames of a camera. The first failure is raised in its turn."""
    with _Reader(identify(source, fps, bit_depth)) as reader:
        while (item := reader.ahead.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item


class _Reader(Worker):
    def __init__(self, source: Source) -> None:
        super().__init__("source")
        self._source = source
        self.ahead: queue.Queue[Frame | Exception | None] = queue.Queue(_FRAMES_AHEAD if source.is_recording else 1)

    def run(self) -> None:
        is_recording = self._source.is_recording
        timeline, outcome = Timeline(self._source.fps, is_recording), None
        try:
            with closing(decode(self._source, self.stopping)) as pictures:
                for decoded in pictures:
                    if not is_recording:
                        with suppress(queue.Empty):
                            self.ahead.get_nowait()
                    if not self._hand_over(timeline.stamp(decoded)):
                        break
        except Exception as error:
            outcome = error
        self._hand_over(outcome)

    def _hand_over(self, item: Frame | Exception | None) -> bool:
        while not self.stopping.is_set():
            with suppress(queue.Full):
                self.ahead.put(item, timeout=_POLL_S)
                return True
        return False
