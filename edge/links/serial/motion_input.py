"""Turns the bytes of a sender that tells the vehicle's motion into a reading that expires."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from edge.core.errors import BadSentence
from edge.core.motion import Motion
from edge.links.serial.sentences import Sentences

UNKNOWN = Motion()


class Parser(Protocol):
    def parse(self, sentence: bytes) -> Motion | None:
        """`sentence` lies between `$` and the line's end. None if it is of another kind; may raise BadSentence."""


class MotionInput:
    """One thread feeds it, and any may read it without waiting."""

    def __init__(self, parser: Parser, timeout_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._parser = parser
        self._timeout_s = timeout_s
        self._clock = clock
        self._sentences = Sentences()
        self._reading = UNKNOWN, -math.inf
        self._rejected = 0
        self._last_rejection: str | None = None

    def feed(self, received: bytes, not_before: float) -> None:
        """`not_before` is the earliest that the bytes can have arrived."""
        for sentence, began in self._sentences.feed(received, not_before):
            try:
                if motion := self._parser.parse(sentence):
                    self._reading = motion, began
            except BadSentence as rejection:
                self._rejected += 1
                self._last_rejection = str(rejection)

    @property
    def motion(self) -> Motion:
        motion, since = self._reading
        return motion if self._clock() - since <= self._timeout_s else UNKNOWN

    @property
    def has_fallen_silent(self) -> bool:
        return self._timeout_s < self._clock() - self._reading[1] < math.inf

    def health(self) -> dict[str, Any]:
        age_s = self._clock() - self._reading[1]
        return {
            "speed_mps": self.motion.speed_mps,
            "age_ms": None if age_s == math.inf else round(age_s * 1000),
            "rejected": self._rejected,
            "last_rejection": self._last_rejection,
        }


def combine(serial: Motion = UNKNOWN, gnss: Motion = UNKNOWN) -> Motion:
    """The higher speed is the safe one: sliding wheels read low, and a slow approach softens the alarm."""
    speeds = [each.speed_mps for each in (serial, gnss) if each.speed_mps is not None]
    return replace(serial, speed_mps=max(speeds, default=None), position=gnss.position)
