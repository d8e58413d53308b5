"""Where the track forks, the blades are too small to read. The route that carries on as before is taken."""

import numpy as np

from edge.cab.rails.fitting import FEWEST_STRETCHES, Fit, fit
from edge.cab.rails.track import Rails
from edge.cab.rails.view import GreyView

# Less strain than this is no swerve. Beyond it, a through route needs this much evidence, this many spans aside.
_SMOOTH = 0.3
_PLAIN, _APART = 4, 0.15


def beginnings(found: Fit) -> list[Rails]:
    """The parts that a course that swerves may share with a through route: straight on, or arcs of several lengths."""
    rails, first = found.rails, found.first
    forks = range(first + FEWEST_STRETCHES, len(rails.rows) - 4, 4)
    if found.strain < _SMOOTH or not forks:
        return []
    ends = [first, first + 3]
    straight = Rails(rails.rows[ends], rails.left[ends], rails.right[ends])
    rows = rails.rows[: forks[0] + 3]
    return [Rails(rows, *straight.at(rows).T), *(rails.nearest(fork) for fork in forks)]


def through_route(view: GreyView, found: Fit, beginning: Rails) -> Fit | None:
    """The course that runs on from `beginning`, if it is smoother or straighter and has two rails of its own."""
    onward = fit(view, beginning, lengthen=len(found.rails.rows) - len(beginning.rows))
    if not onward:
        return None
    rails = onward.rails
    end = rails.rows[-1:]
    ahead = found.near_field.chord(end)
    if onward.strain > found.strain and abs(rails.at(end).mean() - ahead) > abs(found.rails.at(end).mean() - ahead):
        return None
    apart = np.abs(found.rails.at(rails.rows) - rails.at(rails.rows)).min(axis=1) / (rails.right - rails.left)
    return onward if onward.support[: len(apart)] @ (apart > _APART) > _PLAIN else None
