"""How a region of a picture is fitted to the network's input, and how boxes find their way back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge.core.picture import Picture, Region

Fit = Literal["centre", "corner", "stretch"]
"""Scaled and padded all round, scaled and padded right and below, or stretched."""

PADDING = 114
"""The grey level around a fitted picture, which YOLO models are trained with."""


@dataclass(frozen=True)
class Placement:
    source: Region
    target: Region

    def to_source(self, boxes: np.ndarray) -> np.ndarray:
        """In float64, since a line-scan camera counts past float32's last whole number within minutes."""
        source, target = self.source, self.target
        scale = np.array([source.width / target.width, source.height / target.height] * 2)
        low, high = np.array(source[:2] * 2, float), np.array(source[2:] * 2, float)
        return np.clip((boxes - np.array(target[:2] * 2, float)) * scale + low, low, high)


def place(region: Region, height: int, width: int, fit: Fit, pixel_aspect: float) -> Placement:
    """The network sees square pixels, whatever the shape of the source's."""
    if fit == "stretch":
        return Placement(region, Region(0, 0, width, height))
    shown_width = region.width * pixel_aspect
    scale = min(width / shown_width, height / region.height)
    across, down = max(1, round(shown_width * scale)), max(1, round(region.height * scale))
    left, top = ((width - across) // 2, (height - down) // 2) if fit == "centre" else (0, 0)
    return Placement(region, Region(left, top, left + across, top + down))


def fit_into(pixels: np.ndarray, picture: Picture, region: Region, fit: Fit) -> Placement:
    """Overwrite all of `pixels` with `region` of the picture."""
    placement = place(region, len(pixels), pixels.shape[1], fit, picture.pixel_aspect)
    target = placement.target
    pixels[: target.y0] = pixels[target.y1 :] = pixels[:, : target.x0] = pixels[:, target.x1 :] = PADDING
    picture.render(region, pixels[target.y0 : target.y1, target.x0 : target.x1])
    return placement


def fitted(picture: Picture, height: int, width: int, fit: Fit) -> np.ndarray:
    pixels = np.empty((height, width, 3), np.uint8)
    fit_into(pixels, picture, picture.whole, fit)
    return pixels
