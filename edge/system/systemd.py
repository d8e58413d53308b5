"""sd_notify. Outside systemd there is no socket, and all of this does nothing."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge.system.worker import Worker

EXTENSION_S = 30
LONGEST_START_S = 3 * 3600
LENIENT_WATCHDOG_S = 120


def notify(message: str, *, wait: bool = True) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            flags = 0 if wait else socket.MSG_DONTWAIT
            sender.sendto(message.encode(), flags, "\0" + address[1:] if address.startswith("@") else address)


class Watchdog:
    """Fed by the loop that does the work, so that systemd restarts a process whose detector hangs."""

    def __init__(self) -> None:
        self._limit_us = int(os.environ.get("WATCHDOG_USEC", "0"))
        self._period_s = self._limit_us / 4e6
        self._due = 0.0

    def feed(self) -> None:
        if self._period_s and (now := time.monotonic()) >= self._due:
            # Frames do not wait for systemd; a message that finds no room is repeated soon enough.
            notify("WATCHDOG=1", wait=False)
            self._due = now + self._period_s

    @contextmanager
    def lenient(self) -> Iterator[None]:
        """For one long step that is not a hang, such as loading an engine."""
        if self._limit_us:
            notify(f"WATCHDOG_USEC={max(self._limit_us, LENIENT_WATCHDOG_S * 1_000_000)}", wait=False)
        yield
        if self._limit_us:
            notify(f"WATCHDOG_USEC={self._limit_us}", wait=False)


class StartExtension(Worker):
    """Holds off systemd's start timeout while an engine is built, but not for ever for a driver that hangs."""

    def __init__(self) -> None:
        super().__init__("start-extension")

    def run(self) -> None:
        deadline = time.monotonic() + LONGEST_START_S
        while time.monotonic() < deadline:
            notify(f"EXTEND_TIMEOUT_USEC={EXTENSION_S * 1_000_000}")
            if self.stopping.wait(EXTENSION_S / 3):
                return
