"""Sends the outbox over one connection: events in order, fresh alarms ahead of a backlog, and pictures last."""

import json
import math
import time
from collections import deque
from collections.abc import Container

from edge.core.events import age_s
from edge.links.mqtt.client import TOO_LARGE, UNHEARD, USUAL_IN_FLIGHT, Connection
from edge.links.outbox import Message, Outbox

# An event that is older than this when it leaves is no news.
LATE_S = 3.0
# The pause after the broker refuses a message. It doubles with each further refusal.
RETRY_S = 1.0
# The longest pause after a refusal.
MAX_RETRY_S = 8.0
READ_AHEAD = 200
# Acknowledgements reach the disk in batches. Those that a power cut takes only cause repeats.
RECORD_S = 0.25
RECORD_AT_ONCE = 500
# An alarm keeps its place behind a backlog of up to this many messages, which is gone in a moment.
SHORT_BACKLOG = 1000
# An alarm that has waited this long overtakes any backlog.
ALARM_PATIENCE_S = 0.2


def marked(message: Message, is_repeat: bool = False) -> Message:
    """With `late` in an event's body."""
    if message.is_picture:
        return message
    is_late = is_repeat or age_s(json.loads(message.payload)) > LATE_S
    return message._replace(payload=b'%s, "late": %s}' % (message.payload[:-1], b"true" if is_late else b"false"))


class Delivery:
    def __init__(self, outbox: Outbox, connection: Connection, shunned: Container[int]) -> None:
        """`shunned` has the ids of messages that are not to be tried."""
        self._outbox = outbox
        self._connection = connection
        self._shunned = shunned
        self._accepted: list[Message] = []
        self._taken: set[tuple[int, str]] = set()
        """In flight, or accepted and not yet recorded."""
        self._recorded_at = -math.inf
        self._too_large: str | None = None
        self._refusals: dict[str, str] = {}
        self._pause_s = RETRY_S
        outbox.alarms.clear()
        self._rewind()

    def _rewind(self) -> None:
        self._stream = self._outbox.stream
        self._queue: deque[Message] = deque()
        self._last_event = self._last_picture = 0
        self._refused_types: set[str] = set()
        self._retry_at = math.inf
        self._exhausted_at: int | None = None
        """The outbox's last seq when there was nothing more to read."""

    @property
    def problem(self) -> str | None:
        return next(iter(self._refusals.values()), self._too_large)

    @property
    def is_idle(self) -> bool:
        return self._exhausted_at == self._outbox.last_seq and not (self._connection.in_flight or self._accepted)

    def step(self) -> None:
        """Raises sqlite3.Error while the outbox cannot be used, and may be called again."""
        now = time.monotonic()
        self._take_answers(now)
        if self._stream != self._outbox.stream or (now >= self._retry_at and not self._connection.in_flight):
            self._rewind()
        self._send_alarms(now)
        while self._connection.has_room and now < self._retry_at and (message := self._next()):
            if message.type not in self._refused_types:
                self._send(message)
        if self._accepted and now - self._recorded_at >= RECORD_S:
            self._recorded_at = now
            self.record()

    def record(self) -> None:
        self._take_answers(time.monotonic())
        while batch := self._accepted[:RECORD_AT_ONCE]:
            self._outbox.acknowledge(batch)
            self._taken.difference_update(message[:2] for message in batch)
            del self._accepted[: len(batch)]

    def _take_answers(self, now: float) -> None:
        for message, refusal in self._connection.answers:
            if refusal is None:
                self._accepted.append(message._replace(payload=b""))
                self._refusals.pop(message.type, None)
                continue
            self._taken.discard(message[:2])
            what = "pictures" if message.is_picture else "events"
            problem = f"{what} wait for a subscriber" if refusal == UNHEARD else f"the broker refuses {what}: {refusal}"
            if refusal == TOO_LARGE:
                self._too_large = problem
            else:
                # Its topic is left alone for a while, and holds up no other.
                if not self._refused_types:
                    self._pause_s = min(self._pause_s * 2, MAX_RETRY_S) if self._refusals else RETRY_S
                    self._retry_at = now + self._pause_s
                self._refusals[message.type] = problem
                self._refused_types.add(message.type)
        self._connection.answers.clear()

    def _send_alarms(self, now: float) -> None:
        alarms = self._outbox.alarms
        while alarms and self._connection.has_room:
            alarm, stored_at = alarms.popleft()
            if alarm.id <= self._last_event:
                continue
            depth = self._outbox.depth()
            goes_with_the_rest = depth <= USUAL_IN_FLIGHT and not self._refused_types
            if goes_with_the_rest or (depth <= SHORT_BACKLOG and now - stored_at < ALARM_PATIENCE_S):
                alarms.appendleft((alarm, stored_at))
                return
            self._queue = deque(each for each in self._queue if each.id != alarm.id)
            self._send(alarm)

    def _next(self) -> Message | None:
        last_seq = self._outbox.last_seq
        if not self._queue and self._exhausted_at != last_seq:
            unsent = self._outbox.unsent(READ_AHEAD, self._last_event, without=self._refused_types)
            if self._stream != self._outbox.stream:
                return None
            self._queue.extend(unsent)
        if self._queue:
            self._last_event = self._queue[0].id
            return self._queue.popleft()
        # One picture at a time, so that a new event is never far back in the socket's queue.
        if self._connection.in_flight or self._exhausted_at == last_seq:
            return None
        for picture in self._outbox.unsent(1, self._last_picture, pictures=True, without=self._refused_types):
            self._last_picture = picture.id
            return picture
        self._exhausted_at = last_seq
        return None

    def _send(self, message: Message) -> None:
        if message.id in self._shunned:
            self._too_large = (
                f"{'a picture' if message.is_picture else 'an event'} breaks the connection, and is put off"
            )
        elif message[:2] not in self._taken:
            self._taken.add(message[:2])
            self._connection.send(marked(message))
