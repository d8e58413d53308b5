"""What a camera, or the whole unit, tells the driver."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal, get_args

Urgency = Literal["notice", "warning", "brake"]
URGENCIES: tuple[Urgency, ...] = get_args(Urgency)
# Where a value comes from, from the best source to the worst. Distances have the source of the field of view.
Provenance = Literal["set", "learnt", "assumed"]
PROVENANCES: tuple[Provenance, ...] = get_args(Provenance)


class State(IntEnum):
    """Ordered from best to worst, so that `max` combines cameras."""

    CLEAR = 0
    CAUTION = 1
    FAULT = 2
    DANGER = 3

    @property
    def word(self) -> str:
        return self.name.lower()


def most_urgent(urgencies: Iterable[Urgency | None]) -> Urgency | None:
    return max((each for each in urgencies if each), key=URGENCIES.index, default=None)


def metres(distance_m: float, distances: str | None) -> str:
    """A distance for people to read."""
    return f"{distance_m:.0f} m" + (" assumed" if distances == "assumed" else "")
