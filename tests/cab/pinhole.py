"""An exact camera, pitched and off centre, above track of constant curvature."""

import math
from dataclasses import dataclass

import numpy as np

from edge.cab.geometry.corridor import Corridor
from edge.cab.geometry.ground import Ground, rail_centres_m
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.rails import Rails
from edge.cab.track.reader import Blockage, TrackReading
from edge.cab.track.strip import CELL, COLUMNS, ROWS
from edge.config import CabConfig


@dataclass(frozen=True)
class Pinhole:
    config: CabConfig = CabConfig()  # noqa: RUF009 - it is frozen
    width: int = 1920
    height: int = 1080
    height_m: float = 3.0
    offset_m: float = 0.0
    pitch_deg: float = 0.0
    curvature: float = 0.0

    def project(self, offset_m, up_m, distance_m):
        focal_px = self.width / 2 / math.tan(math.radians(self.config.field_of_view_deg) / 2)
        x, y = offset_m + self.curvature * distance_m**2 / 2 - self.offset_m, self.height_m - up_m
        sin, cos = math.sin(math.radians(self.pitch_deg)), math.cos(math.radians(self.pitch_deg))
        scale = focal_px / (distance_m * cos + y * sin)
        return self.width / 2 + x * scale, self.height / 2 + (y * cos - distance_m * sin) * scale

    def box(self, offset_m, distance_m, width_m=0.5, height_m=1.7, level_m=0.0):
        level_m -= self.config.rail_height_m
        (left, foot), (right, _) = (
            self.project(offset_m + side * width_m / 2, level_m, distance_m) for side in (-1, 1)
        )
        return [left, self.project(0, level_m + height_m, distance_m)[1], right, min(foot, self.height)]

    def rails(self, far_m=150):
        distances, half = np.geomspace(1, far_m, 80), rail_centres_m(self.config) / 2
        (left, rows), (right, _) = (self.project(side * half, 0, distances) for side in (-1, 1))
        inside = rows < self.height
        return Rails(rows[inside], left[inside], right[inside])

    def corridor(self, far_m=150):
        rails, size = self.rails(far_m), (self.width, self.height)
        return Corridor.along(rails, Ground.under(CameraMounting.showing(rails, *size), self.config, *size))


def reading(strip, blocked=(), plainness=0.5, free_m=999):
    """What the track network would say. Each of `blocked` is a score and a box."""
    corridor, ground, blockages = strip.corridor, strip.corridor.ground, []
    for score, (left, top, right, foot) in blocked:
        scale = ground.scale_at(foot) * ground.camera_height_m / (ground.camera_height_m + 0.1)
        left_m, right_m = ((side - corridor.centre_at(scale)) / scale for side in (left, right))
        if max(left_m, -right_m) < strip.half_width_m:
            blockages.append(Blockage((left, top, right, foot), scale, left_m, right_m, (foot - top) / scale, score))
    free_scale = max([ground.focal_px / free_m, *(each.scale for each in blockages)])
    limit = "hidden" if blockages else "range" if free_m == 999 else "unreadable"
    cells = np.full((ROWS // CELL, COLUMNS // CELL), plainness)
    return TrackReading(free_scale, limit, corridor.seen_scale, tuple(blockages), strip, cells)
