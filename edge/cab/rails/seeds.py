"""Hough lines in the near field, and the pairs of them that could be the own track."""

import cv2
import numpy as np

from edge.cab.rails.judging import implausibility
from edge.cab.rails.ridges import DARK_WEIGHT, evidence, ridges
from edge.cab.rails.track import Rails, Work
from edge.cab.rails.view import GreyView

# Shares of the height. The shortest band serves in sharp curves, and the upper ones
# where a bonnet, a crossing or darkness hides the lower.
_BANDS = ((0.85, 1.0), (0.7, 1.0), (0.55, 0.82), (0.38, 0.66))
# A rail moves at most this many columns a row.
_STEEPEST = 2.0
_SLOPE_STEP = 0.03
_SLOPES = 2 * round(_STEEPEST / _SLOPE_STEP) + 1
_COLUMN_STEP = 2
# A smaller picture shows no track.
_SMALLEST_PX = 48
# How many lines of a band are paired.
_LINES = 14
# How many pairs of a band are checked for ridges.
_PAIRS = 12
# How many stretches of a pair are checked.
_STRETCHES = 8
# A pair with a lower score is not worth tracing.
_WEAKEST = -3


def seeds(view: GreyView) -> Work[list[tuple[float, Rails]]]:
    """Straight pairs of rails with their scores, the likeliest first."""
    height = view.coarse.shape[0]
    if min(view.coarse.shape) < _SMALLEST_PX:
        return []
    top = round(_BANDS[-1][0] * height)
    yield 8
    points = _stripe_points(view.coarse[top:]) + np.array([0, top, 0, 0])
    found = []
    for upper, lower in _BANDS:
        yield 4
        first, last = upper * height, lower * height - 1
        lines = _hough(points[(points[:, 1] >= first) & (points[:, 1] <= last)], (first + last) / 2, view)
        found += _pairs(lines, (first + 0.5) * view.coarse_px - 0.5, (last + 0.5) * view.coarse_px - 0.5, view)
    return sorted(found, key=lambda seed: -seed[0])


def _stripe_points(grey: np.ndarray) -> np.ndarray:
    """Column, row, slope and weight of the middles of bright or dark stripes."""
    levels = cv2.GaussianBlur(cv2.sqrt(grey.astype(np.float32) + 4), (3, 3), 0)
    stripe = np.zeros_like(levels)
    for reach in (2, 4, 8):
        smooth = cv2.blur(levels, (reach - 1, 1))
        middle, left, right = smooth[:, reach:-reach], smooth[:, : -2 * reach], smooth[:, 2 * reach :]
        contrast = np.maximum(middle - np.maximum(left, right), DARK_WEIGHT * (np.minimum(left, right) - middle))
        np.maximum(stripe[:, reach:-reach], contrast, out=stripe[:, reach:-reach])
    peaks = (stripe >= cv2.dilate(stripe, np.ones((1, 5), np.uint8))) & (stripe > 0.04)
    where = np.flatnonzero(peaks)
    across, down = cv2.Sobel(levels, -1, 1, 0), cv2.Sobel(levels, -1, 0, 1)
    xx, xy, yy = (cv2.blur(each, (7, 9)).ravel()[where] for each in (across * across, across * down, down * down))
    slopes = -np.tan(np.arctan2(2 * xy, xx - yy) / 2)
    coherence = np.hypot(2 * xy, xx - yy) / (xx + yy + 1e-6)
    weights = coherence * np.sqrt(np.minimum(stripe.ravel()[where], 1))
    rows, columns = np.divmod(where, grey.shape[1])
    return np.column_stack([columns, rows, slopes, weights])[(np.abs(slopes) < _STEEPEST) & (coherence > 0.25)]


def _hough(points: np.ndarray, middle: float, view: GreyView) -> np.ndarray:
    """The best lines' columns on the middle row in source pixels, their slopes and their votes."""
    columns, rows, slopes, weights = points.T[..., None]
    width = view.coarse.shape[1] // _COLUMN_STEP + 1
    # A point votes only for lines that run roughly its own way, which silences ballast and foliage.
    slope_bins = np.rint(slopes / _SLOPE_STEP) + np.arange(-6, 7)
    column_bins = np.rint((columns - slope_bins * _SLOPE_STEP * (rows - middle)) / _COLUMN_STEP)
    valid = (np.abs(slope_bins) <= _SLOPES // 2) & (column_bins >= 0) & (column_bins < width)
    cells = ((slope_bins + _SLOPES // 2) * width + column_bins)[valid].astype(int)
    counted = np.bincount(cells, (weights * valid)[valid], _SLOPES * width).reshape(_SLOPES, width)
    votes = cv2.GaussianBlur(counted.astype(np.float32), (3, 3), 0.7)
    peaks = np.flatnonzero((votes >= cv2.dilate(votes, np.ones((9, 5), np.uint8))) & (votes > 1))
    slope_bin, column_bin = np.divmod(peaks, width)
    slope, strength = (slope_bin - _SLOPES // 2) * _SLOPE_STEP, votes.ravel()[peaks]
    lines = np.column_stack([(column_bin * _COLUMN_STEP + 0.5) * view.coarse_px - 0.5, slope, strength])
    return lines[np.argsort(-strength / (1 + slope**2))[:_LINES]]


def _pairs(lines: np.ndarray, top: float, bottom: float, view: GreyView) -> list[tuple[float, Rails]]:
    middle = (top + bottom) / 2
    pairs = lines[np.argwhere((lines[:, None, 0] < lines[:, 0]) & (lines[:, None, 1] < lines[:, 1]))]
    columns, slopes, votes = pairs.transpose(2, 0, 1)
    horizon = middle - (columns[:, 1] - columns[:, 0]) / (slopes[:, 1] - slopes[:, 0])
    rows = np.linspace(bottom, np.maximum(top, horizon + 0.25 * (bottom - horizon)), _STRETCHES, axis=1)
    sides = columns[:, None] + slopes[:, None] * (rows - middle)[..., None]
    cost = implausibility(view, rows[:, 3:5], sides[:, 3:5])
    cost[(horizon > middle - 0.08 * view.height) | (horizon < -0.5 * view.height)] = np.inf
    best = np.argsort(cost / 4 - np.log(votes.prod(axis=1)))[:_PAIRS]
    best = best[np.isfinite(cost[best])]
    if not len(best):
        return []
    horizon, rows, sides, slopes = horizon[best], rows[best], sides[best], np.repeat(slopes[best], _STRETCHES, axis=0)
    found = ridges(view, rows.ravel(), np.repeat(horizon, _STRETCHES), sides.reshape(-1, 2), slopes)
    close = np.abs(found.offsets) < 1.1 * found.head_px[..., None]
    support = evidence((found.strength * close).max(axis=2)).reshape(sides.shape)
    scores = support.sum(axis=1).min(axis=1) + support.sum(axis=(1, 2)) / 4 - cost[best]
    starts = np.minimum((support.min(axis=2) > 0).argmax(axis=1), _STRETCHES - 2)
    return [
        (float(score), Rails(rows[index, start:], *sides[index, start:].T))
        for index, (score, start) in enumerate(zip(scores, starts, strict=True))
        if score > _WEAKEST
    ]
