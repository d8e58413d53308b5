"""The shapes that the unit's pages and the videos both draw on a picture."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edge.cab.geometry.ground import rail_centres_m
from edge.config import CabConfig
from edge.core.picture import Region, view_around

# The enlarged hazard is shown in a square, which takes this share of the picture's shorter side.
INSET_SHARE = 0.46
# It shows this many times the hazard's size.
SURROUNDINGS = 1.8
# A hazard that would be enlarged less than this is plain enough as it is.
LEAST_ZOOM = 1.3
# More would show only blur.
MOST_ZOOM = 6.0


def corridor_outline(rails: Mapping[str, ArrayLike], config: CabConfig, *, with_margin: bool = False) -> np.ndarray:
    """Up the left side of the vehicle's width, and down its right."""
    left, right = np.array(rails["left"]), np.array(rails["right"])
    half_m = config.vehicle_width_m / 2 + with_margin * config.margin_m
    centre, half = (left + right) / 2, (right - left) / rail_centres_m(config) * half_m
    return np.vstack([centre - half, (centre + half)[::-1]])


def inset_px(whole: Region) -> int:
    return round(INSET_SHARE * min(whole.width, whole.height))


def region_to_enlarge(box: Sequence[float], whole: Region) -> Region | None:
    """None for a hazard that is large enough as it is."""
    left, top, right, foot = box
    side = max(SURROUNDINGS * max(right - left, foot - top), inset_px(whole) / MOST_ZOOM, 1)
    return view_around(box, side, side, whole) if side * LEAST_ZOOM <= inset_px(whole) else None
