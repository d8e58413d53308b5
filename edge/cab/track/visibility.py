"""How far the light lets a person be found. Polished rails show much farther, in fog and by headlamp."""

import math

import cv2
import numpy as np

from edge.cab.geometry.corridor import Corridor
from edge.cab.grey import grey_of
from edge.cab.views import PERSON_HEIGHT_M
from edge.core.picture import Picture, Region

# The room that a person could take up is judged in cells, each a mean of samples, so that noise is no contrast.
CELLS = 16, 8
SAMPLES = 48, 24
# Below this grey level, detectors begin to lose people whom they find in good light.
LEAST_LIGHT = 12
# They also do if the room spans fewer grey levels than this.
LEAST_CONTRAST = 18
# Fog lays a bright veil over everything, and the contrast must also be this share of the darkest level.
LEAST_OF_VEIL = 0.2
# Lamps and glints fill this many cells.
GLINTS = 2
STRIDE = 1.15


def visible_scale(picture: Picture, corridor: Corridor, width_m: float, far_scale: float) -> float:
    """The scale up to which the way is lit and clear of haze: `far_scale`, a nearer place's, or infinity."""
    nearest = corridor.ground.near_scale
    visible = scale = far_scale
    # Haze only thickens with distance, but an unlit stretch may lie anywhere before a lit one.
    while scale < nearest:
        levels = _levels(picture, corridor, width_m, scale)
        is_dark = levels[len(levels) * 3 // 4] < LEAST_LIGHT
        darkest, brightest = levels[GLINTS], levels[-1 - GLINTS]
        is_hazy = scale == visible and brightest - darkest < max(LEAST_CONTRAST, LEAST_OF_VEIL * darkest)
        if is_dark or is_hazy:
            visible = scale = scale * STRIDE
        else:
            scale *= STRIDE**2
    return visible if visible < nearest else math.inf


def _levels(picture: Picture, corridor: Corridor, width_m: float, scale: float) -> np.ndarray:
    """Of the cells, rising. What is outside the picture is black."""
    centre, foot, half = corridor.centre_at(scale), corridor.ground.row_of(scale), width_m * scale / 2
    room = Region(
        max(round(centre - half), 0),
        max(round(foot - PERSON_HEIGHT_M * scale), 0),
        min(round(centre + half), picture.width),
        min(round(foot), picture.height),
    )
    if min(room.width, room.height) <= 0:
        return np.zeros(CELLS).ravel()
    return np.sort(cv2.resize(grey_of(picture, room, SAMPLES), CELLS, interpolation=cv2.INTER_AREA), axis=None)
