"""What the tiles saw only faintly or in part gets a view of its own."""

from collections.abc import Sequence

import numpy as np

from edge.core.picture import Region, view_around
from edge.linescan.inspection.merging import MergedObject, merge
from edge.model.detections import areas, intersections

# A second look enlarges by up to this. A person then gains in score, and a stain or a reflection loses.
MAX_ZOOM = 2
# Below this size a faint box is lettering as often as not, and enlarging does not tell which.
MIN_FAINT_PX = 32


class Case:
    """Sightings that no later tile can add to. `views` are the second looks that it takes to decide on them."""

    def __init__(self, sightings: np.ndarray, bounds: Region, sure_score: float, width: int, height: int) -> None:
        self._sightings, self._bounds, self._sure_score = sightings, bounds, sure_score
        self._things = merge(sightings, bounds, self._may_be_real)
        self._unsure = [thing for thing in self._things if thing.score < sure_score or not thing.is_whole]
        self.views = [self._view_of(thing, width, height) for thing in self._unsure]

    def decide(self, seen_again: Sequence[np.ndarray]) -> list[MergedObject]:
        """A faint object stays if its view showed it again. A sure one always stays."""
        if not self.views:
            return self._things
        sightings = [self._sightings]
        for thing, again in zip(self._unsure, seen_again, strict=True):
            shared = intersections(again["box"], thing.box[None])[:, 0]
            sightings.append(again[shared > np.minimum(areas(again["box"]), areas(thing.box[None])) / 3])
        return merge(np.concatenate(sightings), self._bounds, self._is_real)

    def _may_be_real(self, thing: MergedObject) -> bool:
        is_tiny = thing.is_whole and max(thing.box[2:] - thing.box[:2]) < MIN_FAINT_PX
        return thing.score >= self._sure_score or not is_tiny

    def _is_real(self, thing: MergedObject) -> bool:
        return thing.score >= self._sure_score or (self._may_be_real(thing) and not thing.views.isdisjoint(self.views))

    def _view_of(self, thing: MergedObject, width: int, height: int) -> Region:
        share = max((thing.box[2:] - thing.box[:2]) / (width, height))
        # The rest of a piece may lie on either side of it.
        scale = max(1 / MAX_ZOOM, 2 * share) if thing.is_whole else max(1, 3 * share)
        return view_around(thing.box.tolist(), width * scale, height * scale, self._bounds)
