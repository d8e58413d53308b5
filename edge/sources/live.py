"""A source for the service: it offers only the newest frame, and reconnects to a camera for ever."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from edge.core.errors import EdgeError
from edge.core.picture import Frame
from edge.sources.credentials import redact
from edge.sources.decoding import check, decode
from edge.sources.source import identify
from edge.sources.timeline import Timeline
from edge.system.worker import Worker

log = logging.getLogger(__name__)

RETRY_S = 0.5
"""The pause before a failed camera is connected again."""
STUCK_S = 60.0
"""A source that neither delivers nor fails for so long has hung. A first frame is given up on much sooner."""


class LiveSource(Worker):
    """Calls `on_frame` from its own thread whenever there is a new frame to `take`.

    Its `problem` says why frames stopped coming, until the next one comes.
    """

    def __init__(
        self, source: str, on_frame: Callable[[], None], *, fps: float | None = None, bit_depth: int | None = None
    ) -> None:
        super().__init__("source")
        self._source = identify(source, fps, bit_depth)
        check(self._source)
        self.is_recording = self._source.is_recording
        self.dropped = 0
        self.last_received: float | None = None
        self.ended = False
        """A recording has played to its end or to a failure. Its last frame may still be there to take."""
        self._tried_at = math.inf
        self._on_frame = on_frame
        self._timeline = Timeline(fps, self.is_recording)
        self._newest: Frame | None = None
        self._time = self._period_s = 0.0
        self._lock = threading.Lock()

    @property
    def is_stuck(self) -> bool:
        """It neither gets frames nor tries again. A driver has hung, and only a new process brings the camera back."""
        return not self.is_recording and time.monotonic() - max(self._tried_at, self.last_received or 0) > STUCK_S

    def take(self, prefer_next: bool = False) -> Frame | None:
        """With `prefer_next`, None while the next frame is nearly due.

        A detector that cannot keep up would otherwise start on the older picture, and make the newer wait for it.
        """
        with self._lock:
            waited_s = time.monotonic() - self._newest.received if self._newest else 0
            if prefer_next and self._period_s / 2 < waited_s < self._period_s * 1.5:
                return None
            frame, self._newest = self._newest, None
        return frame

    def run(self) -> None:
        while not self.stopping.is_set():
            self._tried_at = time.monotonic()
            try:
                self._play()
                if not self.is_recording and not self.stopping.is_set():
                    self._report(f"{self._source.name}: the camera ended its stream")
            except EdgeError as error:
                self._report(str(error))
            except Exception as error:  # Nothing else would bring this camera back.
                self._report(f"{self._source.name}: {redact(repr(error))}")
            if self.is_recording:
                self.ended = True
                return
            self._timeline.reconnected()
            self.stopping.wait(RETRY_S)

    def _play(self) -> None:
        started = None
        with closing(decode(self._source, self.stopping)) as pictures:
            for decoded in pictures:
                frame = self._timeline.stamp(decoded)
                if self.is_recording:
                    started = started or frame.received
                    if self.stopping.wait(started + frame.time - time.monotonic()):
                        return
                    frame = replace(frame, received=time.monotonic())
                self._offer(frame)

    def _offer(self, frame: Frame) -> None:
        with self._lock:
            self.dropped += self._newest is not None
            self._newest, self._period_s, self._time = frame, frame.time - self._time, frame.time
        self.last_received = frame.received
        recovered, self.problem = self.problem is not None, None
        self._on_frame()
        if recovered:
            log.info("%s: frames are coming again", self._source.name)

    def _report(self, problem: str) -> None:
        previous, self.problem = self.problem, problem
        if problem != previous:
            log.warning("%s", problem)
