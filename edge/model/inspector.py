"""What the runner expects of an inspector, and what the links learn from one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from edge.core.events import Event
from edge.core.picture import Frame, Region
from edge.core.state import State
from edge.model.detections import Detections

Result = TypeVar("Result", covariant=True)


class Inspector(Protocol[Result]):
    """Does no I/O and reads no clock, so a recording always replays to the same results."""

    def regions(self, frame: Frame) -> Iterable[Region]:
        """Where the detector is to look; it starts on each region as it comes.

        This is asked once for each frame, in order, and may be a few frames ahead of `inspect`.
        """

    def inspect(self, frame: Frame, regions: Sequence[Region], found: Sequence[Detections]) -> Result:
        """Judge the frame from what was found in each region."""


@dataclass(frozen=True)
class FrameReport:
    """One camera's judgement of one frame."""

    state: State
    record: dict[str, Any]
    """What `edge replay` prints and the detections topic carries."""
    reason: str | None = None
    """Why the camera is blind, or cannot say clear although it sees no obstacle."""
    distance_m: float | None = None
    sight_m: float | None = None
    events: Sequence[Event] = ()
