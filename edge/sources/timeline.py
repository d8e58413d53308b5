"""Numbers and times a source's frames, across reconnections and jumps in its timestamps."""

import time
from typing import NamedTuple

from edge.core.picture import Frame, Picture

UNKNOWN_PERIOD_S = 1.0
"""The time between the frames of a recording that states none, such as a folder of pictures."""


class Decoded(NamedTuple):
    picture: Picture
    name: str
    timestamp: float | None = None
    period: float | None = None
    """Seconds until the next frame, if the source says."""


class Timeline:
    def __init__(self, fps: float | None, is_recording: bool) -> None:
        self._fps, self._is_recording = fps, is_recording
        self._index = -1
        self._time = self._received = 0.0
        self._timestamp: float | None = None

    def reconnected(self) -> None:
        """The timestamps that follow have a new origin."""
        self._timestamp = None

    def stamp(self, decoded: Decoded) -> Frame:
        received = time.monotonic()
        self._index += 1
        if self._fps is not None:
            self._time = self._index / self._fps
        elif self._index > 0:
            self._time += self._step(decoded, received)
        self._timestamp, self._received = decoded.timestamp, received
        return Frame(decoded.picture, self._index, round(self._time, 9), received, decoded.name)

    def _step(self, decoded: Decoded, received: float) -> float:
        if decoded.timestamp is not None and self._timestamp is not None and decoded.timestamp > self._timestamp:
            return decoded.timestamp - self._timestamp
        # A recording must replay to the same times however fast it is read.
        return (decoded.period or UNKNOWN_PERIOD_S) if self._is_recording else received - self._received
