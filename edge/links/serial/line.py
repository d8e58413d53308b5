"""The sentences on the line to the locomotive.

It reads `$RE1,UNIT,MODE,SEQ,STATE,DIST,SIGHT,AGE,FLAGS,URGENCY*CRC`, and may write
`$RL1,UNIT,SEQ,SPEED,DIRECTION*CRC` and `$RA1,UNIT,SEQ*CRC`.
"""

import math
import re
from contextlib import suppress
from typing import Any

import google_crc32c

from edge.core.errors import BadSentence
from edge.core.motion import KMH_PER_MPS, MAX_SPEED_KMH, Direction, Motion
from edge.core.state import URGENCIES
from edge.core.status import Assessment

SEQ_MODULUS = 65536
# With these limits the longest line has 94 bytes, and ten of them fit 9600 baud.
MAX_AGE_MS = 99999
MAX_METRES = 9999

_STATE = re.compile(
    rb"RE1,(?P<unit>[\w.-]+),(?P<mode>[A-Z]+),(?P<seq>\d{1,5}),(?P<state>CLEAR|CAUTION|DANGER|FAULT),"
    rb"(?P<distance_m>\d*),(?P<sight_m>\d*),(?P<age_ms>\d*),(?P<flags>[A-Z]*)(,(?P<urgency>[^,]*).*)?"
)
_URGENCIES = {each[0].upper().encode(): each for each in URGENCIES}
_ANSWER = re.compile(rb"RA1,(?P<unit>[^,]*),(?P<seq>\d{1,5})(,.*)?")
_MOTION = re.compile(rb"RL1,(?P<unit>[^,]*),(?P<seq>\d{1,5}),(?P<speed>[^,]*),(?P<direction>[^,]*)(,.*)?")
_SPEED = re.compile(rb"\d{1,3}(\.\d+)?")
_DIRECTIONS: dict[bytes, Direction] = {b"F": "forward", b"R": "reverse"}


def format_line(
    unit: str, mode: str, seq: int, assessment: Assessment, recording: bool, unheard: bool = False
) -> bytes:
    age_s = assessment.age_s
    fields = [
        "RE1",
        unit,
        mode.upper(),
        str(seq % SEQ_MODULUS),
        assessment.state.name,
        _whole_metres(assessment.distance_m),
        _whole_metres(assessment.sight_m),
        "" if age_s is None else str(min(math.ceil(age_s * 1000), MAX_AGE_MS)),
        "B" * assessment.blind + "R" * recording + "N" * unheard + "A" * (assessment.distances == "assumed"),
        assessment.urgency[0].upper() if assessment.urgency else "",
    ]
    return _sentence(*fields)


def format_acknowledgement(unit: str, seq: int) -> bytes:
    return _sentence("RA1", unit, str(seq))


def parse_line(sentence: bytes) -> dict[str, Any] | None:
    """None if it is of another kind."""
    if not sentence.startswith(b"RE1,"):
        return None
    if not (match := _STATE.fullmatch(checked_body(sentence))) or int(match["seq"]) >= SEQ_MODULUS:
        raise BadSentence("the fields are not UNIT,MODE,SEQ,STATE,DIST,SIGHT,AGE,FLAGS")
    numbers = {key: int(match[key]) if match[key] else None for key in ("seq", "distance_m", "sight_m", "age_ms")}
    words = {key: match[key].decode() for key in ("unit", "mode", "state", "flags")}
    return words | numbers | {"urgency": _URGENCIES.get(match["urgency"])}


def acknowledged_seq(sentence: bytes, unit: str) -> int | None:
    with suppress(BadSentence):
        if (match := _ANSWER.fullmatch(checked_body(sentence))) and match["unit"] == unit.encode():
            return int(match["seq"])
    return None


def advances(previous: int, seq: int) -> bool:
    return 0 < (seq - previous) % SEQ_MODULUS < SEQ_MODULUS // 2


def checked_body(sentence: bytes) -> bytes:
    body, _, crc = sentence.partition(b"*")
    if crc.upper() != crc32c(body):
        raise BadSentence("wrong CRC")
    return body


def _sentence(*fields: str) -> bytes:
    body = ",".join(fields).encode("ascii")
    return b"$%s*%s\r\n" % (body, crc32c(body))


def crc32c(body: bytes) -> bytes:
    return b"%08X" % google_crc32c.value(body)


def _whole_metres(metres: float | None) -> str:
    """Rounded down, which is the safe side for both distance and sight."""
    return "" if metres is None else str(math.floor(min(max(metres, 0), MAX_METRES)))


class LocomotiveParser:
    def __init__(self, unit: str) -> None:
        self._unit = unit.encode("ascii")
        self._last_seq: int | None = None

    def parse(self, sentence: bytes) -> Motion | None:
        # A two-wire line also brings back the unit's own sentences.
        if not sentence.startswith(b"RL1,"):
            return None
        if not (fields := _MOTION.fullmatch(checked_body(sentence))):
            raise BadSentence("the fields are not UNIT,SEQ,SPEED,DIRECTION")
        if fields["unit"] != self._unit:
            raise BadSentence("it is for another unit")
        previous, self._last_seq = self._last_seq, int(fields["seq"])
        # One sentence alone may be the last that a stuck sender keeps repeating.
        if previous is None:
            return None
        if not advances(previous, self._last_seq):
            raise BadSentence("SEQ does not advance")
        is_speed = _SPEED.fullmatch(fields["speed"]) and float(fields["speed"]) <= MAX_SPEED_KMH
        return Motion(float(fields["speed"]) / KMH_PER_MPS if is_speed else None, _DIRECTIONS.get(fields["direction"]))
