"""How far the picture is sharp enough to call the track free. Defocus costs range as fewer pixels would."""

import math

import cv2
import numpy as np

from edge.cab.geometry.corridor import Corridor
from edge.cab.grey import grey_of
from edge.core.picture import Picture, Region

# A patch of this width and height, about the far end of the sight, is judged pixel for pixel.
PATCH = 192, 96
# The patch is blurred by this many pixels more, which flattens a sharp edge much and a blurred one little.
TRIAL_BLUR_PX = 2.0
# What a perfect edge measures, from the size of the pixels alone.
OWN_BLUR_PX = 0.78
# This share of the patch's pixels counts as its steepest edges.
STEEPEST = 0.004
# Both networks have lost a person of the ballast's colour in a blur with little more than this deviation.
RUINOUS_BLUR_M = 0.03
# Edges that rise by fewer grey levels a pixel tell nothing of the focus.
LEAST_STEEPNESS = 2.0


def sharp_scale(picture: Picture, corridor: Corridor, far_scale: float) -> float:
    """The scale up to which the track is sharp enough: `far_scale`, or a nearer place's."""
    place = min(far_scale, corridor.ground.near_scale)
    width, height = min(PATCH[0], picture.width), min(PATCH[1], picture.height)
    x0 = min(max(round(corridor.centre_at(place) - width / 2), 0), picture.width - width)
    y0 = min(max(round(corridor.ground.row_of(place) - height / 2), 0), picture.height - height)
    patch = grey_of(picture, Region(x0, y0, x0 + width, y0 + height), (width, height))
    return max(far_scale, blur_px(patch) / RUINOUS_BLUR_M)


def blur_px(grey: np.ndarray) -> float:
    """The deviation of the blur across upright edges, such as the rails'. It is 0 where there are none."""
    slopes = cv2.Sobel(grey, cv2.CV_32F, 1, 0, scale=1 / 8)
    rank = max(round(STEEPEST * grey.size), 1)
    steepest, softened = (
        float(np.partition(np.abs(each), -rank, axis=None)[-rank])
        for each in (slopes, cv2.GaussianBlur(slopes, (13, 1), TRIAL_BLUR_PX))
    )
    if softened < LEAST_STEEPNESS:
        return 0.0
    # The blurs' variances add, and an edge's steepness falls as their deviation grows.
    variance = TRIAL_BLUR_PX**2 / max((steepest / softened) ** 2 - 1, 1e-2)
    return math.sqrt(max(variance - OWN_BLUR_PX**2, 0))
