"""Times in a recording, as people write them and as spreadsheets rewrite them."""

import logging
import re
from collections.abc import Iterable
from typing import NamedTuple

from edge.core.wording import clock
from edge.system.table import Column, TableRow, plain

log = logging.getLogger(__name__)

# "ms" is left out: in a title it could be milliseconds or m:ss.
TIME_UNITS = dict.fromkeys(("s", "sec", "secs", "seconds", "mss", "mmss", "hmmss", "hhmmss", "秒", "utc"), 1.0)
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,5}):([0-5]\d)([.,]\d+)?\s*([ap]m)?", re.IGNORECASE)


class WrittenTime(NamedTuple):
    seconds: float
    has_hours: bool = False
    """It is h:mm:ss, with no fraction."""
    is_dated: bool = False

    @property
    def may_be_rewritten(self) -> bool:
        """A spreadsheet takes 1:05 for a time of day, and saves 01:05:00."""
        return self.has_hours and self.seconds > 0 and self.seconds % 60 == 0

    def value(self, *, is_rewritten: bool) -> float:
        return self.seconds / 60 if is_rewritten and self.has_hours else self.seconds


def read_time(row: TableRow, column: Column) -> WrittenTime | None:
    """None for an empty cell."""
    text = plain(row.cells[column.name])
    if match := _CLOCK.fullmatch(text):
        first, minutes, seconds, fraction, half = match.groups()
        if half and not first:  # 1:05 AM was typed as 1:05.
            first, minutes, seconds = minutes, seconds, "0"
        hours = int(first) % 12 + 12 * (half.lower() == "pm") if half else int(first or 0)
        whole = hours * 3600 + int(minutes) * 60 + int(seconds)
        return WrittenTime(whole + float((fraction or "0").replace(",", ".")), bool(first and not fraction))
    if text and (":" in text or not text.lstrip("+.,")[:1].isdigit()):
        raise row.error(f'the {column.name} "{text}" is no time: write seconds, m:ss or h:mm:ss')
    number = row.number(column)
    return None if number is None else WrittenTime(number)


def may_be_rewritten(times: Iterable[WrittenTime]) -> bool:
    """Whether a whole file's times could be m:ss that a spreadsheet has turned into hh:mm:00."""
    with_hours = [each.may_be_rewritten for each in times if each.has_hours and each.seconds]
    return bool(with_hours) and all(with_hours)


def note_rewritten(path: object, time: WrittenTime) -> None:
    saved, typed = f"{clock(time.seconds / 60)}:00", clock(time.seconds / 60)
    log.warning("%s: %s is beyond the recording, so such times are read as a spreadsheet's %s", path, saved, typed)
