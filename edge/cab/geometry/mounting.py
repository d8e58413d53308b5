"""Where the camera sits on the vehicle, learnt from the rails that it sees."""

import math
from collections import deque
from statistics import median
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    from edge.cab.rails import Rails

SAMPLE_EVERY_S = 0.5
# Two minutes: curves either way, gradients and sway cancel out, and a camera that was moved is learnt again.
SAMPLES = 240
# With fewer, the mounting is too uncertain to be remembered or to overrule a frame.
SETTLED = 5
# A camera's height does not change by this share, so rails that say so are the wrong pair of lines.
HEIGHT_TOLERANCE = 0.25
# In spans between the rails, at the picture's lower edge. The next track is more than two away.
SIDEWAYS_TOLERANCE = 1.0


class CameraMounting(BaseModel):
    """How straight, level track looks. It holds for any size of picture, and whatever the gauge and lens are set to."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: Literal[1] = 1
    horizon: Annotated[float, Field(gt=-10, lt=0.98)] = 0.44
    """The row where the rails meet, in picture heights."""
    heading: float = 0.5
    """The column where they meet, in picture widths."""
    span: Annotated[float, Field(gt=0)] = 0.15
    """Between the rails at the picture's lower edge, in picture widths."""
    offset: float = 0.0
    """How far the camera is to the right of the track's centre, in spans."""
    filling_m: Annotated[float, Field(gt=0)] | None = None
    """How far ahead a span would fill the picture's width. With the gauge, that gives the field of view."""

    @classmethod
    def showing(cls, rails: "Rails", width: int, height: int) -> "CameraMounting | None":
        """What one frame says, or None if no camera above a track could see this."""
        spans = rails.right - rails.left
        if len(spans) < 2 or spans.min() <= 0:
            return None
        widening, span_at_top = fit_line(rails.rows, spans)
        if widening <= 0 or not -10 < (horizon := -span_at_top / widening / height) < 0.98:
            return None
        near = spans >= min(spans[0] / 2, spans[1])
        lean, heading = fit_line(spans[near], rails.centres[near])
        return cls(
            horizon=horizon, heading=heading / width, span=(span_at_top + widening * height) / width, offset=-lean
        )

    def agrees_with(self, other: "CameraMounting") -> bool:
        widening, other_widening = (each.span / (1 - each.horizon) for each in (self, other))
        centre, other_centre = (each.heading - each.offset * each.span for each in (self, other))
        return (
            abs(other_widening / widening - 1) <= HEIGHT_TOLERANCE
            and abs(other_centre - centre) <= SIDEWAYS_TOLERANCE * self.span
        )


def fit_line(xs: np.ndarray, ys: np.ndarray) -> tuple[float, float]:
    """Slope and intercept by least squares, in a fifth of `np.polyfit`'s time."""
    mean_x, mean_y = xs.sum() / len(xs), ys.sum() / len(ys)
    centred = xs - mean_x
    slope = float(centred @ ys / max(centred @ centred, 1e-12))
    return slope, float(mean_y - slope * mean_x)


class Calibration:
    """The running median of what the frames say."""

    def __init__(self, remembered: CameraMounting | None) -> None:
        self._samples = deque([remembered] * SETTLED if remembered else [], SAMPLES)
        self._sampled_at = -math.inf
        self.best_guess = remembered or CameraMounting()
        self.learnt = remembered

    def is_due(self, time: float) -> bool:
        return time - self._sampled_at >= SAMPLE_EVERY_S

    def accepts(self, shown: CameraMounting, time: float) -> bool:
        """Learn from a frame, and say whether its rails can be the vehicle's own."""
        if self.is_due(time):
            self._sampled_at = time
            self._samples.append(shown)
            keys = "horizon", "heading", "span", "offset"
            self.best_guess = shown.model_copy(
                update={key: median(getattr(each, key) for each in self._samples) for key in keys}
            )
            self.learnt = self.best_guess if len(self._samples) >= SETTLED else None
        return self.learnt is None or self.learnt.agrees_with(shown)
