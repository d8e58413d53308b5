"""Keeps hold of the own track from frame to frame.

Each frame settles the course of the frame before on the new picture, and tries to lengthen it. Meanwhile a full
search runs on an earlier frame, a little at a time so that no frame is held up, to correct a wrong turn.
"""

import math

import numpy as np

from edge.cab.rails.fitting import Fit, fit
from edge.cab.rails.judging import CONVINCING, conviction
from edge.cab.rails.search import choose, finish, merit, search
from edge.cab.rails.switches import beginnings, through_route
from edge.cab.rails.track import Rails, Work
from edge.cab.rails.view import GreyView
from edge.core.picture import Picture

# Frames farther apart than this have too little in common, and the track is traced anew in each.
_CONTINUOUS_S = 0.15
# In stretches traced, of which a search takes about a hundred.
_EFFORT_A_SECOND, _EFFORT_WHEN_LOST = 32, 90
# The least time between searches that a frame waits for, and between looks for a fork.
_FULL_SEARCH_S, _FORK_S = 0.95, 0.09
_FORGET_S = 10.0
_STEADY_S = 0.08
# How long each part of the mounting is remembered. The centre swings aside in a sharp curve.
_MOUNTING_S = np.array([3, 3, 0.5])


class RailFollower:
    def __init__(self) -> None:
        self._start_afresh((0, 0))

    def _start_afresh(self, size: tuple[int, int]) -> None:
        self._size = size
        self._time = self._seen_at = self._searched_at = self._fork_tried_at = -math.inf
        self._last: Fit | None = None
        self._mounting: np.ndarray | None = None
        self._search: Work[Fit | None] | None = None
        self._effort, self._turn = 0.0, 0

    def update(self, picture: Picture, time: float) -> Rails | None:
        """The rails in this frame, or None if they are not seen in it."""
        view, elapsed = GreyView(picture), time - self._time
        if (view.width, view.height) != self._size or elapsed < 0:
            self._start_afresh((view.width, view.height))
            elapsed = math.inf
        elif time - self._seen_at > _FORGET_S:
            self._last = self._mounting = None
        found = self._follow(view, time, elapsed) if elapsed <= _CONTINUOUS_S else self._look_anew(view, time)
        self._time = time
        if not found:
            return None
        self._remember(found, time)
        return found.rails

    def _follow(self, view: GreyView, time: float, elapsed: float) -> Fit | None:
        was_seen = self._seen_at == self._time
        found = self._settle(view, self._last, memory=math.exp(-elapsed / _STEADY_S) if was_seen else 0)
        if not found and was_seen and time - self._searched_at > _FULL_SEARCH_S:
            return self._search_now(view, time)
        effort = elapsed * (_EFFORT_A_SECOND if found else _EFFORT_WHEN_LOST)
        if proposed := self._settle(view, self._search_on(view, effort)):
            rivals = [each for each in (found, proposed) if each]
            return max(rivals, key=lambda each: merit(view, each, self._judge(view, each)))
        return found and self._keep_to_through_route(view, found, time)

    def _look_anew(self, view: GreyView, time: float) -> Fit | None:
        self._search = None
        if time - self._searched_at < _FULL_SEARCH_S and (found := finish(choose(view, self._judge, self._hints, ()))):
            return found
        return self._search_now(view, time)

    def _search_now(self, view: GreyView, time: float) -> Fit | None:
        self._search, self._searched_at = None, time
        return finish(search(view, self._judge, self._hints))

    @property
    def _hints(self) -> list[Rails]:
        return [self._last.near_field] if self._last else []

    def _settle(self, view: GreyView, earlier: Fit | None, memory: float = 0) -> Fit | None:
        if not earlier:
            return None
        view.focus(earlier.rails)
        found = fit(view, earlier.rails, lengthen=2)
        found = found.steadied(earlier, memory) if found else None
        return found if self._judge(view, found) > CONVINCING else None

    def _keep_to_through_route(self, view: GreyView, found: Fit, time: float) -> Fit:
        """Tries the possible forks in turn."""
        forks = beginnings(found)
        if not forks or time - self._fork_tried_at < _FORK_S:
            return found
        self._turn, self._fork_tried_at = self._turn + 1, time
        onward = through_route(view, found, forks[self._turn % len(forks)])
        return onward if onward and self._judge(view, onward) > CONVINCING else found

    def _search_on(self, view: GreyView, effort: float) -> Fit | None:
        """Gives the running search its share of this frame. The answer is of the frame on which it began."""
        self._search = self._search or search(view, self._judge, self._hints)
        self._effort += effort
        try:
            while self._effort > 0:
                self._effort -= next(self._search)
        except StopIteration as end:
            self._search = None
            return end.value
        return None

    def _judge(self, view: GreyView, found: Fit | None) -> float:
        """The camera is bolted on, so the own track stays where it has been. A plain sighting can overrule that."""
        sureness = conviction(view, found)
        if found and self._mounting is not None and math.isfinite(sureness):
            spread, span, _ = self._mounting
            change = (_mounting(found.rails) - self._mounting) / (0.06 * spread, 0.06 * span, 0.25 * span)
            sureness += max(2.5 - change @ change / 2, -6)
        return sureness

    def _remember(self, found: Fit, time: float) -> None:
        mounting = _mounting(found.rails)
        if self._mounting is not None:
            mounting += (self._mounting - mounting) * np.exp((self._seen_at - time) / _MOUNTING_S)
        self._last, self._mounting, self._seen_at = found, mounting, time


def _mounting(rails: Rails) -> np.ndarray:
    """What hardly changes along a ride: the spread, and the span and the centre's column on the bottom row."""
    return np.array([rails.perspective.spread, rails.right[0] - rails.left[0], (rails.left[0] + rails.right[0]) / 2])
