"""The table that says when something was on the track in each recording. All of it is checked before any work."""

import logging
import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from edge.cab.rides.recording import Recording
from edge.cab.rides.times import TIME_UNITS, WrittenTime, may_be_rewritten, note_rewritten, read_time
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.core.wording import clock
from edge.system.table import Column, TableRow, is_numeric, read_table

log = logging.getLogger(__name__)

METRES = dict.fromkeys(("m", "metres", "meters", "米"), 1.0)
RECORDING = Column(
    "recording",
    ("file", "filename", "video", "source", "ride", "clip", "path", "录像", "视频", "文件"),
    is_required=True,
)
START = Column("start", ("start time", "from", "begin", "开始", "开始时间"), TIME_UNITS, is_required=True)
END = Column("end", ("end time", "to", "stop", "结束", "结束时间"), TIME_UNITS, is_required=True)
LABEL = Column("label", ("class", "kind", "type", "object", "obstacle", "标签", "类别", "障碍物"))
DISTANCE = Column("distance", ("dist", "距离"), METRES | {"ft": 0.3048, "feet": 0.3048, "km": 1000})
SPEED_LOG = Column("speed_log")
FPS = Column("fps", ("frame rate", "帧率"))
COLUMNS = RECORDING, START, END, LABEL, DISTANCE, SPEED_LOG, FPS
# Players show whole seconds, so an obstacle that stays to the end may be given a time so much later.
END_SLACK_S = 1.0
_PART_OF_A_DAY = re.compile(r"0[.,]\d{6,}")


@dataclass(frozen=True)
class TrueObstacle:
    line: int
    start_s: float
    end_s: float
    label: str | None = None
    distance_m: float | None = None
    """At its start."""


@dataclass
class LabelledRide:
    name: str
    """As the table has it."""
    recording: Recording
    obstacles: list[TrueObstacle] = field(default_factory=list)


class _Span(NamedTuple):
    row: TableRow
    ride: LabelledRide
    start: WrittenTime
    end: WrittenTime

    def fits(self, *, is_rewritten: bool) -> bool:
        """Whether it lies within its recording, as far as is known before that is read."""
        start_s, end_s = (each.value(is_rewritten=is_rewritten) for each in (self.start, self.end))
        last_s = self.ride.recording.end_s
        return last_s is None or (start_s < last_s and end_s <= last_s + END_SLACK_S)


def read_truth(
    path: Path, fps: float | None = None, bit_depth: int | None = None, speed: Motion | Path | None = None
) -> list[LabelledRide]:
    """`fps` and `speed` are for the recordings to which the table gives none."""
    rows_of: dict[Path, list[TableRow]] = {}
    for row in read_table(path, COLUMNS):
        rows_of.setdefault(_file_in(row, RECORDING), []).append(row)
    if not rows_of:
        raise InputError(f"{path}: it names no recording; each row is recording,start,end")
    if isinstance(speed, Path) and len(rows_of) > 1:
        raise InputError(f"--speed-log is for one recording: name each one's in a column speed_log of {path}")
    rides, spans = [], []
    for file, rows in rows_of.items():
        rides.append(ride := LabelledRide(rows[0].cells[RECORDING.name], _open(file, rows, fps, bit_depth, speed)))
        spans += _spans(ride, rows)
    is_rewritten = _is_rewritten(path, spans)
    for span in sorted(spans, key=lambda each: each.row.line):
        span.ride.obstacles.append(_obstacle(span, is_rewritten))
    return rides


def _file_in(row: TableRow, column: Column) -> Path:
    if not (written := row.cells[column.name]):
        raise row.error(f"the {column.name} is missing: name it in every row")
    for spelling in (written, written.replace("\\", "/")):
        if os.path.exists(path := row.path.parent / os.path.expanduser(spelling)):  # noqa: PTH110, PTH111 - Path's raise
            return path.resolve()
    cause = f'there is no {column.name} "{written}"'
    if PureWindowsPath(written).drive:
        raise row.error(f"{cause} on this machine: give its path from the table's folder")
    raise row.error(cause if written.startswith("/") else f"{cause} in {row.path.absolute().parent}")


def _open(
    file: Path, rows: list[TableRow], fps: float | None, bit_depth: int | None, speed: Motion | Path | None
) -> Recording:
    if row := _the_row_with(FPS, rows):
        fps = row.number(FPS)
    if row := _the_row_with(SPEED_LOG, rows):
        speed = _file_in(row, SPEED_LOG)
    try:
        recording = Recording(str(file), fps, bit_depth)
        recording.check()
        return recording.move(speed)
    except InputError as error:
        raise rows[0].error(str(error)) from None


def _the_row_with(column: Column, rows: list[TableRow]) -> TableRow | None:
    """What holds for a whole recording need be given only once."""
    given = [row for row in rows if row.cells[column.name]]
    for row in given:
        if row.cells[column.name] != given[0].cells[column.name]:
            raise row.error(f"line {given[0].line} gives this recording another {column.name}")
    return given[0] if given else None


def _spans(ride: LabelledRide, rows: list[TableRow]) -> list[_Span]:
    spans, empty = [], None
    for row in rows:
        start, end = read_time(row, START), read_time(row, END)
        if start and end:
            spans.append(_Span(row, ride, start, end))
        elif start or end:
            raise row.error(f"the {'end' if start else 'start'} is missing: give both times, or none for no obstacle")
        else:
            empty = row
    if empty and spans:
        raise empty.error(f"no times means no obstacle in {ride.name}, but line {spans[0].row.line} gives it one")
    return spans


def _is_rewritten(path: Path, spans: list[_Span]) -> bool:
    """Whether a spreadsheet has turned the table's 1:05 into 01:05:00."""
    if not may_be_rewritten(time for span in spans for time in (span.start, span.end)):
        return False
    doubted = [(span, time) for span in spans for time in (span.end, span.start) if time.may_be_rewritten]
    if beyond := [time for span, time in doubted if not span.fits(is_rewritten=False)]:
        if all(span.fits(is_rewritten=True) for span, _ in doubted):
            note_rewritten(path, beyond[0])
        return True
    span, time = doubted[0]
    raise span.row.error(
        f"this could be {clock(time.seconds)}, or {clock(time.seconds / 60)} as a spreadsheet saves it: "
        f"write the table's times in seconds, here {time.seconds:.0f} or {time.seconds / 60:.0f}"
    )


def _obstacle(span: _Span, is_rewritten: bool) -> TrueObstacle:
    row, recording = span.row, span.ride.recording
    start_s, end_s = (each.value(is_rewritten=is_rewritten) for each in (span.start, span.end))
    label, distance_m = row.cells[LABEL.name], row.number(DISTANCE)
    if not row.has_header and is_numeric(label):
        raise row.error(f'the label "{label}" is a number: write decimals with a point, or name the columns')
    if end_s < 1 and any(_PART_OF_A_DAY.fullmatch(row.cells[each.name]) for each in (START, END)):
        raise row.error("these times look like a spreadsheet's parts of a day: format them as m:ss, or write seconds")
    if end_s < start_s:
        raise row.error(f"it ends at {clock(end_s)}, before it starts at {clock(start_s)}")
    if recording.end_s and not span.fits(is_rewritten=is_rewritten):
        late = row.cells[START.name if start_s >= recording.end_s else END.name]
        raise row.error(f"{late} is beyond the end of {span.ride.name}, which is at {clock(recording.end_s)}")
    if end_s < recording.start_s:
        raise row.error(f"all of {span.ride.name} before {clock(recording.start_s)} has been removed")
    if distance_m is not None and distance_m < 0:
        raise row.error(f"the distance is {distance_m:g} m, and cannot be below 0")
    obstacle = TrueObstacle(row.line, start_s, end_s, label or None, distance_m)
    for other in span.ride.obstacles:
        if (other.start_s, other.end_s, other.label) == (start_s, end_s, obstacle.label):
            log.warning(
                "%s, line %d: it repeats line %d, and counts as another obstacle", row.path, row.line, other.line
            )
    return obstacle
