"""What a camera, or the whole unit, tells the driver."""

from enum import IntEnum


class State(IntEnum):
    """Ordered from best to worst, so that `max` combines cameras."""

    CLEAR = 0
    CAUTION = 1
    FAULT = 2
    DANGER = 3

    @property
    def word(self) -> str:
        return self.name.lower()
