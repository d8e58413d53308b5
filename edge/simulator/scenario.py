"""What a ride is made of. `along` counts metres from its start; an offset is to the right of the own track's centre."""

import math
from dataclasses import dataclass

from edge.simulator.camera import STANDARD_GAUGE_M, Camera


@dataclass(frozen=True)
class Platform:
    edge_m: float
    """The offset of its edge, which also says on which side it lies."""
    start_m: float
    end_m: float
    height_m: float = 0.76
    width_m: float = 5.0


@dataclass(frozen=True)
class Tunnel:
    start_m: float = -math.inf
    end_m: float = math.inf
    left_m: float = -2.9
    right_m: float = 2.9
    height_m: float = 5.5
    rock: bool = False
    """Bare rock behind steel supports, with a muddy floor, instead of concrete."""


@dataclass(frozen=True)
class Line:
    gauge_m: float = STANDARD_GAUGE_M
    rail_head_m: float = 0.07
    rail_height_m: float = 0.15
    """How far the rail heads stand above the ground that people walk on."""
    polished: bool = True
    """Whether the rail heads mirror the sky, or are dull."""
    bends: tuple[tuple[float, float], ...] = ((0.0, 0.0),)
    """Pairs of `along` and curvature (1/radius, positive to the right), joined by transition curves."""
    second_track_m: float | None = None
    platform: Platform | None = None
    tunnel: Tunnel | None = None

    @property
    def rail_offset_m(self) -> float:
        """To the middle of a rail's head."""
        return (self.gauge_m + self.rail_head_m) / 2

    def level_m(self, along_m: float, offset_m: float) -> float:
        """The height of someone's feet there, above the rail heads."""
        platform = self.platform
        if platform and platform.start_m <= along_m <= platform.end_m and offset_m / platform.edge_m >= 1:
            return platform.height_m
        return -self.rail_height_m


@dataclass(frozen=True)
class Mounting:
    height_m: float = 2.7
    offset_m: float = 0.0
    field_of_view_deg: float = 60.0
    vanishing: tuple[float, float] = (0.5, 0.45)
    """Where straight track vanishes, as shares of the picture's width and height."""

    def camera(self, width: int, height: int) -> Camera:
        focal_px = Camera.in_cab(width, height, self.field_of_view_deg).focal_px
        x, y = self.vanishing
        return Camera(width, height, focal_px, self.height_m, y * height, self.offset_m, (x - 0.5) * width)


@dataclass(frozen=True)
class Walker:
    along_m: float
    offsets_m: tuple[float, ...]
    times_s: tuple[float, ...] = (0.0,)
    """When the person is at each of the offsets. Before the first and after the last they stand."""
    label: str = "person"
    """Or car, bicycle, dog, machine or rock."""


@dataclass(frozen=True)
class Scenario:
    line: Line = Line()
    mounting: Mounting | None = None
    """Without one, `Camera.in_cab`."""
    walkers: tuple[Walker, ...] = ()
    speed_mps: float = 14.0
    seconds: float = 8.0
    vehicle_width_m: float = 3.2
    margin_m: float = 0.7
    sun: bool = False
    """Whether trees throw shadows across the track."""
    night: bool = False
    rain: bool = False
    lamp_reach_m: float = 45.0
    """The headlamp's light has fallen to a half at this distance."""
    vibration_deg: float = 0.0
    """The standard deviation of the camera's pitch. Yaw has half as much."""
