"""Tries every course that the own track can take under a known mounting.

The camera is bolted on, so the near field has few freedoms: a curve, a little pitch and a little sway. Summing the
ridges along each whole course finds rails that are too faint to be found piece by piece.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.cab.geometry.mounting import CameraMounting
from edge.cab.rails.fitting import farthest_row
from edge.cab.rails.ridges import LEAST_ROUGHNESS
from edge.cab.rails.track import Perspective, Rails
from edge.cab.rails.view import GreyView

# A ridge map has this many columns to a span.
COLUMNS_A_SPAN = 48
# Each of its rows is this many times as far off as the one before.
ROW_RATIO = 1.035
# How far to each side of a stripe the ground is read, in spans.
_FLANK = 0.06
# In a narrow span the ground is read this many pixels aside, which is beyond a lens's blur.
_LEAST_FLANK_PX = 1.7
# A ridge's strength is kept within these, so that a long faint line beats a short glaring one.
_STRENGTHS = (-1, 3)

# The rows that are swept, which reach to 3.3 times the distance of the picture's lower edge.
_ROWS = 36
# With fewer rows in the picture, any course fits.
_FEWEST_ROWS = 12
# How far a rail may have swung aside at the last row, in spans.
_SWINGS = np.arange(-30, 31) * 0.05
# A curve that begins at the vehicle bows by this share of its swing.
_ARC_BOW = 0.54
# A curve that begins or ends in view bows by this much more or less, in spans.
_BOWS = np.arange(-3, 4) * 0.15
# How far the track may lie aside at the lower edge, in columns.
_SWAY = 16
# Pitch and gradient widen the span at the last row by up to this many steps of swing.
_PITCH = 3
# What the largest sway costs, in mean strength.
_SWAY_COST = 0.3
# What each squared step of pitch or of width costs, in mean strength.
_STEP_COST = 0.03


def ridge_map(view: GreyView, course: Rails, reach: int) -> np.ndarray:
    """The strength of thin stripes, up to `reach` columns aside. Axes: the course's row, bright or dark, column."""
    spans = (course.right - course.left)[:, None].astype(np.float32)
    across = np.arange(-reach, reach + 1, dtype=np.float32) / COLUMNS_A_SPAN
    columns = course.centres[:, None].astype(np.float32) + spans * across
    flank = np.maximum(_FLANK * spans, _LEAST_FLANK_PX * view.fine_px)
    levels = view.sample(np.hstack([columns - flank, columns, columns + flank]), course.rows).astype(np.float32)
    left, middle, right = np.hsplit(cv2.sepFilter2D(levels, -1, np.array([0.25, 0.5, 0.25]), np.ones(1)), 3)
    over_left, over_right = middle - left, middle - right
    roughness = cv2.blur(np.abs(over_left) + np.abs(over_right), (COLUMNS_A_SPAN + 1, 5)) / 2 + LEAST_ROUGHNESS
    contrasts = np.stack([np.minimum(over_left, over_right), -np.maximum(over_left, over_right)], axis=1)
    return np.clip(contrasts / roughness[:, None], *_STRENGTHS)


def straight_ahead(view: GreyView, mounting: CameraMounting, rows: np.ndarray) -> Rails:
    """Where straight, level track would be."""
    spans = mounting.span * view.width * (rows / view.height - mounting.horizon) / (1 - mounting.horizon)
    centres = mounting.heading * view.width - mounting.offset * spans
    return Rails(rows, centres - spans / 2, centres + spans / 2)


def sweep(view: GreyView, mounting: CameraMounting) -> Rails | None:
    """The near field that gathers the most. There is one in any picture, so it has yet to be judged."""
    horizon = mounting.horizon * view.height
    perspective = Perspective(horizon, mounting.span * view.width / (view.height - horizon))
    distances = ROW_RATIO ** np.arange(_ROWS)
    rows = horizon + (view.height - 1 - horizon) / distances
    usable = rows >= farthest_row(view, perspective)
    if usable.sum() < _FEWEST_ROWS:
        return None
    straight, distances = straight_ahead(view, mounting, rows[usable]), distances[usable]
    along = (distances - 1) / (distances[-1] - 1)
    swings = _SWINGS[:, None, None]
    offsets = COLUMNS_A_SPAN * (swings * along + (_ARC_BOW * swings + _BOWS[:, None]) * along * (along - 1))
    shifts = np.rint(offsets).astype(int)
    half, widest = COLUMNS_A_SPAN // 2 + _SWAY + _PITCH + 1, np.abs(shifts).max()
    weights = (distances**-0.5 / np.sum(distances**-0.5)).astype(np.float32)
    view.focus(straight)
    windows = sliding_window_view(ridge_map(view, straight, half + widest) * weights[:, None, None], 2 * half + 1, 2)
    windows = windows.transpose(0, 2, 1, 3)
    # The mean strength of single lines, which are bright or dark all along. Axes: swing, bow, column.
    lines = np.zeros((*shifts.shape[:2], *windows.shape[2:]), np.float32)
    for row, shift in zip(windows, np.moveaxis(shifts + widest, 2, 0), strict=True):
        lines += row[shift]
    lines = np.maximum(lines[:, :, 0], lines[:, :, 1])

    def rail(pitch: int, column: int) -> np.ndarray:
        return lines[_PITCH + pitch : len(lines) - _PITCH + pitch, :, column : column + 2 * _SWAY + 1]

    first = _PITCH + 1
    left = rail(0, first)
    sway_costs = (_SWAY_COST * np.linspace(-1, 1, 2 * _SWAY + 1) ** 2).astype(np.float32)
    # Pitch also widens the span at the lower edge, by about a column a step.
    choices = [(pitch, pitch + wider) for pitch in range(-_PITCH, _PITCH + 1) for wider in (-1, 0, 1)]
    rights = np.stack([rail(pitch, first + COLUMNS_A_SPAN + wider) for pitch, wider in choices])
    costs = np.array([_STEP_COST * (pitch**2 + (wider - pitch) ** 2) for pitch, wider in choices], np.float32)
    # One line alone is as likely a kerb or a cable, so the fainter rail counts for more.
    scores = np.minimum(left, rights) + (left / 2 - sway_costs) + rights / 2 - costs[:, None, None, None]
    choice, swing, bow, sway = np.unravel_index(scores.argmax(), scores.shape)
    pitch, wider = choices[choice]
    column = (straight.right - straight.left) / COLUMNS_A_SPAN
    return Rails(
        straight.rows,
        straight.left + column * (offsets[swing + _PITCH, bow] + sway - _SWAY),
        straight.right + column * (offsets[swing + _PITCH + pitch, bow] + sway - _SWAY + wider),
    )
