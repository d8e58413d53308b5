"""Picks the own track out of everything in a picture that looks like one, or says that there is none."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from edge.cab.rails.fitting import Fit, fit
from edge.cab.rails.judging import CONVINCING, conviction
from edge.cab.rails.seeds import seeds
from edge.cab.rails.switches import beginnings, through_route
from edge.cab.rails.tracing import trace
from edge.cab.rails.track import Rails, Result, Work
from edge.cab.rails.view import GreyView
from edge.core.picture import Picture

_TRIES = 4
_TOO_CLOSE_TO_CALL = 0.5

Judge = Callable[[GreyView, Fit | None], float]


def find_rails(picture: Picture) -> Rails | None:
    found = finish(search(GreyView(picture), conviction))
    return found.rails if found else None


def finish(work: Work[Result]) -> Result:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def search(view: GreyView, judge: Judge, hints: Sequence[Rails] = ()) -> Work[Fit | None]:
    """`hints` are near fields to try before the picture's own."""
    return (yield from choose(view, judge, hints, (yield from seeds(view))))


def choose(
    view: GreyView, judge: Judge, hints: Sequence[Rails], ranked: Sequence[tuple[float, Rails]]
) -> Work[Fit | None]:
    # A weak seed is not worth tracing once a strong one has proved to be a track.
    rivalling = ranked[0][0] / 3 if ranked else 0
    merits: list[tuple[float, Fit]] = []
    tried: list[Rails] = []
    for score, seed in [*((np.inf, hint) for hint in hints), *ranked]:
        if len(tried) == _TRIES or (merits and score < rivalling):
            break
        if any(seed.apart_from(each) < 0.08 for each in tried):
            continue
        view.focus(seed)
        course = yield from trace(view, seed)
        yield 3
        found = fit(view, course) if course else None
        tried.append(found.course if found else seed)
        if found and (sureness := judge(view, found)) > CONVINCING:
            merits.append((merit(view, found, sureness), found))
    if not merits:
        return None
    tracks = [found.rails for _, found in merits]
    merits = [(worth, found) for worth, found in merits if not _is_gap(found.rails, tracks)]
    (most, best), *others = sorted(merits, key=lambda each: -each[0])
    near = best.near_field
    rivalled = any(most - each < _TOO_CLOSE_TO_CALL and near.apart_from(other.rails) > 0.3 for each, other in others)
    if rivalled:
        return None
    view.focus(best.rails)
    for beginning in beginnings(best):
        yield 2
        if (onward := through_route(view, best, beginning)) and judge(view, onward) > CONVINCING:
            return onward
    return best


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
