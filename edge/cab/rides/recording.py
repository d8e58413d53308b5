"""What `edge replay` and `edge score` read: a source, or a ride that the unit has recorded, with its speed."""

import re
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

from edge.cab.rides.speed_log import SpeedLog, own_readings, read_speed_log
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.core.picture import Frame
from edge.sources import read_frames
from edge.sources.containers import is_truncated
from edge.sources.decoding import check, length_s
from edge.sources.source import Kind, identify
from edge.sources.timeline import UNKNOWN_PERIOD_S
from edge.system.memory import share_arenas

_PIECE = re.compile(r"0\d{7,}-(\d+\.\d{3})s\.(mkv|csv)")


def piece_name(start_s: float, suffix: str) -> str:
    """A piece says where in the ride it starts, so the ride's times stay as they are when older ones are removed."""
    return f"{start_s:.3f}s.{suffix}"


class Recording:
    """`fps` does not apply to a unit's ride, whose frames have their own times."""

    def __init__(self, source: str, fps: float | None = None, bit_depth: int | None = None) -> None:
        whole = identify(source, fps, bit_depth)
        self.name, self.is_live, self._is_file = whole.name, not whole.is_recording, whole.is_file
        videos, tables = _pieces(source, "mkv"), _pieces(source, "csv")
        self._is_ride = bool(videos)
        if self._is_ride:
            share_arenas()  # Each piece is decoded by new threads.
        self._pieces = [(start_s, identify(str(path))) for start_s, path in videos] or [(0.0, whole)]
        self.period_s = 1 / fps if fps and not videos else UNKNOWN_PERIOD_S
        """Between its frames, as far as is known before they are read."""
        self.start_s = self._pieces[0][0]
        self._motion_at: Callable[[float], Motion] = SpeedLog(
            reading for _, path in tables for reading in own_readings(path)
        ).motion_at

    @cached_property
    def end_s(self) -> float | None:
        """As the file states it, if it does."""
        start_s, last = self._pieces[-1]
        if not self._is_file:
            raise InputError(f"{self.name}: a speed log needs a video file or a folder")
        length = length_s(last)
        return length and start_s + length

    def check(self) -> None:
        """Raise InputError for any damage that shows without decoding it all."""
        for _, piece in self._pieces:
            if piece.kind is Kind.VIDEO and is_truncated(Path(piece.text)):
                raise InputError(f"{piece.name}: the file is truncated")
        check(self._pieces[0][1])
        _ = self.end_s

    def move(self, speed: Motion | Path | None) -> "Recording":
        """Steadily, or by a speed log. Either replaces a ride's own speeds."""
        if isinstance(speed, Path):
            if self.end_s is None:
                raise InputError(f"{self.name}: a speed log needs a video that states its length, such as an MP4")
            self._motion_at = read_speed_log(speed, self.start_s, self.end_s).motion_at
        elif speed and speed.speed_mps is not None:
            self._motion_at = lambda _: speed
        return self

    def frames(self) -> Generator[Frame, None, None]:
        indices, time = count(), 0.0
        for start_s, source in self._pieces:
            with closing(read_frames(source.text, fps=source.fps, bit_depth=source.bit_depth)) as frames:
                for frame in frames:
                    if self._is_ride:
                        time = max(round(start_s + frame.time, 3), time)
                        frame = replace(frame, index=next(indices), time=time)
                    yield replace(frame, motion=self._motion_at(frame.time))


def _pieces(source: str, suffix: str) -> list[tuple[float, Path]]:
    paths = Path(source).glob(f"*.{suffix}") if identify(source).is_file else ()
    return sorted((float(match[1]), path) for path in paths if (match := _PIECE.fullmatch(path.name)))
