"""Remembers each camera's learnt mounting across restarts, from a thread of its own."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from edge.cab.geometry.mounting import CameraMounting
from edge.system.files import write_atomically
from edge.system.hardware import hardware_id
from edge.system.worker import Worker

log = logging.getLogger(__name__)

POLL_S = 1.0
# A mounting is refined all the time, and flash memory wears.
REWRITE_S = 60.0


class _Stored(BaseModel):
    hardware: str
    mounting: CameraMounting


class MountingStore(Worker):
    """A locomotive's power is usually just cut, so it does not wait for a stop to write."""

    def __init__(self, state_dir: Path, learnt: Callable[[], dict[str, CameraMounting | None]]) -> None:
        super().__init__("mountings")
        self._state_dir = state_dir
        self._learnt = learnt
        self._hardware = hardware_id()
        self._stored: dict[str, tuple[CameraMounting, float]] = {}

    def recall(self, camera: str) -> CameraMounting | None:
        path = self._path(camera)
        try:
            stored = _Stored.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            stored = _Stored(hardware=self._hardware, mounting=CameraMounting())
        if stored.hardware != self._hardware:
            log.warning("%s comes from another unit's disk, so the mounting is learnt again", path)
            return None
        # A value that is left out would be an assumption that passes for learnt.
        if stored.mounting.model_fields_set >= CameraMounting.model_fields.keys() - {"filling_m"}:
            return stored.mounting
        log.warning("%s is damaged or of another format, so the mounting is learnt again", path)
        return None

    def run(self) -> None:
        while not self.stopping.wait(POLL_S):
            self._store(REWRITE_S)
        self._store(0)

    def _store(self, if_older_than_s: float) -> None:
        now = time.monotonic()
        try:
            for camera, mounting in self._learnt().items():
                stored, since = self._stored.get(camera, (None, now - if_older_than_s))
                if mounting and mounting != stored and since <= now - if_older_than_s:
                    content = _Stored(hardware=self._hardware, mounting=mounting).model_dump_json()
                    write_atomically(self._path(camera), content.encode())
                    self._stored[camera] = mounting, now
            self.problem = None
        except OSError as error:
            self.problem = f"cannot store a mounting: {error.strerror}"

    def _path(self, camera: str) -> Path:
        return self._state_dir / f"mounting-{camera}.json"
