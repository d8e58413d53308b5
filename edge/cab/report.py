"""What the inspector makes of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge.core.events import Event
from edge.core.state import State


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
