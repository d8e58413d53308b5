"""A camera's newest frame and what is known of it, for another thread to show."""

from dataclasses import dataclass

from edge.cab.geometry.corridor import Corridor
from edge.cab.inspector import CabInspector
from edge.cab.report import FrameReport
from edge.cab.tracking.obstacles import FRESH_S, Obstacle
from edge.cab.tracking.placement import Zone
from edge.core.picture import Frame
from edge.core.state import Urgency
from edge.core.wording import obstacle_name


@dataclass(frozen=True)
class ShownObstacle:
    number: int
    name: str
    zone: Zone
    urgency: Urgency
    distance_m: float
    box: tuple[float, float, float, float] | None
    """Around all its objects, in square pixels. None if it has not been seen lately."""

    @classmethod
    def of(cls, obstacle: Obstacle) -> "ShownObstacle":
        box = None
        if boxes := [track.last.box for track in obstacle.tracks if track.unseen_s <= FRESH_S]:
            lefts, tops, rights, feet = zip(*boxes, strict=True)
            box = min(lefts), min(tops), max(rights), max(feet)
        # Not the obstacle's own labels, which still have someone who has walked away from the wagons.
        name = obstacle_name(sorted({track.label for track in obstacle.tracks}))
        return cls(obstacle.number, name, obstacle.zone, obstacle.urgency, obstacle.distance_m, box)


@dataclass(frozen=True)
class Snapshot:
    """Of a camera on standby there is only the frame."""

    frame: Frame
    report: FrameReport | None = None
    corridor: Corridor | None = None
    obstacles: tuple[ShownObstacle, ...] = ()

    @classmethod
    def of(cls, frame: Frame, report: FrameReport, inspector: CabInspector) -> "Snapshot":
        return cls(frame, report, inspector.corridor, tuple(map(ShownObstacle.of, inspector.obstacles)))
