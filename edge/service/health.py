"""The computer's temperature, disk and memory, read by a thread that nothing waits for."""

import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from edge.config.upkeep import HealthConfig
from edge.core.events import Fault, RaiseEvent
from edge.system.memory import release_memory, resident_bytes
from edge.system.worker import Worker

THERMAL = Path("/sys/class/thermal")
PERIOD_S = 1.0
RELEASE_EVERY = 10
# The heat fault ends this far below its limit, so that a hovering reading does not raise an event a second.
COOLED_C = 5.0
# The disk fault ends at this many times its limit, so that a hovering reading does not raise an event a second.
FREED_SHARE = 1.2


def temperature_c() -> float | None:
    """The hottest zone's."""
    readings = []
    for zone in THERMAL.glob("thermal_zone*"):
        # An offline zone fails to read. Older Jetsons' power chip always says 100 degrees.
        with suppress(OSError, ValueError, TypeError):
            if not (zone / "type").read_text().startswith("PMIC"):
                readings.append(int((zone / "temp").read_text()) / 1000)
    return max((round(each, 1) for each in readings if each > -100), default=None)


class Vitals(Worker):
    def __init__(self, config: HealthConfig, state_dir: Path, raise_event: RaiseEvent) -> None:
        super().__init__("health")
        self._config = config
        self._state_dir = state_dir
        self._heat, self._disk = Fault("temperature", raise_event), Fault("disk", raise_event)
        self.readings: dict[str, float | None] = dict.fromkeys(("temperature_c", "disk_free_mb", "memory_mb"))

    def start(self) -> None:
        self._read()  # For the first status.
        super().start()

    def run(self) -> None:
        periods = count(1)
        while not self.stopping.wait(PERIOD_S):
            if next(periods) % RELEASE_EVERY == 0:
                release_memory()
            self._read()

    def _read(self) -> None:
        config, degrees, free_mb = self._config, temperature_c(), None
        with suppress(OSError):
            free_mb = shutil.disk_usage(self._state_dir).free // 10**6
        self.readings = {"temperature_c": degrees, "disk_free_mb": free_mb, "memory_mb": resident_bytes() // 10**6}
        is_hot = degrees is not None and degrees >= config.hot_c - (COOLED_C if self._heat.reason else 0)
        is_full = (free_mb or 0) < config.low_disk_mb * (FREED_SHARE if self._disk.reason else 1)
        problems = (
            self._heat.note(f"the computer has reached {config.hot_c:g} degrees Celsius" if is_hot else None),
            self._disk.note(f"less than {config.low_disk_mb:g} MB of the disk is free" if is_full else None),
        )
        self.problem = "; ".join(filter(None, problems)) or None
