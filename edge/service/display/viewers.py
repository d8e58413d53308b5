"""How many may look, and how often they are answered."""

import threading
import time

from edge.config.links import is_loopback
from edge.links.access import Refusal

# On the unit itself, and as many again elsewhere.
MAX_VIEWERS = 4
# A page that has not asked for this long has gone.
GONE_S = 1.5
# Enough for every viewer's news and pictures.
REQUESTS_PER_S = 200


class Viewers:
    """Those who look keep their places. The unit's own screen does not compete with the network for one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked: dict[tuple[bool, str], float] = {}

    def admit(self, viewer: str, address: str) -> None:
        is_local, now = is_loopback(address), time.monotonic()
        with self._lock:
            self._asked = {each: then for each, then in self._asked.items() if now - then < GONE_S}
            if sum(place == is_local and name != viewer for place, name in self._asked) >= MAX_VIEWERS:
                raise Refusal(503, "Too many screens are open")
            self._asked[is_local, viewer] = now


class Turns:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next = 0.0

    def wait(self) -> None:
        now = time.monotonic()
        with self._lock:
            turn = max(now, self._next)
            self._next = turn + 1 / REQUESTS_PER_S
        time.sleep(turn - now)
