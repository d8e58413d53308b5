"""Notices a camera that still sends pictures but no longer shows the track."""

import cv2
import numpy as np

from edge.cab.grey import grey_of
from edge.cab.track.freezing import Freezing
from edge.core.picture import Frame

# Sampled, not averaged, so that the sensor's noise shows that a still scene is live.
SAMPLES = (128, 72)
# Averaged, so that the noise of a covered sensor does not pass for a scene.
PATCHES = (16, 9)
MIN_CONTRAST = 10
# A time stamp or a logo on a black picture lights up this many patches at most.
OVERLAY_PATCHES = 7


class Blindness:
    def __init__(self, frozen_s: float) -> None:
        self._freezing = Freezing(frozen_s)

    def check(self, frame: Frame) -> str | None:
        """The reason why this frame proves nothing, if there is one."""
        grey = grey_of(frame.picture, frame.picture.whole, SAMPLES)
        frozen = self._freezing.check(frame, grey)
        patches = cv2.resize(grey, PATCHES, interpolation=cv2.INTER_AREA)
        levels = np.sort(patches, axis=None)[OVERLAY_PATCHES:-OVERLAY_PATCHES]
        return "covered" if levels[-1] - levels[0] < MIN_CONTRAST else frozen
