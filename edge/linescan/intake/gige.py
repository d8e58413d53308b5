"""A GigE Vision line-scan camera."""

import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from edge.config import CameraConfig
from edge.core.motion import Direction
from edge.linescan.intake.block_ids import BlockIds
from edge.linescan.intake.feed import Feed, Lines
from edge.linescan.intake.pixel_format import PixelConverter
from edge.sources.aravis import SILENCE_LIMIT_S, GigeCamera
from edge.sources.source import Source

# Over half a second of a gigabit link.
BUFFER_BYTES = 64 * 2**20
# A counter that jumps further has wrapped or been reset.
_MAX_COUNTS_A_BLOCK = 2**23


class GigeFeed(Feed):
    def __init__(self, source: Source, camera: CameraConfig) -> None:
        self._source, self._scan = source, camera.scan
        self.converter = PixelConverter(camera)
        self.rows_are_lines = camera.scan.lines != "columns"

    def read(self, stop: threading.Event) -> Generator[Lines | None, None, None]:
        camera = self._open()
        self.is_triggered = camera.waits_for_trigger()
        full = camera.read_integer("Height" if self.rows_are_lines else "Width")
        block_s = full / self._scan.line_rate_hz if self._scan.line_rate_hz else 0
        ids, encoder = BlockIds(full), _Encoder(camera, self._scan.encoder_counter)
        with closing(camera.frames(stop, BUFFER_BYTES, SILENCE_LIMIT_S + block_s)) as frames:
            for frame in frames:
                if frame is None:
                    yield None
                    continue
                block_id, pixels = frame
                direction = encoder.direction()
                if lost := ids.lost_at(block_id):
                    yield replace(lost, direction=direction)
                if pixels is not None:
                    yield replace(self.converter.convert(pixels, self.rows_are_lines), direction=direction)

    def _open(self) -> GigeCamera:
        scan = self._scan
        camera = GigeCamera(self._source, scan.features)
        if scan.block_lines:
            camera.set("Height", scan.block_lines)
        if scan.trigger:
            camera.set("TriggerSelector", "LineStart")
            camera.set("TriggerSource", scan.trigger)
            camera.set("TriggerMode", "On")
        for feature in ("AcquisitionLineRate", "AcquisitionLineRateAbs"):
            if scan.line_rate_hz and camera.has(feature):
                camera.set(feature, f"{scan.line_rate_hz:.10g}")
                break
        return camera


class _Encoder:
    def __init__(self, camera: GigeCamera, counter: str | None) -> None:
        self._read = lambda: camera.read_integer(counter) if counter else 0
        self._count = self._read()
        self._direction: Direction | None = None

    def direction(self) -> Direction | None:
        earlier, self._count = self._count, self._read()
        if 0 < abs(self._count - earlier) < _MAX_COUNTS_A_BLOCK:
            self._direction = "forward" if self._count > earlier else "reverse"
        return self._direction
