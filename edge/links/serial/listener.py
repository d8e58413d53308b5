"""`edge listen`: what a locomotive should make of the unit's lines."""

import errno
import math
import os
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import serial

from edge.core.errors import BadSentence, InputError
from edge.core.state import metres
from edge.links.serial.line import advances, format_acknowledgement, parse_line
from edge.links.serial.port import PORT_ERRORS, READ_BYTES
from edge.links.serial.sentences import Sentences

TIMEOUT_S = 0.5
POLL_S = 0.01
Record = dict[str, Any]


class StateListener:
    """Gives a record for each line that it believes, and one when it has believed none for `TIMEOUT_S`."""

    def __init__(self, unit: str | None, now: float) -> None:
        self._unit = unit
        self._sentences = Sentences()
        self._seq: int | None = None
        self._valid_until = now + TIMEOUT_S
        self._rejection: str | None = None

    def feed(self, received: bytes, now: float) -> list[Record]:
        records = []
        if now > self._valid_until:
            self._valid_until = math.inf
            records.append({"state": "FAULT", "reason": "silence", "last_rejection": self._rejection})
        for sentence, began in self._sentences.feed(received, now):
            try:
                if line := parse_line(sentence):
                    self._check(line, now - began)
                    self._unit, self._seq, self._valid_until = line["unit"], line["seq"], now + TIMEOUT_S
                    self._rejection = None
                    records.append(line)
            except BadSentence as rejection:
                self._rejection = str(rejection)
        return records

    def _check(self, line: Record, age_s: float) -> None:
        if self._unit not in (None, line["unit"]):
            raise BadSentence("it is from another unit")
        if age_s > TIMEOUT_S:
            raise BadSentence("it began too long ago")
        # After a silence the unit may have restarted, but a sender that is stuck on one line stays unbelieved.
        is_anew = self._valid_until == math.inf and line["seq"] != self._seq
        if self._seq is not None and not is_anew and not advances(self._seq, line["seq"]):
            raise BadSentence("SEQ does not advance")


def listen(path: Path, baud: int, unit: str | None, acknowledge: bool) -> Generator[Record, None, None]:
    """For ever. A port that is unplugged is silent until it returns."""
    port = serial.Serial(None, baud, timeout=POLL_S, write_timeout=TIMEOUT_S, exclusive=True)
    port.port = str(path)
    try:
        port.open()
    except PORT_ERRORS as error:
        code = getattr(error, "errno", None)
        reason = "another program is using it" if code == errno.EAGAIN else os.strerror(code) if code else error
        raise InputError(f"cannot open {path} as a serial port: {reason}") from None
    receiver, last_read = StateListener(unit, time.monotonic()), time.monotonic()
    with port:
        while True:
            try:
                if not port.is_open:
                    port.open()
                received = port.read(READ_BYTES)
                if time.monotonic() - last_read > TIMEOUT_S:
                    # What has waited out a pause in reading is old.
                    received = b""
                    port.reset_input_buffer()
            except PORT_ERRORS:
                received = b""
                port.close()
                time.sleep(POLL_S)
            last_read = time.monotonic()
            for record in receiver.feed(received, last_read):
                if acknowledge and "seq" in record:
                    _answer(port, record)
                yield record


def _answer(port: serial.Serial, line: Record) -> None:
    try:
        port.write(format_acknowledgement(line["unit"], line["seq"]))
    except PORT_ERRORS:
        port.close()


def readable(record: Record) -> str:
    if "seq" not in record:
        return "FAULT: no valid line" + (f" ({record['last_rejection']})" if record["last_rejection"] else "")
    notes = [record["urgency"]] if record["urgency"] else []
    if record["distance_m"] is not None:
        notes.append(f"obstacle at {metres(record['distance_m'], 'assumed' if 'A' in record['flags'] else None)}")
    meanings = {"B": "a camera is blind", "R": "A RECORDING", "N": "not acknowledged"}
    notes += [meaning for flag, meaning in meanings.items() if flag in record["flags"]]
    return ", ".join([f"{record['state']}: {record['unit']}", *notes])
