"""Writes the unit's state to the locomotive, ten times a second and at once when it changes, and hears its motion."""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import serial

from edge.config import SerialConfig
from edge.core.errors import InputError
from edge.core.events import Event
from edge.core.status import UnitStatus
from edge.links.serial.line import SEQ_MODULUS, acknowledged_seq, format_line
from edge.links.serial.motion_input import MotionInput
from edge.links.serial.port import PORT_ERRORS, PortWorker
from edge.links.serial.sentences import Sentences

HEARTBEAT_S = 0.1
# A heartbeat goes this much early if new evidence comes, which it would otherwise carry up to a frame late.
EARLY_S = 0.04
# More unsent lines than this are a backlog.
MAX_WAITING_LINES = 2
BITS_PER_BYTE = 10


class Acknowledgements:
    """Tells from the locomotive's answers whether it still hears the unit."""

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


def open_port(config: SerialConfig) -> serial.Serial:
    return serial.Serial(str(config.port), config.baud, timeout=0, exclusive=True)


def refuse_recording_on_hardware(config: SerialConfig, recording: bool) -> None:
    device = Path(os.path.realpath(config.port))
    is_hardware = device.parent != Path("/dev/pts") and (device.exists() or device.is_relative_to("/dev"))
    if recording and is_hardware and not config.allow_recording:
        raise InputError(
            f"a camera's source is a recording, and {config.port} is not a pseudo-terminal; "
            "if no train depends on that port, set allow_recording = true under [serial]"
        )


class SerialLink(PortWorker):
    """Its thread never logs, since a full log pipe would silence the line: it raises events."""

    def __init__(
        self,
        config: SerialConfig,
        unit: str,
        mode: str,
        recording: bool,
        status: UnitStatus,
        motion_input: MotionInput,
        raise_event: Callable[[Event], None],
    ) -> None:
        super().__init__("serial", motion_input, raise_event)
        self._config = config
        self._unit = unit
        self._mode = mode
        self._recording = recording
        self._status = status
        self._seq = 0
        self._wire_free_at = 0.0
        self._answers = Acknowledgements(unit, config.ack_timeout_s, time.monotonic()) if config.acknowledged else None
        refuse_recording_on_hardware(self._config, self._recording)

    def run(self) -> None:
        status, beat = self._status, time.monotonic()
        while not self.stopping.is_set():
            status.changed.clear()
            self._send()
            now = time.monotonic()
            if now >= beat - EARLY_S:
                beat = max(beat + HEARTBEAT_S, now + EARLY_S)
            if not status.changed.wait(beat - EARLY_S - now):
                status.wait_for_news(beat - time.monotonic())
        self._send()
        self._close()

    @property
    def _is_unheard(self) -> bool:
        return self._answers is not None and self._answers.are_missing(time.monotonic())

    def _hear(self, received: bytes) -> None:
        super()._hear(received)
        if self._answers:
            self._answers.feed(received)

    def _send(self) -> None:
        # A line is made only when the wire can take it: on a slow one, a burst of changes would queue and go stale.
        self.stopping.wait(self._wire_free_at - time.monotonic())
        try:
            # Listening comes first, so that no line speaks for a direction that has been taken back.
            self._write(self._listen(self._open))
        except PORT_ERRORS as error:
            self._note(str(error))
            if self._port:
                # Also keeps `close` from waiting for a stuck port to drain.
                with suppress(*PORT_ERRORS):
                    self._port.reset_output_buffer()
            # A port that is merely not being read is sound, and closing it would hang up on the reader.
            if not isinstance(error, serial.SerialTimeoutException):
                self._close()
        else:
            self._note("no acknowledgement is arriving" if self._is_unheard else None)

    def _open(self) -> serial.Serial:
        # Checked at each opening, because the name may be a link that now leads elsewhere.
        refuse_recording_on_hardware(self._config, self._recording)
        return open_port(self._config)

    def _write(self, port: serial.Serial) -> None:
        line = format_line(self._unit, self._mode, self._seq, self._status.assess(), self._recording, self._is_unheard)
        if self._answers:
            self._answers.note_sent(self._seq, time.monotonic())
        self._seq += 1
        self._wire_free_at = time.monotonic() + len(line) * BITS_PER_BYTE / self._config.baud
        # This never waits. pyserial's timed write takes a thread that was held up for a port that is stuck.
        with suppress(BlockingIOError):
            if port.out_waiting <= MAX_WAITING_LINES * len(line) and os.write(port.fileno(), line) == len(line):
                return
        raise serial.SerialTimeoutException("the port is not sending")
