"""The vehicle's speed through a recording, from a CSV file or an NMEA log."""

import logging
import math
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.cab.rides.times import TIME_UNITS, WrittenTime, may_be_rewritten, note_rewritten, read_time
from edge.core.errors import BadSentence, InputError
from edge.core.motion import KMH_PER_MPS, MAX_SPEED_KMH, Motion
from edge.core.nmea import KMH_PER_KNOT, RmcParser
from edge.core.wording import clock
from edge.system.table import Column, TableRow, line_error, plain, read_table

log = logging.getLogger(__name__)

KMH_PER_MPH = 1.609344
SPEED_UNITS = {
    **dict.fromkeys(("kmh", "kph", "kmph", "公里小时"), 1.0),
    **dict.fromkeys(("ms", "mps", "米秒"), KMH_PER_MPS),
    **dict.fromkeys(("kn", "kt", "kts", "knots"), KMH_PER_KNOT),
    "mph": KMH_PER_MPH,
}
TIME = Column("time", ("t", "timestamp", "datetime", "seconds", "elapsed", "时间"), TIME_UNITS, is_required=True)
SPEED = Column("speed", ("v", "velocity", "速度", "车速"), SPEED_UNITS, is_required=True)
# As long as the unit believes a GNSS receiver's last reading.
HOLD_S = 1.5
# A step between readings is a gap if it is longer than this, and than so many usual steps.
GAP_S = 5.0
GAP_STEPS = 3
# A frame's time and its reading's are each rounded to a millisecond.
SLACK_S = 2e-3
# A log that begins later than this, and after the recording's end, has the times of a clock.
CLOCK_FROM_S = 3600
DAY_S = 86400
WELL_COVERED = 0.9
NMEA_HEAD_BYTES = 4096
_NMEA = re.compile(rb"\$[A-Z]{5},")
_RMC = re.compile(rb"\$(\w\wRMC,(\d\d)(\d\d)(\d\d(?:\.\d+)?),[^$*]*(?:\*\w\w)?)")
_DATED = re.compile(
    r"[^:]{0,20}\d[-/. ][^:]{0,20}\d,?[T ]+(\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?(?:Z|UTC|[+-][\d:]+)?"
)

Reading = tuple[float, float]
"""Seconds, and metres a second or NaN for unknown."""


class SpeedLog:
    """The speed changes evenly from one reading to the next. It is unknown before them, after them and in gaps."""

    def __init__(self, readings: Iterable[Reading]) -> None:
        self._times, self._speeds = array("d"), array("d")
        for time, speed_mps in readings:
            self._times.append(time)
            self._speeds.append(speed_mps)
        steps = np.diff(np.unique(self._times))
        self._gap_s = max(GAP_S, GAP_STEPS * float(np.median(steps)) if steps.size else 0)

    def motion_at(self, time: float) -> Motion:
        times, speeds = self._times, self._speeds
        if (last := bisect_right(times, time + SLACK_S) - 1) < 0 or math.isnan(speeds[last]):
            return Motion()
        since_s = max(time - times[last], 0)
        step_s = times[last + 1] - times[last] if last + 1 < len(times) else math.inf
        if step_s <= self._gap_s and not math.isnan(speeds[last + 1]):
            return Motion(speeds[last] + (speeds[last + 1] - speeds[last]) * since_s / step_s)
        return Motion(speeds[last] if since_s <= HOLD_S else None)


def read_speed_log(path: Path, start_s: float, end_s: float) -> SpeedLog:
    """For a recording that runs between these times."""
    try:
        with path.open("rb") as file:
            is_nmea = bool(_NMEA.search(file.read(NMEA_HEAD_BYTES)))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    readings = _from(start_s, _nmea_readings(path)) if is_nmea else _fitted_readings(path, start_s, end_s)
    speed_log = SpeedLog(readings)
    known = np.mean([speed_log.motion_at(time).speed_mps is not None for time in np.linspace(start_s, end_s, 1000)])
    if not known:
        raise InputError(f"{path}: it has no speed for the recording, which runs to {clock(end_s)}")
    if known < WELL_COVERED:
        log.warning("%s: it has a speed for only %.0f%% of the recording", path, 100 * known)
    return speed_log


def own_readings(path: Path) -> Iterator[Reading]:
    """Of a file that the unit has written."""
    return ((time.seconds, speed_mps) for _, time, speed_mps in _table_readings(path))


def as_table(readings: Iterable[tuple[float, float | None]]) -> bytes:
    rows = (f"{time:.3f},{'' if mps is None else round(mps * KMH_PER_MPS, 3)}\n" for time, mps in readings)
    return ("time_s,speed_kmh\n" + "".join(rows)).encode()


def _from(start_s: float, readings: Iterable[Reading]) -> Iterator[Reading]:
    """A clock's times, moved so that the first is the recording's start."""
    first = None
    for time, speed_mps in readings:
        first = time if first is None else first
        yield start_s + time - first, speed_mps


def _fitted_readings(path: Path, start_s: float, end_s: float) -> Iterable[Reading]:
    rows = list(_table_readings(path))
    if not rows:
        raise InputError(f"{path}: it has no row of a time and a speed")
    first_s, last = rows[0][1].seconds, rows[-1][1]
    if len(rows) > 2 and 0 < last.seconds - first_s < min(1, (end_s - start_s) / 100):
        cause = "these times span under a second, like a spreadsheet's days: format them as h:mm:ss, or write seconds"
        raise line_error(path, rows[0][0], cause)
    is_clock = last.is_dated or first_s > max(end_s, CLOCK_FROM_S)
    is_rewritten = not is_clock and last.seconds > end_s + 60 and may_be_rewritten(time for _, time, _ in rows)
    if is_rewritten:
        note_rewritten(path, last)
    times = ((line, time.value(is_rewritten=is_rewritten), speed_mps) for line, time, speed_mps in rows)
    if not is_clock:
        return _in_order(path, times, is_clock=False)
    log.info("%s: its times are a clock's, so its first row is taken for the recording's start", path)
    return _from(start_s, _in_order(path, times, is_clock=True))


def _table_readings(path: Path) -> Iterator[tuple[int, WrittenTime, float]]:
    for row in read_table(path, (TIME, SPEED)):
        if (time := _dated(row) or read_time(row, TIME)) is None:
            raise row.error("the time is missing")
        speed_kmh = row.number(SPEED)
        if speed_kmh is not None and not 0 <= speed_kmh <= MAX_SPEED_KMH:
            raise row.error(f"a speed is 0 to {MAX_SPEED_KMH} km/h, not {speed_kmh:g}")
        yield row.line, time, math.nan if speed_kmh is None else speed_kmh / KMH_PER_MPS


def _dated(row: TableRow) -> WrittenTime | None:
    """Only the time of day is read, so the date may be in any order."""
    if not (match := _DATED.fullmatch(plain(row.cells[TIME.name]))):
        return None
    time = read_time(replace(row, cells={TIME.name: match[1]}), TIME)
    return time and WrittenTime(time.seconds, is_dated=True)


def _nmea_readings(path: Path) -> Iterator[Reading]:
    parser, damaged = RmcParser(), []

    def readings() -> Iterator[tuple[int, float, float]]:
        last = None
        with path.open(encoding="latin-1") as file:  # Any byte may be noise, and any line ending is taken.
            for line, text in enumerate(file, 1):
                for match in _RMC.finditer(text.encode("latin-1")):
                    time = int(match[2]) * 3600 + int(match[3]) * 60 + float(match[4])
                    try:
                        if time != last and (motion := parser.parse(match[1])):
                            last = time
                            yield line, time, math.nan if motion.speed_mps is None else motion.speed_mps
                    except BadSentence:
                        damaged.append(line)
        if last is None:
            cause = "every RMC sentence has a wrong checksum" if damaged else "it has no RMC sentence with a time"
            raise line_error(path, damaged[0] if damaged else 1, cause)

    yield from _in_order(path, readings(), is_clock=True)
    if damaged:
        log.warning(
            "%s: sentences with a wrong checksum are left out: %d, from line %d", path, len(damaged), damaged[0]
        )


def _in_order(path: Path, readings: Iterable[tuple[int, float, float]], *, is_clock: bool) -> Iterator[Reading]:
    last_s, days = -math.inf, 0
    for line, time, speed_mps in readings:
        days += is_clock and time < DAY_S and time + days * DAY_S < last_s - DAY_S / 2  # Midnight has passed.
        if (time := time + days * DAY_S) < last_s:
            raise line_error(path, line, f"the time goes back by {last_s - time:g} s: put the rows in order of time")
        last_s = time
        yield time, speed_mps
