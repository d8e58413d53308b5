"""How sure it is that two lines are the rails of the own track, as rough log-odds."""

import cv2
import numpy as np

from edge.cab.geometry.mounting import CameraMounting
from edge.cab.rails.fitting import FEWEST_STRETCHES, Fit
from edge.cab.rails.sweep import COLUMNS_A_SPAN, ROW_RATIO, ridge_map, straight_ahead
from edge.cab.rails.track import Rails
from edge.cab.rails.view import GreyView

# The conviction above which a pair of lines is taken for the own track.
CONVINCING = 4.5
# With less evidence along them, two lines are no rails, wherever they lie.
_FAINTEST_LINES = 8
# Poles and legs make short pairs, so each stretch fewer than this counts against one.
_SHORT = 11
# A bonnet often hides this many stretches. Each one more counts against a pair, as ropes and masts begin higher up.
_BONNET = 4
# The standard deviation of a camera's turn, as a share of the picture's width.
_TURN = 0.12
# The standard deviation of a camera's sideways offset, in spans.
_OFFSET = 0.35
# The standard deviation of a curve's swing at the nearest row, in spans.
_CURVE = 0.3
# The standard deviation of the centre line's misfit at the nearest row, in spans.
_SLACK = 0.1
# The spread of a camera that is about 3 m above standard gauge.
_USUAL_SPREAD = 0.47
# The standard deviation of the spread's logarithm among cameras.
_SPREAD = 0.53
# Few cameras have their horizon this low, but poles and legs meet there. A row is a share of the height and its cost.
_LOW_HORIZON = np.array([(0.63, 0), (0.7, 2)])
# Lane markings seen from a lorry spread this much.
_LIKE_A_ROAD = 1.15
# The standard deviation of the spread and of the nearest span along one ride, as a share of each.
_BOUNCE = 0.06
# The standard deviation of the track's place at the lower edge along one ride, in spans.
_SWAY = 0.3
# What rails gain by lying exactly where the mounting puts them.
_IN_PLACE = 2.5
# The most that rails lose by lying elsewhere.
_OUT_OF_PLACE = 6.0
# The rows of a ridge map that make the near field, which reach to 2.7 times the nearest distance.
_NEAR_ROWS = 30
# Within this many spans of the centre, a line is no part of either rail.
_BETWEEN = 0.38
# The strongest line that a bare bed shows by chance.
_BARE_BED = 0.05
# The most that a line between the rails costs, since it may be a cable, a rack or a guard rail.
_LINE_BETWEEN = 3.0
# Where the bed is read, in spans from the track's centre.
_ACROSS = np.linspace(-0.9, 0.9, 48)
# Takes a row of the bed to the mean levels of its left, middle and right.
_STRIPS = (np.abs(_ACROSS[:, None] - (-0.27, 0, 0.27)) < 0.12).astype(np.float32)
_STRIPS /= _STRIPS.sum(axis=0)
_ALONG = np.linspace(0, 1, 96)


def implausibility(view: GreyView, rows: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """What the camera's place says against pairs; infinite where no mounting could show the own track so.

    `rows` has a run of rows for each pair, and `sides` its two columns on each. The centre line is explained as an
    arc on the ground, seen by a camera that is turned a little and stands a little to one side.
    """
    spans = sides[..., 1] - sides[..., 0]
    spread = (spans[:, 0] - spans[:, -1]) / (rows[:, 0] - rows[:, -1])
    nearness, off_centre = spans / spans[:, :1], (sides.mean(axis=2) - view.width / 2) / spans
    # What one standard deviation of turn, of sideways offset and of curvature does to the centre line, in spans.
    causes = np.stack([_TURN * view.width / spans, np.full_like(spans, _OFFSET), _CURVE / nearness**2], axis=2)
    causes, off_centre = causes * nearness[..., None] / _SLACK, off_centre * nearness / _SLACK
    turned = causes.transpose(0, 2, 1)
    amounts = np.linalg.solve(turned @ causes + np.eye(3), turned @ off_centre[..., None])[..., 0]
    turn, offset, curve = np.abs(amounts).T
    possible = (spread > 0.18) & (spread < 1.7) & (turn < 3.5) & (offset < 3.4)
    height = np.log(np.where(possible, spread, 1) / _USUAL_SPREAD) / _SPREAD
    return np.where(possible, (height**2 + turn**2 + offset**2) / 2 + np.log1p(curve**2), np.inf)


def conviction(view: GreyView, found: Fit) -> float:
    """From this picture alone."""
    lines = _lines(view, found)
    if lines < _FAINTEST_LINES:
        return -np.inf
    rows, perspective = found.rails.rows, found.rails.perspective
    near = rows[found.first : found.first + 8]
    mounting = float(implausibility(view, near[None], found.rails.at(near)[None])[0])
    sleepers, symmetry = _bed(view, found)
    if perspective.spread > _LIKE_A_ROAD and sleepers < 0.3:
        return -np.inf
    shortness = max(_SHORT - (len(rows) - found.first), 0) / 2 + max(found.first - _BONNET, 0)
    sky = float(np.interp(perspective.horizon / view.height, *_LOW_HORIZON.T))
    return 0.12 * lines + _prominence(view, found) + 2.5 * sleepers + 2 * symmetry - mounting - shortness - sky


def conviction_in_place(view: GreyView, found: Fit, mounting: CameraMounting) -> float:
    """Two lines just where the rails belong need no sleepers, which grass, paving and snow hide."""
    lines = _lines(view, found)
    if lines < _FAINTEST_LINES:
        return -np.inf
    return CONVINCING + 0.4 * (min((lines - _FAINTEST_LINES) / 2, _OUT_OF_PLACE) - _misfit(view, found, mounting))


def agreement(view: GreyView, found: Fit, mounting: CameraMounting) -> float:
    """What a known mounting adds to the conviction."""
    return max(_IN_PLACE - _misfit(view, found, mounting), -_OUT_OF_PLACE)


def _misfit(view: GreyView, found: Fit, mounting: CameraMounting) -> float:
    rails = found.rails
    usual = straight_ahead(view, mounting, rails.rows[:2])
    span, further_span = usual.right - usual.left
    spread = (span - further_span) / (rails.rows[0] - rails.rows[1])
    higher, wider = rails.perspective.spread / spread - 1, (rails.right[0] - rails.left[0]) / span - 1
    aside = (rails.centres[0] - usual.centres[0]) / span
    return float((higher**2 + wider**2) / _BOUNCE**2 + (aside / _SWAY) ** 2) / 2


def _lines(view: GreyView, found: Fit) -> float:
    """The evidence along both rails; none if they are too few stretches long or do not narrow to a horizon."""
    rows = found.rails.rows
    if len(rows) - found.first < FEWEST_STRETCHES:
        return 0
    perspective = found.rails.perspective
    if perspective.spread <= 0 or perspective.horizon >= rows[-1]:
        return 0
    # Far stretches are a few pixels each, and any two lines that meet have many of them.
    weights = np.sqrt((rows - perspective.horizon) / view.height)
    return float(found.support[found.first : len(rows)] @ weights[found.first :])


def _prominence(view: GreyView, found: Fit) -> float:
    """How far the fainter rail stands out in the near field, less any line between the two.

    A rail paired with a platform's edge, or the two sides of a bridge, have the true rails between them.
    """
    rails, horizon = found.rails, found.rails.perspective.horizon
    rows = horizon + (rails.rows[found.first] - horizon) / ROW_RATIO ** np.arange(_NEAR_ROWS)
    rows, reach = rows[rows >= rails.rows[-1]], COLUMNS_A_SPAN * 3 // 4
    # The median, because a switch or a zebra crossing puts lines between the rails for a short way only.
    strengths = np.median(ridge_map(view, Rails(rows, *rails.at(rows).T), reach), axis=0).max(axis=0)
    across = np.arange(-reach, reach + 1) / COLUMNS_A_SPAN
    fainter = min(strengths[np.abs(across - side) < 0.05].max() for side in (-0.5, 0.5))
    between = strengths[np.abs(across) < _BETWEEN].max()
    return float(0.4 * fainter - np.clip(4 * (between - _BARE_BED), 0, _LINE_BETWEEN))


def _bed(view: GreyView, found: Fit) -> tuple[float, float]:
    """Correlations within the track bed: along it, which sleepers make, and outwards from its centre.

    Both are low for a rail paired with a platform's edge or with a rail of another track.
    """
    horizon, near = found.rails.perspective.horizon, found.rails.rows[found.first]
    far = max(horizon + 0.4 * (near - horizon), found.rails.rows[-1])
    rows = horizon + 1 / ((1 - _ALONG) / (near - horizon) + _ALONG / (far - horizon))
    left, right = found.rails.at(rows).T[..., None]
    bed = np.log(view.sample(left + (right - left) * (_ACROSS + 0.5), rows) + np.float32(8))
    strips, across = bed @ _STRIPS, bed.sum(axis=0)
    first, middle, last = (strips - cv2.blur(strips, (1, 9))).T
    sleepers = (_correlation(first, last) + _correlation(first + last, middle)) / 2
    return sleepers, _correlation(across[: len(across) // 2], across[::-1][: len(across) // 2])


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = first - first.sum() / len(first), second - second.sum() / len(second)
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-9))
