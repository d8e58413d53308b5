"""Picks the own track out of everything in a picture that looks like one, or says that there is none."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edge.cab.geometry.mounting import CameraMounting
from edge.cab.rails.fitting import Fit, grow
from edge.cab.rails.judging import CONVINCING, conviction
from edge.cab.rails.seeds import seeds
from edge.cab.rails.sweep import sweep
from edge.cab.rails.switches import routes
from edge.cab.rails.tracing import trace
from edge.cab.rails.track import Rails, Work, finish
from edge.cab.rails.view import GreyView
from edge.core.picture import Picture

# The most seeds that are traced in one search.
_TRIES = 4
# Two tracks whose merits differ by less than this are equally likely.
_TOO_CLOSE_TO_CALL = 0.5

Judge = Callable[[GreyView, Fit], float]


def find_rails(picture: Picture) -> Rails | None:
    view = GreyView(picture)
    found = finish(search(view, conviction))
    return routes(view, found, None)[0].rails if found else None


def search(
    view: GreyView, judge: Judge, mounting: CameraMounting | None = None, hints: Sequence[Rails] = ()
) -> Work[Fit | None]:
    """`hints` are near fields to try before the picture's own."""
    return (yield from choose(view, judge, mounting, hints, (yield from seeds(view))))


def choose(
    view: GreyView,
    judge: Judge,
    mounting: CameraMounting | None,
    hints: Sequence[Rails],
    ranked: Sequence[tuple[float, Rails]],
) -> Work[Fit | None]:
    merits: list[tuple[float, Fit]] = []

    def weigh(found: Fit | None) -> None:
        if found and (sureness := judge(view, found)) > CONVINCING:
            merits.append((merit(view, found, sureness), found))

    if mounting:
        yield 20
        if swept := sweep(view, mounting):
            weigh(grown := (yield from grow(view, swept)))
            hints = [grown.near_field, *hints] if grown and merits else hints
    # A weak seed is not worth tracing once a strong one has proved to be a track.
    rivalling = ranked[0][0] / 3 if ranked else 0
    tried: list[Rails] = []
    for score, seed in [*((np.inf, hint) for hint in hints), *ranked]:
        if len(tried) == _TRIES or (merits and score < rivalling):
            break
        if any(seed.apart_from(each) < 0.08 for each in tried):
            continue
        view.focus(seed)
        course = yield from trace(view, seed)
        found = (yield from grow(view, course)) if course else None
        tried.append(found.course if found else seed)
        weigh(found)
    if not merits:
        return None
    tracks = [found.rails for _, found in merits]
    merits = [(worth, found) for worth, found in merits if not _is_gap(found.rails, tracks)]
    (most, best), *others = sorted(merits, key=lambda each: -each[0])
    near = best.near_field
    rivalled = any(most - each < _TOO_CLOSE_TO_CALL and near.apart_from(other.rails) > 0.3 for each, other in others)
    return None if rivalled else best


def _is_gap(pair: Rails, tracks: Sequence[Rails]) -> bool:
    """Whether each of its rails is shared with a narrower track on that side."""
    row = pair.rows[:1]
    left, right = pair.at(row)[0]
    narrower = [each.at(row)[0] for each in tracks if each.perspective.spread < 0.8 * pair.perspective.spread]
    near = 0.05 * (right - left)
    return any(abs(each[1] - left) < near for each in narrower) and any(
        abs(each[0] - right) < near for each in narrower
    )


def merit(view: GreyView, found: Fit, sureness: float) -> float:
    """Among rivals. Rails that cross at a switch look like a track that ends early, so reach counts. The gap between
    two tracks looks like a wide one, so narrowness does too."""
    return sureness - 18 * found.rails.rows[-1] / view.height - math.log(found.rails.perspective.spread)
