"""Finds the other route at a facing switch.

The blades are too small to read, but the shape is plain: a pair of rails peels away from the own, one of them through
the track's middle to the frog. Every such shape is tried. At a trailing switch the rails close in instead, and the next
track, a guard rail or a platform's edge keeps its distance, so none of those fits.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.cab.geometry.mounting import CameraMounting
from edge.cab.rails.fitting import FEWEST_STRETCHES, Fit, grow
from edge.cab.rails.sweep import COLUMNS_A_SPAN, ROW_RATIO, ridge_map, straight_ahead
from edge.cab.rails.track import Rails, finish
from edge.cab.rails.view import GreyView

# A shape with this much evidence is a branch. The unit is roughly a standard deviation of bare track.
_PLAIN = 3.5
# A shape with this much is a branch if its rails can also be followed.
_LIKELY = 2.5
# The toe's distance over the frog's. Below 0, the vehicle's front is past the toe.
_TOES = np.arange(-0.2, 0.8, 0.06)
# A branch draws aside as this power of the distance from the toe: as an arc, or with straight blades and frog.
_POWERS = (2, 1.5)
# Nearer to an own rail than this, in spans, a ridge is that rail's side or shadow.
_BESIDE = 0.11
# The same, in pixels, for where the span is narrow.
_BESIDE_PX = 2.5
# A branch has the shape of a switch until it is this many spans aside.
_WIDEST = 1.6
# Where the span is narrower than this many pixels, four rails cannot be told apart.
_NARROWEST_PX = 10
# A switch is looked for up to this many times as far as the own rails are seen, as something may stand on them.
_BEYOND = 1.4
# Routes that are this many spans apart have parted. At the picture's lower edge, one of them has then been taken.
_PARTED = 0.7
# Branches that are on average closer than this, in spans, are the same.
_SAME = 0.15
# How firmly the track before the toe is taken to be straight, since a short piece says little of its curve.
_STRAIGHTNESS = 0.2
# The rows of a shape, counted from the frog's.
_ROWS = np.arange(-38, 10)
_REACH = round((_WIDEST + 0.5) * COLUMNS_A_SPAN) + 2


@dataclass(frozen=True, eq=False)
class Branch:
    rails: Rails
    """From the bottom row."""
    fork_row: float
    """Where it leaves the main route, or the bottom row if that is nearer."""


def _aside(shapes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Each shape's offset in spans on each of these rows, counted from its frog's."""
    side, toe, power, phase = shapes.T[..., None]
    return np.asarray(side * (np.maximum(ROW_RATIO ** (rows + phase) - toe, 0) / (1 - toe)) ** power)


_SHAPES = np.stack(np.meshgrid((-1, 1), _TOES, _POWERS, (0, 0.5), indexing="ij"), axis=-1).reshape(-1, 4)


def _cells(rail: float, widest: float) -> tuple[np.ndarray, np.ndarray]:
    """Each shape's rows and columns in a ridge map, for its outer rail (0.5) or its inner one (-0.5).

    Shapes are padded to one length with the map's first column, which is blank.
    """
    aside = _aside(_SHAPES, _ROWS)
    counted = (np.abs(aside) > _BESIDE) & (np.abs(aside) < widest)
    columns = counted * (_REACH + np.rint((aside + rail * _SHAPES[:, :1]) * COLUMNS_A_SPAN).astype(int))
    rows = np.argsort(~counted, axis=1, kind="stable")[:, : counted.sum(axis=1).max()]
    return rows, np.take_along_axis(columns, rows, axis=1)


# The inner rail counts only between the own rails, where nothing but a switch or a crossing puts one.
_CELLS = _cells(0.5, _WIDEST), _cells(-0.5, 1 - _BESIDE)


def routes(view: GreyView, found: Fit, mounting: CameraMounting | None) -> tuple[Fit, tuple[Branch, ...]]:
    """The route that carries on as before, which need not be the one that was found, and the others."""
    main, branches = found, list[Branch]()
    for score, branch in _forks(view, found.rails):
        if any(branch.rails.apart_from(each.rails) < _SAME for each in branches):
            continue
        other = finish(grow(view, branch.rails))
        if other and not _has_parted(other.rails, branch.rails, found.rails):
            other = None
        if _has_slipped(found, branch.rails):
            return other or main, tuple(branches)
        if not other:
            if score > _PLAIN:
                branches.append(branch)
        elif main is found and _carries_on(view, other.rails, found.rails, branch.fork_row, mounting):
            main = other
            branches.append(Branch(found.rails, branch.fork_row))
        else:
            branches.append(Branch(other.rails, branch.fork_row))
    return main, tuple(branches)


def _forks(view: GreyView, own: Rails) -> list[tuple[float, Branch]]:
    """The evidence and the rough course of each likely branch, the plainest first."""
    perspective = own.perspective
    horizon, near = perspective.horizon, own.rows[0] - perspective.horizon
    far = max((own.rows[-1] - horizon) / _BEYOND, _NARROWEST_PX * view.fine_px / perspective.spread, -horizon)
    count = int(np.log(near / far) / np.log(ROW_RATIO))
    if count < FEWEST_STRETCHES:
        return []
    rows = horizon + near / ROW_RATIO ** np.arange(count)
    course = Rails(rows, *own.at(rows).T)
    if (course.right <= course.left).any():
        return []
    view.focus(own)
    scores = _scores(view, course, horizon)
    forks = []
    for side in np.split(np.arange(len(_SHAPES)), 2):
        best = scores[side].max(axis=0)
        peaks = (best > _LIKELY) & (best >= cv2.dilate(best[None], np.ones((1, 17), np.uint8))[0])
        for frog in np.flatnonzero(peaks):
            shape = _SHAPES[side[scores[side, frog].argmax()]]
            aside = _aside(shape[None], np.arange(count) - frog)[0]
            shift = aside * (course.right - course.left)
            rough = Rails(rows, course.left + shift, course.right + shift).nearest(int(np.sum(abs(aside) < _WIDEST)))
            if abs(aside[0]) < _PARTED:
                forks.append((float(best[frog]), Branch(rough, float(rows[max(np.sum(aside == 0) - 1, 0)]))))
    return sorted(forks, key=lambda each: -each[0])


def _scores(view: GreyView, course: Rails, horizon: float) -> np.ndarray:
    """The evidence for the fainter rail of each shape, with its frog on each row of the course."""
    count, spans = len(course.rows), (course.right - course.left)[:, None]
    strengths = ridge_map(view, course, _REACH)
    # No real switch has quite one of the shapes.
    strengths = cv2.dilate(strengths.reshape(2 * count, -1), np.ones((1, 3), np.uint8)).reshape(strengths.shape)
    from_rail = np.abs(np.abs(np.arange(-_REACH, _REACH + 1) / COLUMNS_A_SPAN) - 0.5)
    # Far rows are less than a pixel apart, and repeat each other.
    fresh = np.minimum((course.rows - horizon) * (ROW_RATIO - 1) / view.fine_px, 1)[:, None]
    weights = (fresh * (from_rail > np.maximum(_BESIDE, _BESIDE_PX * view.fine_px / spans))).T
    # Axes: column, row, and the weighted bright strength, the weighted dark strength or the weight.
    cells = np.zeros((len(weights), count + len(_ROWS) - 1, 3), np.float32)
    seen = cells[1:, -_ROWS[0] : count - _ROWS[0]]
    seen[..., :2], seen[..., 2] = (strengths.transpose(2, 0, 1) * weights[..., None])[1:], weights[1:]
    windows = sliding_window_view(cells.reshape(len(cells), -1), 3 * count, axis=1)[:, ::3]
    sums = np.stack([windows[columns, rows].sum(axis=1) for rows, columns in _CELLS]).reshape(2, -1, count, 3)
    return np.asarray((np.maximum(sums[..., 0], sums[..., 1]) / np.sqrt(sums[..., 2] + 1)).min(axis=0))


def _has_parted(branch: Rails, rough: Rails, own: Rails) -> bool:
    """Whether the rails that were settled on are still the branch's, and are seen until well clear of the own."""
    if len(branch.rows) < FEWEST_STRETCHES or rough.apart_from(branch) > _SAME:
        return False
    apart = _apart(branch, own)
    return bool(apart[0] < _PARTED < apart.max())


def _has_slipped(found: Fit, branch: Rails) -> bool:
    """Whether the course has no rails of its own where it leaves the branch.

    Then there is no switch. The course has slipped aside, as onto one rail and a platform's edge.
    """
    apart = _apart(found.rails, branch)
    parting = (apart > _SAME) & (apart < _PARTED) & (found.rails.rows >= branch.rows[-1])
    return bool(parting.any() and found.support[: len(apart)][parting].max() < 0)


def _apart(rails: Rails, other: Rails) -> np.ndarray:
    """The distance between their centres on each row of `rails`, in spans."""
    return np.asarray(np.abs(other.at(rails.rows).mean(axis=1) - rails.centres) / (rails.right - rails.left))


def _carries_on(view: GreyView, other: Rails, own: Rails, fork_row: float, mounting: CameraMounting | None) -> bool:
    """Whether `other` continues the shared track better, or the vehicle's axis if little of that shows."""
    frog = other.rows[[(_apart(other, own) > _PARTED).argmax()]]
    shared = own.nearest(int(np.sum(own.rows >= fork_row)))
    if len(shared.rows) >= FEWEST_STRETCHES:
        # An arc on the ground is a line in the picture, plus a term that grows with the distance.
        nearness = (np.append(shared.rows, frog) - own.perspective.horizon) / (own.rows[0] - own.perspective.horizon)
        terms = np.column_stack([np.ones_like(nearness), nearness, 1 / nearness])
        known, centres = np.vstack([terms[:-1], (0, 0, _STRAIGHTNESS)]), np.append(shared.centres, 0)
        onward = terms[-1] @ np.linalg.lstsq(known, centres, rcond=None)[0]
    elif mounting:
        onward = straight_ahead(view, mounting, frog).centres[0]
    else:
        return _bow(other, frog) < _bow(own, frog)
    return bool(abs(other.at(frog).mean() - onward) < abs(own.at(frog).mean() - onward))


def _bow(rails: Rails, row: np.ndarray) -> float:
    """How many pixels the course on this row is from where its near field points."""
    return float(abs(rails.at(row).mean() - rails.nearest(FEWEST_STRETCHES).chord(row)[0]))
