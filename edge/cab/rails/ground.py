"""What track can do on the ground. Lengths are in spans, the distance between the rails, so any gauge will do."""

import numpy as np

from edge.cab.rails.track import Perspective
from edge.cab.rails.view import GreyView

# The error of a measured rail's place, in rail heads.
NOISE = 0.4
_NARROWEST_PX = 5
_BEND = _DRIFT = 1.5e-4
_EASING = 0.2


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
