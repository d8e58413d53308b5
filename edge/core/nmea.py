"""Speed and position from NMEA 0183 RMC sentences."""

import operator
import re
from functools import reduce

from edge.core.errors import BadSentence
from edge.core.motion import KMH_PER_MPS, MAX_SPEED_KMH, Coordinates, Motion

KMH_PER_KNOT = 1.852

# A header that begins with P is a maker's own: Garmin's PGRMC holds settings.
_HEADER = re.compile(rb"[A-OQ-Z][A-Z]RMC,")
# The modes that are left out are not measurements: estimated, manual, simulated and none.
_FIX = re.compile(
    rb"\w+,\d{6}(?:\.\d+)?,A,(?P<latitude>\d\d[0-5]\d\.\d+),(?P<north>[NS]),(?P<longitude>\d{3}[0-5]\d\.\d+),(?P<east>[EW]),"
    rb"(?P<knots>\d+(?:\.\d*)?)?(?:,[^,]*){4}(?:,[ADFPR]?(?:,[^,]*)?)?"
)


class RmcParser:
    def __init__(self) -> None:
        self._last_time = b""

    def parse(self, sentence: bytes) -> Motion | None:
        if not _HEADER.match(sentence):
            return None
        body, _, checksum = sentence.partition(b"*")
        if checksum.upper() != b"%02X" % reduce(operator.xor, body):
            raise BadSentence("wrong checksum")
        if not (fix := _FIX.fullmatch(body)):
            return Motion()
        previous, self._last_time = self._last_time, body.split(b",")[1]
        if self._last_time == previous:
            raise BadSentence("the time does not advance")
        latitude = _degrees(fix["latitude"], fix["north"] == b"N")
        longitude = _degrees(fix["longitude"], fix["east"] == b"E")
        speed_kmh = float(fix["knots"]) * KMH_PER_KNOT if fix["knots"] else None
        if abs(latitude) > 90 or abs(longitude) > 180 or (speed_kmh or 0) > MAX_SPEED_KMH:
            return Motion()
        return Motion(None if speed_kmh is None else speed_kmh / KMH_PER_MPS, position=Coordinates(latitude, longitude))


def _degrees(degrees_and_minutes: bytes, is_positive: bool) -> float:
    degrees, minutes = divmod(float(degrees_and_minutes), 100)
    return round((degrees + minutes / 60) * (1 if is_positive else -1), 7)
