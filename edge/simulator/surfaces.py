"""Textured floors and walls that follow the line.

A floor has one depth in each row of the picture, and a wall one in each column, so each such line of pixels shows one
straight cut through the texture. That makes them cheap to draw and to smooth.
"""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.simulator.view import Light, RideView

EVERYWHERE = (-math.inf, math.inf)
_EXPOSURE_S = 1 / 250
_LINES_AT_ONCE = 96


@dataclass
class Texture:
    """Its rows follow the line and repeat after `length_m`. Its columns run over `span_m`, an offset or a height."""

    pixels: np.ndarray
    length_m: float
    span_m: tuple[float, float]
    outline: np.ndarray | None = None
    """For a wall with a ragged top: its height at each row."""
    _reduced: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    def cuts(
        self, along: np.ndarray, blur_m: np.ndarray, first: np.ndarray, step: np.ndarray, count: int
    ) -> np.ndarray:
        """One line of `count` pixels for each of `along`, which start at `first` and lie `step` apart."""
        rows, columns = self.pixels.shape[:2]
        start, breadth = self.span_m[0], self.span_m[1] - self.span_m[0]
        texels = np.column_stack([blur_m * rows / self.length_m, abs(step) * columns / breadth])
        halvings = np.log2(np.maximum(texels, 1)).astype(int)
        out = np.empty((len(along), count, 3), np.uint8)
        changes = np.flatnonzero(np.diff(halvings, axis=0).any(axis=1)) + 1
        for band in map(slice, [0, *changes], [*changes, None]):
            texture = self._halved(*halvings[band][0])
            per_m = texture.shape[1] / breadth
            x = np.multiply.outer((step[band] * per_m).astype(np.float32), np.arange(count, dtype=np.float32))
            x += ((first[band, None] - start) * per_m - 0.5).astype(np.float32)
            y = (along[band, None] / self.length_m % 1 * len(texture) - 0.5).astype(np.float32).repeat(count, axis=1)
            cv2.remap(texture, x, y, cv2.INTER_LINEAR, out[band], cv2.BORDER_REPLICATE)
        return out

    def _halved(self, lengthways: int, sideways: int) -> np.ndarray:
        if (lengthways, sideways) not in self._reduced:
            size = max(self.pixels.shape[1] >> sideways, 1), max(self.pixels.shape[0] >> lengthways, 1)
            self._reduced[lengthways, sideways] = cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)
        return self._reduced[lengthways, sideways]


def draw_floor(
    canvas: np.ndarray,
    view: RideView,
    texture: Texture,
    level_m: float,
    stretch: tuple[float, float] = EVERYWHERE,
    *,
    bounded: bool = False,
) -> None:
    """A level surface, below or above the camera. Unless `bounded`, the texture's edges go on for ever."""
    camera = view.camera
    below = np.arange(camera.height) + 0.5 - camera.horizon_px
    drop = camera.height_m - level_m
    rows = np.flatnonzero(below * drop > 0)
    z = camera.focal_px * drop / below[rows]
    along, centre, squeeze = view.across(z)
    step = z / camera.focal_px * squeeze
    first = (camera.offset_m - centre) * squeeze + (0.5 - camera.vanishing_px) * step
    blur_m = z / abs(below[rows]) + view.scenario.speed_mps * _EXPOSURE_S
    span_m = texture.span_m if bounded else EVERYWHERE
    low, high = ((edge - first) / step for edge in span_m)
    shown = (stretch[0] <= along) & (along <= stretch[1])
    _draw_lines(canvas, view, texture, rows, shown, np.array([along, blur_m, first, step, low, high]), upright=False)


def draw_wall(
    canvas: np.ndarray,
    view: RideView,
    texture: Texture,
    offset_m: float,
    stretch: tuple[float, float] = EVERYWHERE,
    nearer_than: np.ndarray | float = math.inf,
) -> None:
    """`nearer_than` is the depth, in each column, of a wall that may hide this one."""
    camera = view.camera
    z, along = view.wall(offset_m)
    columns = np.flatnonzero(z < nearer_than)
    blur_m = (abs(np.gradient(along)) + view.scenario.speed_mps * _EXPOSURE_S)[columns]
    along, step = along[columns], -z[columns] / camera.focal_px
    first = camera.height_m + (0.5 - camera.horizon_px) * step
    top: np.ndarray | float = texture.span_m[1]
    if texture.outline is not None:
        places = np.linspace(0, texture.length_m, len(texture.outline))
        top = np.interp(along % texture.length_m, places, texture.outline)
    low, high = (top - first) / step, (texture.span_m[0] - first) / step
    shown = (stretch[0] <= along) & (along <= stretch[1])
    _draw_lines(canvas, view, texture, columns, shown, np.array([along, blur_m, first, step, low, high]), upright=True)


def _draw_lines(
    canvas: np.ndarray,
    view: RideView,
    texture: Texture,
    lines: np.ndarray,
    shown: np.ndarray,
    cuts: np.ndarray,
    upright: bool,
) -> None:
    """`cuts` has a column for each line: what `Texture.cuts` takes, then the first and last pixel to be drawn."""
    lines, cuts = lines[shown], cuts[:, shown]
    cuts[4:] = np.clip(cuts[4:], -1, canvas.shape[0 if upright else 1])
    # Short runs of neighbours keep the rectangle that is sampled close to what is drawn.
    ends = np.flatnonzero((np.diff(lines) > 1) | (lines[1:] % _LINES_AT_ONCE == 0)) + 1
    for run in map(slice, [0, *ends], [*ends, None]) if len(lines) else ():
        along, blur_m, first, step, low, high = cuts[:, run]
        start, stop = math.floor(low.min()) + 1, math.ceil(high.max())
        if start >= stop:
            continue
        pixels = _lit(texture.cuts(along, blur_m, first + start * step, step, stop - start), view.light(along))
        places = np.arange(start, stop, dtype=np.float32)
        inside = ((places > low[:, None].astype(np.float32)) & (places < high[:, None].astype(np.float32))).view(
            np.uint8
        )
        these = slice(lines[run][0], lines[run][-1] + 1)
        if upright:
            cv2.copyTo(cv2.transpose(pixels), cv2.transpose(inside), canvas[start:stop, these])
        else:
            cv2.copyTo(pixels, inside, canvas[these, start:stop])


def _lit(lines: np.ndarray, light: Light) -> np.ndarray:
    def spread(colours: np.ndarray) -> np.ndarray:
        # In two steps, because copying one pixel at a time would cost as much as sampling the texture.
        block = cv2.repeat(np.rint(colours).astype(np.uint8)[:, None], 1, 32)
        return cv2.repeat(block, 1, lines.shape[1] // 32 + 1)[:, : lines.shape[1]]

    gains = spread(np.multiply.outer(light.gain, (255, 255, 255)))
    return cv2.add(cv2.multiply(lines, gains, scale=1 / 255), spread(light.veil))
