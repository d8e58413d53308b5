"""Where a detected object stands, in metres, and whether that is in the vehicle's way."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from edge.cab.geometry.corridor import LEAST_SCALE, Corridor
from edge.cab.geometry.ground import Ground
from edge.cab.views import EDGE_PX, FAINT_BEYOND_RANGE, PERSON_HEIGHT_M
from edge.config import CabConfig

# A box's sides are uncertain by this many pixels, and by this share of its size.
BOX_ERROR_PX, BOX_ERROR = 2.0, 0.15
# Lower than the first, something is no platform or wagon's floor; none is higher than the second.
STEP_M, PLATFORM_M = 0.5, 1.3
# Where the track's place is less certain than this, its error would pass for movement.
STEADY_M = 0.2
# A person's width from the front and from the side, and how far from the usual height of a head theirs may be.
PERSON_WIDTH_M, SIDE_ON_M, STATURE_M = 0.5, 0.3, 0.3


class Zone(IntEnum):
    OUTSIDE = 0
    MARGIN = 1
    TRACK = 2

    @property
    def word(self) -> str:
        return self.name.lower()


@dataclass
class Sighting:
    label: str
    kind: str
    """The label, as the settings name it."""
    score: float
    box: list[float]
    is_hazard: bool
    is_sure: bool
    zone: Zone = Zone.OUTSIDE
    distance_m: float | None = None
    left_m: float = math.nan
    right_m: float = math.nan
    """The footprint's ends, from the track's centre."""
    can_move_in: bool = False
    """It is free to move, and stands at rail level where the track's course is known."""
    is_cut_below: bool = False
    may_be_on_track: bool = False
    """Its feet are hidden, and it is on the track if it is a child or stands side-on."""
    height_m: float = math.nan

    @property
    def offset_m(self) -> float:
        return (self.left_m + self.right_m) / 2

    @property
    def width_m(self) -> float:
        return self.right_m - self.left_m

    @property
    def clearance_m(self) -> float:
        """From the track's centre to the footprint; negative if that covers it."""
        return max(self.left_m, -self.right_m)

    def to_record(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "score": self.score,
            "box": self.box,
            "zone": self.zone.word,
            "distance_m": None if self.distance_m is None else round(self.distance_m, 1),
            "offset_m": None if self.distance_m is None else round(self.offset_m, 2),
            "hazard": self.is_hazard,
        }


def place(found: dict[str, Any], corridor: Corridor, config: CabConfig, range_scale: float) -> Sighting:
    """`found` has a label, a score and a box. The detector's range ends where the scale is `range_scale`."""
    label, score, ground = found["label"], found["score"], corridor.ground
    kind = label.casefold()
    left, top, right, foot = found["box"]
    sighting = Sighting(label, kind, score, found["box"], kind not in config.harmless, score >= config.sure_score)
    # The scale is measured on the rail heads, and things stand a little lower.
    scale = ground.scale_at(foot) * ground.camera_height_m / (ground.camera_height_m + config.rail_height_m)
    if scale < LEAST_SCALE:
        return sighting
    sighting.is_cut_below = foot >= ground.height * 0.99 - EDGE_PX

    worst = Zone.TRACK
    excess = (ground.height_of(top, scale) + config.rail_height_m - BOX_ERROR_PX / scale) / config.tallest_m.get(
        kind, math.inf
    )
    if sighting.is_cut_below:
        if kind == "person":
            scale, closest = (
                max(scale, _scale_without_feet(sighting, width_m, ground, config))
                for width_m in (PERSON_WIDTH_M, SIDE_ON_M)
            )
            centre = float(corridor.centre_at(closest))
            sighting.may_be_on_track = max(left - centre, centre - right) / closest <= config.vehicle_width_m / 2
    elif excess > 1 + BOX_ERROR:
        # Too tall for that ground, so it is nearer, and raised above the rails.
        scale *= excess
        raised_m = ground.camera_height_m * (1 - 1 / excess)
        if raised_m > STEP_M:
            # It is still lower than the camera, so the vehicle would not pass under it. Or `gauge_m` is wrong.
            worst = Zone.MARGIN if raised_m <= PLATFORM_M or sighting.is_sure else Zone.OUTSIDE
    if scale < (range_scale if corridor.basis == "assumed" else corridor.trusted_scale):
        # The track may have turned away by there. Past the range too, nothing is claimed.
        worst = min(worst, Zone.MARGIN if scale >= range_scale else Zone.OUTSIDE)

    centre = float(corridor.centre_at(scale))
    sighting.distance_m = max(ground.distance_of(scale), 0.0)
    sighting.left_m, sighting.right_m = (left - centre) / scale, (right - centre) / scale
    sighting.height_m = (foot - top) / scale
    if _is_phantom(sighting, corridor, config, scale, range_scale):
        return sighting
    is_fixed = kind in config.fixtures or kind in config.rolling_stock
    doubt_m = corridor.doubt_m(sighting.distance_m)
    sighting.can_move_in = worst is Zone.TRACK and not is_fixed and doubt_m <= STEADY_M
    if sighting.clearance_m + doubt_m > config.vehicle_width_m / 2:
        worst = min(worst, Zone.MARGIN)
    sighting.zone = min(worst, _zone_of_footprint(sighting, config, scale >= range_scale))
    return sighting


def _scale_without_feet(person: Sighting, width_m: float, ground: Ground, config: CabConfig) -> float:
    """By the head and the width. At the scale of the picture's edge, someone close would seem far to the side."""
    left, top, right, _ = person.box
    drop_m = ground.camera_height_m + config.rail_height_m - PERSON_HEIGHT_M
    by_head = ground.scale_at(top) * ground.camera_height_m / drop_m if abs(drop_m) > STATURE_M else math.inf
    return min(by_head, (right - left) / width_m)


def _is_phantom(sighting: Sighting, corridor: Corridor, config: CabConfig, scale: float, range_scale: float) -> bool:
    """Whether the geometry contradicts the model."""
    if sighting.kind in config.rolling_stock and sighting.clearance_m <= 0:
        # Models take a whole railway scene for a train. One on our track is narrower, and hides the rails behind it.
        is_too_wide = sighting.width_m > 2 * config.vehicle_width_m
        if corridor.basis == "assumed":
            return is_too_wide and not sighting.is_sure
        if corridor.seen_scale < scale / 2:
            return not sighting.is_sure or (is_too_wide and corridor.basis == "seen")
    longer_side_m = max(sighting.width_m, sighting.height_m) + BOX_ERROR_PX / scale
    is_too_small = longer_side_m < config.smallest_m.get(sighting.kind, 0) and not sighting.is_cut_below
    return not sighting.is_sure and (is_too_small or scale < range_scale / FAINT_BEYOND_RANGE)


def _zone_of_footprint(sighting: Sighting, config: CabConfig, is_in_range: bool) -> Zone:
    half_m, clearance_m = config.vehicle_width_m / 2, sighting.clearance_m
    is_over_rails = clearance_m <= config.gauge_m / 2
    worst = Zone.TRACK
    if sighting.kind in config.rolling_stock and clearance_m > 0:
        # It is on another track, and its box reaches towards ours by perspective, with its far end.
        # The near end, which stands on this row, is a vehicle's width from the box's outer side.
        worst = Zone.MARGIN
        if not is_over_rails:
            clearance_m = max(clearance_m, max(-sighting.left_m, sighting.right_m) - config.vehicle_width_m)
    elif not (is_over_rails and is_in_range) and abs(sighting.offset_m) > half_m:
        # Fixtures stand a hand's breadth from the envelope, and a faint box's sides cannot tell a near miss from a hit.
        worst = Zone.OUTSIDE if sighting.kind in config.fixtures else Zone.TRACK if sighting.is_sure else Zone.MARGIN
    gap_m = clearance_m - half_m
    return min(worst, Zone.TRACK if gap_m <= 0 else Zone.MARGIN if gap_m <= config.margin_m else Zone.OUTSIDE)
