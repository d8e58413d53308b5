"""A scene that is being drawn on, with the truth about each of its pixels."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from export.track.paints import Paints, mixed
from export.track.scenes import SPAN_M, Scene

Window = tuple[slice, slice]
WHOLE = slice(None), slice(None)
# OpenCV draws at sixteenths of a pixel.
SHIFT = 4


class Stage:
    """Places are in metres to the right of the track's centre, ahead of the camera and above the ground."""

    def __init__(self, scene: Scene, paints: Paints) -> None:
        self.scene, self.paints, self.pixels = scene, paints, scene.pixels.copy()
        self.height, self.width = scene.pixels.shape[:2]
        self.nearest_m = paints.ratio(4, 25)
        self.spans = np.maximum(scene.spread * (np.arange(self.height) + 0.5 - scene.horizon), 2).astype(np.float32)
        self.foot, self.body, self.unreadable, self.unsure, self.no_rails, self.vague = np.zeros(
            (6, self.height, self.width), np.uint8
        )
        """Nothing is taught about things where `unsure`, nor about the rails and being unreadable where `vague`."""

    @cached_property
    def across_m(self) -> np.ndarray:
        centres = self.scene.centre_at(self.spans).astype(np.float32)
        return (np.arange(self.width, dtype=np.float32) + 0.5 - centres[:, None]) * (SPAN_M / self.spans[:, None])

    @cached_property
    def off_rails(self) -> np.ndarray:
        """0 on the rails, 1 beside them."""
        half_m = self.paints(0.05, 0.11)
        return np.clip((np.abs(np.abs(self.across_m) - SPAN_M / 2) - half_m) * (self.spans[:, None] / SPAN_M), 0, 1)

    @cached_property
    def depths(self) -> np.ndarray:
        """Counts spans of the picture along the track, in which a thing that stands up has its true shape."""
        return (np.log(self.spans) / self.scene.spread)[:, None].repeat(self.width, 1)

    def distance_m(self, span: float) -> float:
        return self.nearest_m * self.scene.near_span / span

    def somewhere(self, least_span: float = 10) -> float:
        """A distance, every row of the strip being as likely."""
        return self.distance_m(self.paints.ratio(least_span, max(self.scene.near_span, least_span)))

    def project(self, places: np.ndarray) -> np.ndarray:
        spans = self.nearest_m * self.scene.near_span / np.maximum(places[:, 1], self.nearest_m * 0.9)
        xs = self.scene.centre_at(spans) + places[:, 0] * spans / SPAN_M
        return np.column_stack([xs, self.scene.horizon + spans / self.scene.spread - places[:, 2] * spans / SPAN_M])

    def mask(self, *outlines: np.ndarray) -> np.ndarray:
        """From 0 to 1, of outlines in metres."""
        mask = np.zeros((self.height, self.width), np.uint8)
        for outline in outlines:
            points = (self.project(outline) - 0.5) * 2**SHIFT
            cv2.fillPoly(mask, [points.astype(np.int32)], (255,), cv2.LINE_AA, SHIFT)
        return mask * np.float32(1 / 255)

    def lane(self, near_m: float, far_m: float, left: Sequence[float], right: Sequence[float]) -> np.ndarray:
        """The outline between two lines along the track, each given by its offset and its height."""
        ahead = np.geomspace(near_m, far_m, 10)
        outline = np.empty((2, 10, 3))
        outline[0, :, ::2], outline[1, :, ::2] = left, right
        outline[0, :, 1], outline[1, :, 1] = ahead, ahead[::-1]
        return outline.reshape(-1, 3)

    def paint(self, layer: np.ndarray, share: np.ndarray, window: Window = WHOLE) -> None:
        self.pixels[window] = mixed(self.pixels[window], layer, share)

    def tone(self, window: Window | None = None) -> np.ndarray:
        """The mean colour there, or of the near ground."""
        return np.array(cv2.mean(self.pixels[window or np.s_[self.height // 2 :: 4, ::4]])[:3])

    def daylight(self, colour: Sequence[float], window: Window | None = None) -> tuple[float, ...]:
        """That colour in this scene's light."""
        return tuple(np.minimum(np.array(colour) * self.light(window), 255))

    def light(self, window: Window | None = None) -> float:
        return float(min((self.tone(window).mean() / 95) ** 0.8, 1.1))
