"""Tells from the locomotive's answers whether it still hears the unit."""

from collections import deque

from edge.links.serial.line import SEQ_MODULUS, acknowledged_seq
from edge.links.serial.sentences import Sentences


class Acknowledgements:
    def __init__(self, unit: str, timeout_s: float, now: float) -> None:
        self._unit = unit
        self._timeout_s = timeout_s
        self._sentences = Sentences()
        self._recent: deque[tuple[int, float]] = deque()
        self._heard = now
        """When the newest line that has been answered was sent. So an answer that is repeated proves nothing new."""

    def note_sent(self, seq: int, now: float) -> None:
        self._recent.append((seq % SEQ_MODULUS, now))
        while now - self._recent[0][1] > self._timeout_s:
            self._recent.popleft()

    def feed(self, received: bytes) -> None:
        answered = {acknowledged_seq(sentence, self._unit) for sentence, _ in self._sentences.feed(received, 0)}
        self._heard = max([self._heard, *(sent for seq, sent in self._recent if seq in answered)])

    def are_missing(self, now: float) -> bool:
        return now - self._heard > self._timeout_s
