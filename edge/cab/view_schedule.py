"""Which of the crops along the track the detector gets in each frame, and how far it has looked lately."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.cab.views import Crop
from edge.core.picture import Region

# A longer wait for a frame is a gap in the evidence, not time in which the track was seen to be empty.
LONGEST_STEP_S = 1.0
# An older look at a stretch of track does not count towards the sight.
RECENT_S = 1.0
# Looks are remembered for this long, to give the crops their turns.
REMEMBERED_S = 10.0
# A crop in which the track network doubts has its turn this many times as soon.
DOUBT_HASTE = 3


@dataclass
class ViewPlan:
    """One frame's views."""

    time: float
    step_s: float
    whole: Region
    crops: list[Crop] = field(default_factory=list)
    looked_s: list[float] = field(default_factory=list)
    """For each of the crops, the time since it was last looked at."""
    skipped: list[Crop] = field(default_factory=list)

    @property
    def regions(self) -> list[Region]:
        return [self.whole, *(crop.region for crop in self.crops)]

    def leaves_unwatched(self, box: Sequence[float], zoom: float) -> bool:
        """Whether a thing that takes this zoom to be found is best shown by a crop whose turn it is not."""
        skipped, shown = (
            max((crop.share_of(box) for crop in crops if crop.zoom >= zoom), default=0)
            for crops in (self.skipped, self.crops)
        )
        return zoom > 0 and skipped > shown


class ViewSchedule:
    def __init__(self) -> None:
        self._looks: dict[Crop, float] = {}

    def next_due(self, crops: Sequence[Crop], now: float, doubts: Sequence[Sequence[float]]) -> list[Crop]:
        """The one crop that has waited longest, if there is any. Of equals, the nearest."""

        def urgency(crop: Crop) -> tuple[float, float]:
            haste = DOUBT_HASTE if any(crop.share_of(box) > 1 / 2 for box in doubts) else 1
            return round(self._age_s(crop, now) * haste, 3) if self._is_known(crop) else math.inf, crop.near_scale

        return [max(crops, key=urgency)] if crops else []

    def add(self, plan: ViewPlan, crops: Sequence[Crop]) -> None:
        plan.crops += crops
        plan.looked_s += [
            min(self._age_s(crop, plan.time), LONGEST_STEP_S) if self._is_known(crop) else plan.step_s for crop in crops
        ]
        self._looks = {
            earlier: time
            for earlier, time in self._looks.items()
            if plan.time - time <= REMEMBERED_S and not any(crop.stands_for(earlier) for crop in crops)
        } | dict.fromkeys(crops, plan.time)

    def close(self, plan: ViewPlan, wanted: Sequence[Crop]) -> float:
        """Notes which of the wanted crops the plan skips. Returns the scale beyond which none has looked lately."""
        ages_s = [self._age_s(crop, plan.time) for crop in wanted]
        plan.skipped = [crop for crop in wanted if not any(each.stands_for(crop) for each in plan.crops)]
        return max((crop.near_scale for crop, age_s in zip(wanted, ages_s, strict=True) if age_s > RECENT_S), default=0)

    def _is_known(self, crop: Crop) -> bool:
        return any(earlier.stands_for(crop) for earlier in self._looks)

    def _age_s(self, crop: Crop, now: float) -> float:
        return now - max((time for earlier, time in self._looks.items() if earlier.stands_for(crop)), default=-math.inf)
