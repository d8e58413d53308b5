"""Grey or interleaved colour pixels as a picture. Scaling them first leaves few to convert."""

import cv2
import numpy as np

from edge.core.picture import BgrPicture, Picture, Planes, Region

_TO_BGR = {"BGRx": cv2.COLOR_BGRA2BGR, "RGBx": cv2.COLOR_RGBA2BGR, "RGB": cv2.COLOR_RGB2BGR, "grey": cv2.COLOR_GRAY2BGR}
_FROM_RGB = np.eye(3, 4, dtype=np.float32)[::-1].copy()
"""The colour matrix that swaps red and blue."""


class PackedPicture(Picture):
    def __init__(self, pixels: np.ndarray, layout: str) -> None:
        self._pixels, self._layout = pixels, layout
        self.height, self.width = pixels.shape[:2]

    def render(self, region: Region, out: np.ndarray) -> None:
        window = self._pixels[region.y0 : region.y1, region.x0 : region.x1]
        cv2.cvtColor(cv2.resize(window, (out.shape[1], out.shape[0])), _TO_BGR[self._layout], dst=out)

    def planes(self, region: Region) -> Planes:
        planes = Planes([self._pixels], region)
        return planes._replace(matrix=_FROM_RGB) if self._layout.startswith("RGB") else planes


def as_picture(pixels: np.ndarray) -> Picture:
    """Of 8-bit grey or BGR."""
    return BgrPicture(pixels) if pixels.ndim == 3 else PackedPicture(pixels, "grey")
