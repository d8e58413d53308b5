"""Gives a portal's cameras their turns at the detectors, for the service and for a replay."""

import time
from collections.abc import Callable, Iterator, Sequence

from edge.linescan.camera import CameraJudge
from edge.linescan.verdicts.merger import CameraMerger, Result

# How much later than another camera one may notice a train.
GRACE_S = 3.0
# A camera that is this far ahead of the others leaves the detector to them.
MAX_WAITING = 4


class PortalRunner:
    def __init__(self, judges: Sequence[CameraJudge], new_id: Callable[[], str]) -> None:
        self._judges = {judge.receiver.camera.name: judge for judge in judges}
        self._missing_since: dict[str, float] = {}
        self._live = [judge.receiver for judge in judges if not judge.receiver.scanner.is_recording]
        self._merger = CameraMerger(list(self._judges), new_id, is_recorded=not self._live)

    @property
    def is_idle(self) -> bool:
        """Every train that a camera has seen has its verdict."""
        return not self._merger.train and not self.trains_waiting

    @property
    def trains_waiting(self) -> int:
        """Those that a camera has seen, and that have not been announced."""
        ended = self._merger.trains_ended
        unended = max(judge.receiver.trains - ended[name] for name, judge in self._judges.items())
        return max(0, unended - bool(self._merger.train))

    def step(self) -> bool:
        """False means that there was nothing to do."""
        waiting = self._merger.waiting
        for name in sorted(waiting, key=lambda name: len(waiting[name])):
            if len(waiting[name]) < MAX_WAITING and (news := self._judges[name].step()) is not None:
                waiting[name].extend(news)
                return True
        return False

    def due(self) -> Iterator[Result]:
        self._find_silent()
        return self._merger.merge(self._has_more)

    def _find_silent(self) -> None:
        now = time.monotonic()
        for receiver in self._live:
            name = receiver.camera.name
            if any(other.wagon_began > receiver.train_seen for other in self._live):
                receiver.is_silent = now - self._missing_since.setdefault(name, now) > GRACE_S
            else:
                self._missing_since.pop(name, None)
                receiver.is_silent = False

    def _has_more(self, name: str) -> bool:
        receiver = self._judges[name].receiver
        is_late = name in self._missing_since and not (receiver.is_silent or receiver.scanner.problem)
        may_see_it_yet = receiver.scanner.is_recording or is_late
        return (may_see_it_yet and not receiver.ended) or receiver.trains > receiver.trains_judged
