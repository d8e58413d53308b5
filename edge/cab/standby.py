"""Keeps a camera's frames from its inspector while the vehicle travels the other way."""

from collections.abc import Callable
from dataclasses import replace

from edge.cab.status import CabStatus
from edge.cab.track.blindness import Blindness
from edge.config import CameraConfig
from edge.core.motion import Motion
from edge.core.picture import Frame
from edge.core.state import State
from edge.model.inspector import FrameReport
from edge.sources import LiveSource


class Standby:
    def __init__(
        self, camera: CameraConfig, source: LiveSource, board: CabStatus, motion: Callable[[], Motion]
    ) -> None:
        self._name = camera.name
        self._source = source
        self._board = board
        self._motion = motion
        self._blindness = Blindness(camera.cab.frozen_s)
        self._is_resting = False

    def take(self) -> Frame | None:
        """The newest frame with the vehicle's motion, if it is to be inspected."""
        active = self._board.active_cameras
        # With several cameras, one that waited for its next frame would lose its turn to another.
        if not (frame := self._source.take(prefer_next=active == [self._name])):
            return None
        is_active = self._name in active
        if self._is_resting or not is_active:
            # A picture that froze on standby would be new to the inspector, however old it is. The check is not
            # told the speed, which would excuse it: every reversal is at a standstill.
            is_frozen = self._blindness.check(frame) == "frozen"
            if is_active and is_frozen:
                self._board.post(self._name, FrameReport(State.FAULT, {}, "frozen"), frame.received)
            self._is_resting = is_frozen or not is_active
        return None if self._is_resting else replace(frame, motion=self._motion())
