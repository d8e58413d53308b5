"""Metres from pixels: a pinhole camera above flat ground, with the gauge for a ruler."""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from edge.cab.geometry.mounting import CameraMounting
from edge.config import CabConfig

# The gauge is measured between the rails' inner faces; a picture shows their centres. Light rail has narrower heads.
RAIL_HEAD_SHARE = 0.07 / 1.435
# Where no speed is known, the vehicle may be this fast.
UNKNOWN_SPEED_MPS = 30.0
# GNSS reports up to this speed at rest.
STANDSTILL_MPS = 0.2

Values = TypeVar("Values", float, np.ndarray)


def rail_centres_m(config: CabConfig) -> float:
    return config.gauge_m * (1 + RAIL_HEAD_SHARE)


@dataclass(frozen=True)
class Ground:
    """A `scale` is the pixels that a metre across the track takes at some place."""

    width: int
    height: int
    focal_px: float
    horizon: float
    pitch: float
    """Radians below the level."""
    camera_height_m: float
    camera_offset_m: float
    heading: float
    masked_rows: float = 0.0
    """The vehicle's own bonnet hides the track in this many of the lowest rows."""

    @classmethod
    def under(cls, mounting: CameraMounting, config: CabConfig, width: int, height: int) -> "Ground":
        focal_px = width / 2 / math.tan(math.radians(config.field_of_view_deg) / 2)
        horizon = mounting.horizon * height
        pitch = math.atan((height / 2 - horizon) / focal_px)
        ruler_m = rail_centres_m(config)
        height_m = math.cos(pitch) * (height - horizon) * ruler_m / (mounting.span * width)
        return cls(
            width, height, focal_px, horizon, pitch, height_m, mounting.offset * ruler_m, mounting.heading * width
        )

    def scale_at(self, row: Values) -> Values:
        return (row - self.horizon) * math.cos(self.pitch) / self.camera_height_m

    def row_of(self, scale: Values) -> Values:
        return self.horizon + scale * self.camera_height_m / math.cos(self.pitch)

    def distance_of(self, scale: Values) -> Values:
        return (self.focal_px / scale - self.camera_height_m * math.sin(self.pitch)) / math.cos(self.pitch)

    def straight_ahead(self, scale: Values) -> Values:
        """The column of straight track's centre."""
        return self.heading - self.camera_offset_m * scale

    def height_of(self, top: float, scale: float) -> float:
        """Of something upright that stands where the scale is this, and reaches up to the row `top`."""
        below_level = self.pitch + math.atan((top - self.height / 2) / self.focal_px)
        return self.camera_height_m - self.distance_of(scale) * math.tan(below_level)

    def with_field_of_view(self, degrees: float) -> "Ground":
        """Every scale stays as it is."""
        focal_px = self.width / 2 / math.tan(math.radians(degrees) / 2)
        pitch = math.atan((self.height / 2 - self.horizon) / focal_px)
        height_m = self.camera_height_m * math.cos(pitch) / math.cos(self.pitch)
        return replace(self, focal_px=focal_px, pitch=pitch, camera_height_m=height_m)

    @property
    def slant_px(self) -> float:
        """From the lens to the horizon. Distances grow in step with it."""
        return self.focal_px / math.cos(self.pitch)

    @property
    def lower_edge(self) -> float:
        """The row from which the track shows."""
        return self.height - self.masked_rows

    @property
    def near_scale(self) -> float:
        return self.scale_at(self.lower_edge)

    @property
    def nearest_m(self) -> float:
        """The ground is out of the picture up to here."""
        return self.distance_of(self.near_scale)
