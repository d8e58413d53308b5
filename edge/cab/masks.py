"""The parts of the picture that show the vehicle itself, and the track that they hide."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from edge.cab.geometry.corridor import LEAST_SCALE, Corridor
from edge.cab.geometry.ground import Ground, rail_centres_m
from edge.cab.grey import grey_of
from edge.config import CabConfig
from edge.core.picture import Picture, Region
from edge.model.detections import iou

MASKED = "masked_track"
# Masks are drawn on a grid with this many cells along the picture's longer side.
GRID = 960
# The vehicle may hide the track up to this many times as far as the picture's lower edge does.
NEAR_FIELD = 3.0
# There, a bar that is thinner than this where it crosses the track hides nobody.
NEAR_BAR_M = 0.6
# Beyond, it must be too thin to hide someone who lies.
FAR_BAR_M = 0.25
# A mask that ends within this share of the picture's lower edge is meant to reach it.
EDGE_SHARE = 0.05
# A box shows the vehicle if this share of it is masked.
WITHIN = 0.9
# So it does if this share is masked, and it is the box of one of the polygons.
PARTLY_WITHIN = 0.5
# That takes this intersection over union.
SAME_BOX = 0.7
# A box may end this share of its height above the mask that hides its feet.
FOOT_GAP = 0.05

_ALONG = np.linspace(0, 1, 200)[:, None]
_ACROSS = np.linspace(-1, 1, 17)


class Masks:
    """For one size of picture."""

    def __init__(self, config: CabConfig, width: int, height: int) -> None:
        self.size, self._config = (width, height), config
        self._cell_px = max(width, height) / GRID
        shape = max(round(width / self._cell_px), 1), max(round(height / self._cell_px), 1)
        self._grid = np.zeros(shape[::-1], np.uint8)
        for polygon in config.masks:
            # One at a time, or two that overlap would cancel out.
            cv2.fillPoly(self._grid, [np.round(np.multiply(polygon, shape) - 0.5).astype(np.int32)], 1)
        self._bounds = [np.concatenate([np.min(each, 0), np.max(each, 0)]) * (self.size * 2) for each in config.masks]
        # Encoders and scaling smear an edge.
        self._grid = cv2.dilate(self._grid, np.ones((3, 3), np.uint8))
        # The whole picture is asked for in every frame.
        self.over = lru_cache(maxsize=4)(self._over)
        self._thickness_px = _thickness(self._grid) * self._cell_px

    def thickness_at(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """The side of the largest square, in pixels, that the masks hide round each point. It is 0 where none is."""
        columns, rows = (np.asarray(each / self._cell_px - 0.5, np.float32) for each in np.broadcast_arrays(xs, ys))
        return cv2.remap(self._thickness_px, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

    def _over(self, region: Region, width: int, height: int) -> np.ndarray:
        """Which pixels are masked, of `region` scaled to this size."""
        x0, y0, x1, y1 = (side / self._cell_px for side in region)
        across, down = (x1 - x0) / width, (y1 - y0) / height
        matrix = np.array([[across, 0, x0 + across / 2 - 0.5], [0, down, y0 + down / 2 - 0.5]])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._grid, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def bonnet_rows(self, usual: Ground) -> float:
        """How many of the lowest rows hide straight track's centre."""
        scales, hidden = self._hidden(Corridor.assumed(usual), np.zeros(1), _near_field(usual))
        bonnet = _from_lower_edge(hidden, usual.row_of(scales), usual) & hidden
        return float(usual.height - usual.row_of(scales[bonnet].min())) if bonnet.any() else 0.0

    def unseen_scale(self, corridor: Corridor, far_scale: float) -> float:
        """Where a mask first hides some of the vehicle's width beyond the near field, or 0."""
        scales, hidden = self._hidden(corridor, _ACROSS * self._config.vehicle_width_m / 2, far_scale)
        return float(scales[hidden.any(1, keepdims=True) & (scales < _near_field(corridor.ground))].max(initial=0))

    def hide_track_ahead(self, usual: Ground, far_scale: float) -> bool:
        """Straight track is hidden beyond the near field, or between the rails with open track before."""
        straight = Corridor.assumed(usual)
        scales, hidden = self._hidden(straight, _ACROSS * rail_centres_m(self._config) / 4, _near_field(usual))
        is_island = hidden & ~_from_lower_edge(hidden, usual.row_of(scales), usual)
        return bool(is_island.any() or self.unseen_scale(straight, far_scale))

    def is_vehicle(self, box: Sequence[float]) -> bool:
        left, top, right, foot = box
        share = (self.thickness_at(*_points(left, top, right, foot)) > 0).mean()
        return bool(share >= WITHIN or (share >= PARTLY_WITHIN and any(_is_same(box, each) for each in self._bounds)))

    def hide_feet(self, box: Sequence[float], ground: Ground) -> bool:
        left, top, right, foot = box
        thickness_px = self.thickness_at(*_points(left, foot, right, foot + FOOT_GAP * (foot - top) + self._cell_px))
        return bool((thickness_px.max(0) > max(NEAR_BAR_M * ground.scale_at(foot), 0)).mean() >= 1 / 2)

    def sift(self, found: dict[int, dict[str, Any]], ground: Ground) -> dict[int, dict[str, Any]]:
        """The detector's boxes that do not show the vehicle."""
        return {
            index: each | {"has_masked_feet": self.hide_feet(each["box"], ground)}
            for index, each in found.items()
            if not self.is_vehicle(each["box"])
        }

    def _hidden(self, corridor: Corridor, offsets_m: np.ndarray, far_scale: float) -> tuple[np.ndarray, np.ndarray]:
        """A column of scales from the picture's lower edge on, and whether each offset is hidden there."""
        ground = corridor.ground
        nearest = ground.scale_at(ground.height - self._cell_px)
        scales = nearest + (min(max(far_scale, LEAST_SCALE), nearest) - nearest) * _ALONG
        thickness_px = self.thickness_at(corridor.centre_at(scales) + scales * offsets_m, ground.row_of(scales))
        return scales, thickness_px > scales * np.where(scales < _near_field(ground), FAR_BAR_M, NEAR_BAR_M)


class MaskedPicture(Picture):
    """In grey, with what is masked at one level, so that nothing on the vehicle passes for a rail."""

    def __init__(self, picture: Picture, masks: Masks) -> None:
        self._picture, self._masks = picture, masks
        self.width, self.height = picture.width, picture.height

    def render(self, region: Region, out: np.ndarray) -> None:
        size = out.shape[1], out.shape[0]
        grey, masked = grey_of(self._picture, region, size), self._masks.over(region, *size)
        lower = slice(len(grey) // 2, None, 4)
        cv2.copyTo(np.full_like(grey, cv2.mean(grey[lower], 1 - masked[lower])[0]), masked, grey)
        cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR, out)


def under_bonnet(corridor: Corridor, rows: float) -> Corridor:
    branches = tuple(under_bonnet(branch, rows) for branch in corridor.branches)
    ground = corridor.ground
    # A frame's own horizon may be far from the usual one.
    rows = min(rows, ground.height - ground.row_of(_near_field(ground)))
    return replace(corridor, ground=replace(ground, masked_rows=rows), branches=branches)


def _near_field(ground: Ground) -> float:
    """The scale where it ends."""
    return ground.scale_at(float(ground.height)) / NEAR_FIELD


def _from_lower_edge(hidden: np.ndarray, rows: np.ndarray, ground: Ground) -> np.ndarray:
    return np.logical_and.accumulate(hidden | (rows >= (1 - EDGE_SHARE) * ground.height))


def _thickness(grid: np.ndarray) -> np.ndarray:
    thickness, side = grid.astype(np.float32), 3
    while side < GRID:
        thickness[cv2.morphologyEx(grid, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > 0] = side
        side += 2 * (side // 10 + 1)
    return thickness


def _points(left: float, top: float, right: float, foot: float) -> tuple[np.ndarray, np.ndarray]:
    shares = (np.arange(16) + 0.5) / 16
    return left + (right - left) * shares, top + (foot - top) * shares[:, None]


def _is_same(box: Sequence[float], other: np.ndarray) -> bool:
    return bool(iou(np.array([box]), other[None])[0, 0] >= SAME_BOX)
