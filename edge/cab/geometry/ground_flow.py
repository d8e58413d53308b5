"""How far the track bed has moved between two frames, in units that need no knowledge of the lens.

Along the track, the inverse of the scale grows in step with the distance. So in a patch whose rows are evenly spaced
in that inverse, the whole bed moves by one shift, and the metres travelled give the focal length.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.cab.geometry.corridor import Corridor
from edge.cab.grey import grey_of
from edge.core.picture import Picture, Region

ROWS = 160
COLUMNS = 40
# The sleepers fill only some of these bands of columns, so each is whitened by itself.
BANDS = 8
# The patch reaches this many times as far as it begins.
DEPTH = 3.0
# To each side of the track's centre, in spans between the rails. The shoulders have no sleepers to mislead.
HALF_WIDTH = 2.0
# The picture is sampled this many times as finely as the patch, against aliasing.
OVERSAMPLING = 2
# What shifts by no more rows than this rides along: the vehicle's shadow, its lamp's beam, or dirt.
STILL_ROWS = 4
# With a larger shift, too little of the bed is in both patches.
MOST_ROWS = 90
# A match is this many rows wide to each side.
PEAK_ROWS = 4
# Sleepers match at many shifts, so the best match must be this many times as good as the next.
UNIQUE = 1.25
# The finest detail, in cycles a row, is mostly noise, and does not survive the camera's pitching.
DETAIL = 0.13

_STEPS = (np.arange(ROWS * OVERSAMPLING)[:, None] + 0.5) / (ROWS * OVERSAMPLING)
_ACROSS = (np.arange(COLUMNS * OVERSAMPLING) + 0.5) / (COLUMNS * OVERSAMPLING) * 2 - 1
_WINDOW = np.sin(np.pi / 2 * np.minimum(np.minimum(np.arange(ROWS) + 1, ROWS - np.arange(ROWS)) / 8, 1))[:, None]
_LOW_PASS = np.exp(-((np.fft.rfftfreq(2 * ROWS) / DETAIL) ** 2))
_SHIFTS = np.arange(-MOST_ROWS, MOST_ROWS + 1)


@dataclass(frozen=True)
class BedPatch:
    near_scale: float
    spectrum: np.ndarray
    """Of each column."""

    @classmethod
    def cut(cls, picture: Picture, corridor: Corridor, span_m: float, near_scale: float) -> "BedPatch | None":
        if corridor.basis != "seen" or corridor.trusted_scale > near_scale / DEPTH:
            return None
        scales = near_scale / (1 + (DEPTH - 1) * _STEPS)
        xs = corridor.centre_at(scales) + scales * (HALF_WIDTH * span_m) * _ACROSS
        ys = corridor.ground.row_of(scales)
        region = Region(
            max(int(xs.min()) & ~1, 0),
            max(int(ys.min()) & ~1, 0),
            min(int(xs.max() + 2) & ~1, picture.width),
            min(int(ys.max() + 2) & ~1, picture.height),
        )
        if min(region.width, region.height) < COLUMNS:
            return None
        width, height = min(region.width, 3 * len(_ACROSS)), min(region.height, len(_STEPS))
        xs = ((xs - region.x0) * (width / region.width) - 0.5).astype(np.float32)
        ys = ((ys - region.y0) * (height / region.height) - 0.5).astype(np.float32).repeat(len(_ACROSS), 1)
        grey = cv2.blur(grey_of(picture, region, (width, height)), (3, 1))
        fine = cv2.remap(grey, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        patch = cv2.resize(fine.astype(np.float32), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
        levels: np.ndarray = cv2.log(patch + 16)
        levels -= cv2.blur(levels, (1, 31))
        # A glint on a rail must not outweigh the ballast.
        levels /= cv2.sqrt(cv2.blur(levels * levels, (1, 31)) + 1e-5)
        return cls(near_scale, np.fft.rfft(levels * _WINDOW, 2 * ROWS, axis=0))

    def shift_to(self, later: "BedPatch") -> float | None:
        """By how much the inverse of the scale has fallen for the bed, or None if that is not plain."""
        products = (self.spectrum * later.spectrum.conj()).reshape(len(self.spectrum), BANDS, -1)
        # Whitened, the sleepers' one frequency counts for no more than any other.
        power = np.abs(products).sum(axis=2)
        whitened = products.sum(axis=2) / (power + 0.1 * power.mean() + 1e-9)
        match = np.fft.irfft(whitened.sum(axis=1) * _LOW_PASS)[_SHIFTS]
        moving = np.where(np.abs(_SHIFTS) > STILL_ROWS, match, 0)
        best = int(moving[1:-1].argmax()) + 1
        before, peak, after = match[best - 1 : best + 2].tolist()
        rival = moving[np.abs(_SHIFTS - _SHIFTS[best]) > PEAK_ROWS].max()
        if peak <= max(UNIQUE * rival, before, after):
            return None
        rows = _SHIFTS[best] + (after - before) / (2 * (2 * peak - before - after))
        return float(rows * (DEPTH - 1) / ROWS / self.near_scale)
