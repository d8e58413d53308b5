"""Turns what ails a part of the unit into `fault` events."""

from collections.abc import Callable

from edge.core.events import Event

RaiseEvent = Callable[[Event, str | None], None]


class Fault:
    def __init__(self, part: str, raise_event: RaiseEvent) -> None:
        self._part = part
        self._raise_event = raise_event
        self.reason: str | None = None

    def note(self, reason: str | None) -> str | None:
        """Tell of it when it begins, changes or ends, and return the reason."""
        if reason != self.reason:
            details = {"part": self._part, "active": bool(reason), "reason": reason or self.reason}
            self._raise_event(Event("fault", details), None)
            self.reason = reason
        return reason
