"""Finds the sentences, each from a `$` to a line's end, in bytes that come in any pieces and with any noise."""

import math
import re

MAX_SENTENCE_BYTES = 200
_SENTENCE = re.compile(rb"\$([^$\r\n]*)[\r\n]")


class Sentences:
    def __init__(self) -> None:
        self._fragment = b""
        self._fragment_since = -math.inf

    def feed(self, received: bytes, not_before: float) -> list[tuple[bytes, float]]:
        """Each with the earliest time at which it can have begun, so that a late reader makes nothing fresh."""
        pending = self._fragment + received

        def began(at: int) -> float:
            return self._fragment_since if at < len(self._fragment) else not_before

        whole = [match for match in _SENTENCE.finditer(pending) if len(match[0]) <= MAX_SENTENCE_BYTES]
        found = [(match[1], began(match.start())) for match in whole]
        start = pending.rfind(b"$")
        is_open = start >= 0 and len(pending) - start < MAX_SENTENCE_BYTES and not _SENTENCE.match(pending, start)
        self._fragment, self._fragment_since = pending[start:] if is_open else b"", began(start)
        return found
