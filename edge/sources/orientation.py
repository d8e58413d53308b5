"""Turns upright the frames of a video that was recorded on its side, upside down or mirrored."""

import numpy as np

from edge.core.picture import Picture, Region

# GStreamer's image-orientation tag: whether to transpose, then mirror left to right, then top to bottom.
TURNS = {
    "rotate-90": (True, True, False),
    "rotate-180": (False, True, True),
    "rotate-270": (True, False, True),
    "flip-rotate-0": (False, True, False),
    "flip-rotate-90": (True, False, False),
    "flip-rotate-180": (False, False, True),
    "flip-rotate-270": (True, True, True),
}


class TurnedPicture(Picture):
    def __init__(self, stored: Picture, orientation: str) -> None:
        self._stored = stored
        self._transpose, self._mirror_x, self._mirror_y = TURNS[orientation]
        self.width, self.height = (stored.height, stored.width) if self._transpose else (stored.width, stored.height)
        self.pixel_aspect = 1 / stored.pixel_aspect if self._transpose else stored.pixel_aspect

    def render(self, region: Region, out: np.ndarray) -> None:
        x0, y0, x1, y1 = region
        if self._mirror_x:
            x0, x1, out = self.width - x1, self.width - x0, out[:, ::-1]
        if self._mirror_y:
            y0, y1, out = self.height - y1, self.height - y0, out[::-1]
        if self._transpose:
            x0, y0, x1, y1, out = y0, x0, y1, x1, out.swapaxes(0, 1)
        as_stored = np.empty(out.shape, np.uint8)
        self._stored.render(Region(x0, y0, x1, y1), as_stored)
        out[...] = as_stored
