"""Checks what a program passes in."""

import math
from numbers import Real

import numpy as np

from edge.core.errors import InputError
from edge.core.motion import KMH_PER_MPS, MAX_SPEED_KMH, Motion
from edge.core.picture import BgrPicture
from edge.sources.files import as_bgr

# OpenCV's resampling takes no more.
LONGEST_SIDE_PX = 32_766


def picture_of(image: object, *, copy: bool = False) -> BgrPicture:
    if not isinstance(image, np.ndarray):
        hint = ": cv2.imread gives that for a file that it cannot read" if image is None else ""
        raise InputError(f"the image should be a numpy array, not {type(image).__name__}{hint}")
    if image.dtype != np.uint8:
        raise InputError(f"the image's dtype should be uint8, not {image.dtype}")
    if not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))):
        raise InputError(f"the image's shape should be (height, width, 3), blue first, or grey, not {image.shape}")
    if not 0 < min(image.shape[:2]) <= max(image.shape[:2]) <= LONGEST_SIDE_PX:
        raise InputError(f"the image's shape should have sides of 1 to {LONGEST_SIDE_PX} pixels, not {image.shape}")
    return BgrPicture(as_bgr(image.copy() if copy else np.ascontiguousarray(image)))


def time_after(last_s: float, time_s: object) -> float:
    if not (isinstance(time_s, Real) and math.isfinite(time_s)):
        raise InputError(f"time_s should be a number of seconds, not {time_s!r}")
    if float(time_s) < last_s:
        raise InputError(f"time_s goes backwards, from {last_s} to {time_s}")
    return float(time_s)


def motion_at(speed_mps: object) -> Motion:
    fastest_mps = MAX_SPEED_KMH / KMH_PER_MPS
    if speed_mps is None:
        return Motion()
    if not (isinstance(speed_mps, Real) and 0 <= float(speed_mps) <= fastest_mps):
        raise InputError(f"speed_mps should be 0 to {fastest_mps:.0f}, or None if it is unknown, not {speed_mps!r}")
    return Motion(float(speed_mps))
