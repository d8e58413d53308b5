"""A pair of rails in the picture, and the perspective that their narrowing gives."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

# Each stretch of track that is examined is this many times as far off as the one before.
STRIDE = 1.11

Result = TypeVar("Result")
# A long job that can be spread over frames. Before each step it yields the step's cost, in stretches traced.
Work = Generator[int, None, Result]


def finish(work: Work[Result]) -> Result:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


@dataclass(frozen=True, eq=False)
class Rails:
    """The middles of the rail heads in source pixels, from the bottom row up to where they stop being distinct."""

    rows: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @property
    def centres(self) -> np.ndarray:
        return (self.left + self.right) / 2

    @cached_property
    def perspective(self) -> "Perspective":
        """Over flat ground the span shrinks in a straight line to the horizon, in curves too."""
        spans = self.right - self.left
        weights = spans / spans.sum()
        row, span = weights @ self.rows, weights @ spans
        spread = (weights @ ((self.rows - row) * spans)) / (weights @ (self.rows - row) ** 2)
        return Perspective(float(row - span / spread), float(spread))

    def at(self, rows: np.ndarray) -> np.ndarray:
        """Both rails' columns on each row, continued straight beyond the ends."""
        rising, starts, slopes = self._segments
        index = rising[1:-1].searchsorted(-rows)
        return starts.take(index, axis=0) + (rows + rising.take(index))[:, None] * slopes.take(index, axis=0)

    @cached_property
    def _segments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sides = np.array([self.left, self.right]).T
        return -self.rows, sides, (sides[1:] - sides[:-1]) / (self.rows[1:] - self.rows[:-1])[:, None]

    def chord(self, rows: np.ndarray) -> np.ndarray:
        """The columns of the straight line through both ends of the centre line."""
        near, far = self.centres[[0, -1]]
        return near + (far - near) * (rows - self.rows[0]) / (self.rows[-1] - self.rows[0])

    def apart_from(self, other: "Rails") -> float:
        """The mean distance in spans to the other pair, by whichever rail is farther from its fellow."""
        apart = np.abs(other.at(self.rows) - self.at(self.rows)).max(axis=1)
        return float(np.mean(apart / (self.right - self.left)))

    def nearest(self, count: int) -> "Rails":
        return Rails(self.rows[:count], self.left[:count], self.right[:count])


@dataclass(frozen=True)
class Perspective:
    horizon: float
    spread: float
    """The span's growth a row, which is the distance between the rails over the camera's height."""

    def span(self, rows: np.ndarray) -> np.ndarray:
        return self.spread * (rows - self.horizon)

    def stations(self, near: float, far: float) -> np.ndarray:
        """Rows from `near` up to `far`, a stride apart."""
        strides = np.log((near - self.horizon) / (far - self.horizon)) / np.log(STRIDE)
        return self.horizon + (near - self.horizon) / STRIDE ** np.arange(int(strides + 0.5) + 1)
