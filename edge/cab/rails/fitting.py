"""Settles a rough course on the rails in the picture, and judges how far they are distinct.

Lengths on the ground are in spans, the distance between the rails, so any gauge will do.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from edge.cab.rails.ridges import evidence, ridges
from edge.cab.rails.track import STRIDE, Perspective, Rails, Work
from edge.cab.rails.view import GreyView

# A shorter pair of lines says too little about the horizon.
FEWEST_STRETCHES = 5
# The error of a measured rail's place, in rail heads.
NOISE = 0.4
# How far a rail may be from the rough course, in rail heads.
_GATE = 1.5
# Rails that are closer together in the picture cannot be told apart.
_NARROWEST_PX = 5
# How much the curvature may change in a stride, where the span is as wide as the picture.
_BEND = 1.5e-4
# How much a gradient may change the span's drift in a stride, where the span is as wide as the picture.
_DRIFT = 1.5e-4
# The share of its curvature that a curve may gain or lose in a stride.
_EASING = 0.2
# The rails end at a gap that loses this much evidence, which two stretches with neither rail do.
_LONGEST_GAP = 5.0
# How many stretches are added at a time when a course is grown.
_GROWTH = 4


@dataclass(frozen=True, eq=False)
class Fit:
    course: Rails
    support: np.ndarray
    """The evidence for a pair of rails on each row of the course, in this picture."""
    lasting_support: np.ndarray
    """The same, averaged with recent frames."""

    @cached_property
    def first(self) -> int:
        """The nearest stretch that shows rails. A bonnet may hide those before it."""
        return int((self.support > 0).argmax())

    @cached_property
    def rails(self) -> Rails:
        """As much of the course as is distinct. A short gap is bridged if what lies beyond outweighs it."""
        gathered = self.lasting_support[self.first :].cumsum()
        most = np.maximum.accumulate(gathered)
        # Lines that end within the fewest stretches may be a bonnet's, so the gap after them does not count.
        lost = (most - gathered > _LONGEST_GAP) & (most > most[: FEWEST_STRETCHES - 1][-1])
        end = lost.argmax() if lost.any() else len(lost)
        return self.course.nearest(self.first + int(gathered[:end].argmax()) + 1)

    @property
    def near_field(self) -> Rails:
        return self.rails.nearest(self.first + FEWEST_STRETCHES)

    def steadied(self, earlier: "Fit", weight: float) -> "Fit":
        lasting, shared = self.support.copy(), min(len(self.support), len(earlier.support))
        lasting[:shared] += weight * (earlier.lasting_support[:shared] - lasting[:shared])
        return replace(self, lasting_support=lasting)


def fit(view: GreyView, rough: Rails, lengthen: int = 0) -> Fit | None:
    """From the bottom row to `lengthen` stretches beyond the rough course."""
    perspective = rough.perspective
    horizon = perspective.horizon
    if perspective.spread <= 0 or horizon > rough.rows[-1] - 1:
        return None
    farthest = max(horizon + (rough.rows[-1] - horizon) / STRIDE**lengthen, farthest_row(view, perspective))
    rows = perspective.stations(view.height - 1, farthest)
    spans, origin = perspective.span(rows)[:, None], rough.left[-1]
    known = np.abs(np.clip(rows, rough.rows[-1], rough.rows[0]) - rows) < (rows - horizon) * (STRIDE - 1) / 2
    if known.sum() < FEWEST_STRETCHES:
        return None
    sides = rough.at(rows)
    costs = _costs(view, spans[:, 0], (sides.mean(axis=1) - origin) / spans[:, 0], known)
    # OpenCV's algebra, because NumPy's may start threads, which cost more than such small sums.
    stiffness = cv2.mulTransposed(costs, True)

    def smooth(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weights = (weights * spans**2).T.ravel()
        pulls = weights * ((columns - origin) / spans).T.ravel()
        _, offsets = cv2.solve(stiffness + np.diag(weights), pulls[:, None], flags=cv2.DECOMP_CHOLESKY)
        return origin + spans * offsets.reshape(2, -1).T

    # The ends are continued along the ground, where a curve goes on curving.
    sides = smooth(sides, np.outer(known, (100, 100)))
    found = ridges(view, rows, horizon, sides, _slopes(len(rows)) @ sides / (rows[0] - horizon))
    heads = found.head_px[..., None]
    best = (found.peaks() - (found.offsets / heads / _GATE) ** 2 / 2).argmax(axis=2)
    place = np.arange(len(rows))[:, None], (0, 1), best
    measured, noise = sides + found.offsets[place], NOISE * found.head_px
    trust = np.clip(evidence(found.strength[place]) / 2 + 0.3, 0.01, 1) / noise**2
    settled = sides
    for tolerance in (4, 2):
        settled = smooth(measured, trust / (1 + ((measured - settled) / noise / tolerance) ** 2))

    each = found.along(settled - sides)
    count = int(np.cumprod(is_gauge((settled[:, 1] - settled[:, 0]) / spans[:, 0])).sum())
    # One line alone is as likely a kerb or a cable, so the fainter rail counts for more.
    support = (each.min(axis=1) + each.mean(axis=1))[:count]
    return Fit(Rails(rows, *settled.T).nearest(count), support, support) if count >= FEWEST_STRETCHES else None


def grow(view: GreyView, rough: Rails) -> Work[Fit | None]:
    """Settles a course, and lengthens it for as long as rails are found."""
    yield 3
    found = fit(view, rough, _GROWTH)
    while found and len(found.rails.rows) >= FEWEST_STRETCHES:
        yield 3
        view.focus(found.rails)
        longer = fit(view, found.rails, _GROWTH)
        if not longer or len(longer.rails.rows) <= len(found.rails.rows):
            return longer
        found = longer
    return None


def freedom(view: GreyView, spans: np.ndarray, curvatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much the curvature and the span's drift may change in a stride, which is longer the farther off it is.

    Straight track is expected to stay straight, which favours the through route at a switch. A curve may end.
    """
    return np.hypot(_BEND * view.size / spans, _EASING * curvatures), _DRIFT * view.size / spans


def is_gauge(ratio: np.ndarray) -> np.ndarray:
    """Whether a gradient could make the span this many times what flat ground gives."""
    return (ratio > 0.6) & (ratio < 1.8)


def farthest_row(view: GreyView, perspective: Perspective) -> float:
    """Where two rails can no longer be told apart."""
    return max(perspective.horizon + _NARROWEST_PX * view.fine_px / perspective.spread, 0)


def _costs(view: GreyView, spans: np.ndarray, offsets: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Takes both rails' offsets to the changes in curvature and in drift, in standard deviations."""
    inner = np.flatnonzero(known[:-2] & known[2:])
    curvatures = np.interp(np.arange(len(spans)), inner + 1, (_derivative(len(spans), 2) @ offsets)[inner])
    bend, drift = freedom(view, spans, curvatures)
    return _changes(len(spans)) / np.concatenate([bend[1:-2], drift[1:-1]])[:, None]


@cache
def _changes(count: int) -> np.ndarray:
    centre, span = _derivative(count, 3) / 2, _derivative(count, 2)
    return np.block([[centre, centre], [-span, span]])


@cache
def _slopes(count: int) -> np.ndarray:
    """Takes columns at `count` stations to their change by the row, were the first one row below the horizon."""
    return np.asarray(np.gradient(np.eye(count), STRIDE ** -np.arange(float(count)), axis=0))


@cache
def _derivative(count: int, order: int) -> np.ndarray:
    """Takes values at `count` stations to their derivative of this order, by the stride."""
    distances, operator = STRIDE ** np.arange(count), np.eye(count)
    for step in range(1, order + 1):
        operator = step * np.diff(operator, axis=0) / (distances[step:] - distances[:-step])[:, None]
    return operator * ((STRIDE - 1) * distances[1 : count - order + 1, None]) ** order
