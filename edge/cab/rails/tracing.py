"""Follows a pair of rails into the distance, keeping several courses open until the picture decides.

Each course is a Kalman filter over the ground, in spans: the centre's offset, heading and curvature, and the
apparent span and its drift, which take up gradients and a misjudged horizon.
"""

import numpy as np

from edge.cab.rails.fitting import NOISE, farthest_row, freedom, is_gauge
from edge.cab.rails.ridges import ridges
from edge.cab.rails.track import STRIDE, Rails, Work
from edge.cab.rails.view import GreyView

# How many rival courses are kept open.
_COURSES = 6
# Tracing stops when the evidence has fallen this far below its best.
_GIVE_UP = 12
# The evidence of a stretch in which a rail is not seen.
_UNSEEN = -1.0
# Rates are by the stride, so one set of matrices serves at every distance.
_AHEAD = STRIDE ** np.array([0, 1, 2, 0, 1])[:, None] * np.array(
    [[1, 1, 0.5, 0, 0], [0, 1, 1, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 1], [0, 0, 0, 0, 1]]
)
# Takes a state to both rails' offsets.
_SIDES = np.array([[1, 0, 0, -0.5, 0], [1, 0, 0, 0.5, 0]])
# Takes a state to the change of both rails' offsets in a stride.
_RATES = np.array([[0, 1, 0, 0, -0.5], [0, 1, 0, 0, 0.5]])
# The covariance of a seed's state.
_FIRST_DOUBT = np.diag([0.07, 0.06, 0.015, 0.05, 0.008]) ** 2
# Each rail is at the best ridge, at the second best, or unseen.
_CHOICES = np.array([(left, right) for left in range(3) for right in range(3)])
_BOTH = np.arange(2)
_IDENTITY = np.eye(2)


def trace(view: GreyView, seed: Rails) -> Work[Rails | None]:
    perspective = seed.perspective
    horizon = perspective.horizon
    rows = perspective.stations(seed.rows[0], min(farthest_row(view, perspective), seed.rows[0]))
    spans = perspective.span(rows)
    near, vanishing = seed.chord(np.array([rows[0], horizon]))
    states, doubts = np.array([[(near - vanishing) / spans[0], 0, 0, 1, 0]]), _FIRST_DOUBT[None]
    scores, courses = np.zeros(1), np.zeros((1, len(rows), 2))
    best_score, best = 0.0, courses[0, :0]
    for index, (row, span) in enumerate(zip(rows, spans, strict=True)):
        yield 1
        offsets = states @ _SIDES.T
        slopes = perspective.spread * (offsets - states @ _RATES.T / (STRIDE - 1))
        found = ridges(view, np.full(len(states), row), horizon, vanishing + span * offsets, slopes)
        noise = (NOISE * found.head_px / span) ** 2
        expected = _SIDES @ doubts @ _SIDES.T
        variance = expected[:, _BOTH, _BOTH] + noise
        shifts, support = _two_best(found.offsets / span, found.peaks(), variance)
        shifts, support = shifts[:, _BOTH, _CHOICES], support[:, _BOTH, _CHOICES]

        noises = np.where(_CHOICES == 2, 1e4, noise[:, None])
        spreads = expected[:, None] + noises[..., None] * _IDENTITY
        determinant = spreads[..., 0, 0] * spreads[..., 1, 1] - spreads[..., 0, 1] ** 2
        inverse = spreads[..., ::-1, ::-1] * (2 * _IDENTITY - 1) / determinant[..., None, None]
        surprise = np.einsum("abi,abij,abj->ab", shifts, inverse, shifts)
        # A wide search finds something anywhere, so what it finds counts for less.
        vagueness = np.log(determinant / noises.prod(axis=2))
        totals = scores[:, None] + support.sum(axis=2) - surprise / 2 - vagueness / 4

        parents, choices = np.divmod(np.argsort(-totals, axis=None)[: 3 * _COURSES], len(_CHOICES))
        doubts = doubts[parents]
        gains = doubts @ _SIDES.T @ inverse[parents, choices]
        states = states[parents] + (gains @ shifts[parents, choices, :, None])[..., 0]
        doubts = doubts - gains @ _SIDES @ doubts
        sides = vanishing + span * states @ _SIDES.T
        kept = _distinct(vanishing + span * states @ (_SIDES + _RATES).T, found.head_px.min() / 2)
        scores, courses = totals[parents, choices][kept], courses[parents[kept]]
        courses[:, index] = sides[kept]
        if not is_gauge(states[0, 3]):
            break
        if scores[0] > best_score:
            best_score, best = scores[0], courses[0, : index + 1]
        elif scores[0] < best_score - _GIVE_UP:
            break
        states, doubts = states[kept], doubts[kept]
        bend, drift = freedom(view, span, states[:, 2])
        doubts[:, 2, 2] += bend**2
        doubts[:, 4, 4] += drift**2
        states, doubts = states @ _AHEAD.T, _AHEAD @ doubts @ _AHEAD.T
    return Rails(rows[: len(best)], *best.T) if len(best) > 3 and (best[:, 1] > best[:, 0]).all() else None


def _two_best(offsets: np.ndarray, support: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Offset and evidence of each rail's two likeliest ridges, and thirdly of none."""
    order = np.argsort(offsets**2 / variance[..., None] / 2 - support)[..., :3]
    index = np.arange(len(order))[:, None, None], _BOTH[:, None], order
    shifts, support = offsets[index], support[index]
    shifts[..., 2], support[..., 2] = 0, _UNSEEN
    return shifts, support


def _distinct(sides: np.ndarray, tolerance: float) -> np.ndarray:
    """The first courses that do not merely repeat an earlier one."""
    alike = np.abs(sides[:, None] - sides).max(axis=2) < tolerance
    return np.flatnonzero(alike.argmax(axis=1) == np.arange(len(sides)))[:_COURSES]
