"""Pictures as sources deliver them. Only the pixels that someone asks for are ever scaled or converted."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from edge.core.motion import Motion

JPEG_QUALITY = 80
"""Of 100, for event pictures, clips and drawings."""
AS_STORED = np.eye(3, 4, dtype=np.float32)
"""The colour matrix of pixels that are blue, green and red already."""
_JFIF_ASPECT_AT = 14
"""The byte at which the JFIF header of OpenCV's JPEGs has the two terms of the pixel aspect."""


def encode_jpeg(pixels: np.ndarray, quality: int = JPEG_QUALITY, pixel_aspect: float = 1.0) -> bytes:
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    # Width, then height, as FFmpeg and GStreamer read them.
    struct.pack_into(">HH", jpeg.data, _JFIF_ASPECT_AT, *as_ratio(pixel_aspect))
    return jpeg.tobytes()


def as_ratio(pixel_aspect: float) -> tuple[int, int]:
    """In whole numbers that are small enough for any file format."""
    return Fraction(pixel_aspect).limit_denominator(1000).as_integer_ratio()


class Region(NamedTuple):
    """A rectangle of whole pixels; `x1` and `y1` lie just outside it."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0


def view_around(box: Sequence[float], width: float, height: float, bounds: Region) -> Region:
    """A region of that size about the box's centre, moved and if need be cut to lie within `bounds`."""
    across, down = min(max(1, round(width)), bounds.width), min(max(1, round(height)), bounds.height)
    x = min(max(round((box[0] + box[2] - across) / 2), bounds.x0), bounds.x1 - across)
    y = min(max(round((box[1] + box[3] - down) / 2), bounds.y0), bounds.y1 - down)
    return Region(x, y, x + across, y + down)


class Planes(NamedTuple):
    """Pixels as they are stored, for a GPU to crop, scale and convert."""

    arrays: Sequence[np.ndarray]
    """8-bit, HxW or HxWxC; later ones may be halved along either axis. Three channels count, or one of grey."""
    region: Region
    """In the first array's pixels."""
    matrix: np.ndarray = AS_STORED
    """Takes those channels and 1 to blue, green and red."""


class Picture(ABC):
    width: int
    height: int
    pixel_aspect: float = 1.0
    """A pixel's width over its height, as the source states it."""

    @property
    def whole(self) -> Region:
        return Region(0, 0, self.width, self.height)

    @abstractmethod
    def render(self, region: Region, out: np.ndarray) -> None:
        """Scale `region` into `out`, which is 8-bit BGR and may be a window of a larger array."""

    def planes(self, region: Region) -> Planes | None:
        """None leaves the work to `render`."""
        return None

    def to_bgr(self) -> np.ndarray:
        out = np.empty((self.height, self.width, 3), np.uint8)
        self.render(self.whole, out)
        return out

    def to_jpeg(self) -> bytes:
        return encode_jpeg(self.to_bgr(), pixel_aspect=self.pixel_aspect)


class BgrPicture(Picture):
    def __init__(self, pixels: np.ndarray) -> None:
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3:
            raise ValueError(f"expected 8-bit HxWx3 pixels, not {pixels.dtype} {pixels.shape}")
        self.pixels = pixels
        self.height, self.width = pixels.shape[:2]

    def render(self, region: Region, out: np.ndarray) -> None:
        window = self.pixels[region.y0 : region.y1, region.x0 : region.x1]
        cv2.resize(window, (out.shape[1], out.shape[0]), dst=out, interpolation=cv2.INTER_LINEAR)

    def planes(self, region: Region) -> Planes:
        return Planes([self.pixels], region)


class SquarePicture(Picture):
    """Shows `stored` with square pixels, and copies none of it.

    No detail is lost: wide pixels make it wider, and tall pixels make it taller. Square ones leave it as it is.
    """

    def __init__(self, stored: Picture) -> None:
        self.stored = stored
        self.width = round(stored.width * max(stored.pixel_aspect, 1))
        self.height = round(stored.height / min(stored.pixel_aspect, 1))
        self._steps = stored.width / self.width, stored.height / self.height

    def to_stored(self, points: ArrayLike) -> np.ndarray:
        """Points or boxes, with x and y by turns along the last axis, in the stored picture's pixels."""
        return (np.reshape(points, (-1, 2)) * self._steps).reshape(np.shape(points))

    def from_stored(self, points: ArrayLike) -> np.ndarray:
        return (np.reshape(points, (-1, 2)) / self._steps).reshape(np.shape(points))

    def stored_region(self, region: Region) -> Region:
        """To the nearest stored pixel, and never empty."""
        across, down = self._steps
        x0 = min(round(region.x0 * across), self.stored.width - 1)
        y0 = min(round(region.y0 * down), self.stored.height - 1)
        return Region(x0, y0, max(round(region.x1 * across), x0 + 1), max(round(region.y1 * down), y0 + 1))

    def render(self, region: Region, out: np.ndarray) -> None:
        self.stored.render(self.stored_region(region), out)

    def planes(self, region: Region) -> Planes | None:
        return self.stored.planes(self.stored_region(region))


@dataclass(frozen=True)
class Frame:
    picture: Picture
    index: int
    """Counts every frame of the source from 0, dropped ones too."""
    time: float
    """Seconds on the source's own clock, which never runs backwards."""
    received: float
    """`time.monotonic()` when the source got the frame."""
    name: str = ""
    """The picture's path, or the source without its credentials."""
    motion: Motion = field(default_factory=Motion)
    """The vehicle's, when the frame was taken up for inspection."""
