"""Serves the status to Prometheus."""

from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler, ProcessCollector
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from edge.config.upkeep import MetricsConfig
from edge.core.events import Event
from edge.core.state import State
from edge.core.status import STANDBY
from edge.links.listening import ListeningWorker, QuietServer

CLIENT_PATIENCE_S = 2.0

# The name, the field of the status, what to multiply it by, and the help. A name that ends in _total is a counter.
UNIT_METRICS = (
    ("outbox_depth", "outbox_depth", 1, "Events and pictures that wait for the broker"),
    ("temperature_celsius", "temperature_c", 1, "The hottest thermal zone"),
    ("disk_free_bytes", "disk_free_mb", 1e6, "Free space in the state folder"),
    ("clock_synced", "clock_synced", 1, "Whether the clock has been set since boot"),
    ("speed_meters_per_second", "speed_mps", 1, "The vehicle's speed, while it is known"),
    ("alarms_total", "alarms", 1, "Times that the state became DANGER"),
    ("obstacles_total", "obstacles", 1, "Obstacles that raised an alarm, on the track or beside it"),
    ("failed_wagons_total", "failed_wagons", 1, "Wagons with a finding"),
    ("incomplete_wagons_total", "incomplete_wagons", 1, "Wagons that were not fully inspected"),
)
CAMERA_METRICS = (
    ("frames_total", "frames", 1, "Frames, or a line-scan camera's lines, that were inspected"),
    ("dropped_frames_total", "dropped", 1, "Frames that were skipped, or lines that were lost"),
    ("frames_per_second", "fps", 1, "Inspected in the last 5 s"),
    ("latency_seconds", "latency_ms", 1e-3, "From receiving to judging: the median of the last 5 s"),
    ("max_latency_seconds", "max_latency_ms", 1e-3, "From receiving to judging: the longest of the last 5 s"),
    ("scanned_lines_total", "lines", 1, "Lines of a line-scan camera"),
    ("wagons_total", "wagons", 1, "Wagons that were judged"),
)

Samples = list[tuple[dict[str, str], float | None]]


# The count, the type of event, and the field and value that it must have.
COUNTED = (
    ("alarms", "state", "state", "danger"),
    ("obstacles", "obstacle", "phase", "begin"),
    ("failed_wagons", "wagon", "verdict", "fail"),
    ("incomplete_wagons", "wagon", "verdict", "incomplete"),
)


class EventCounts:
    """Since start-up. Events of one type are never raised at the same time, so it needs no lock."""

    def __init__(self) -> None:
        self.totals = {name: 0 for name, *_ in COUNTED}

    def note(self, event: Event) -> None:
        for name, kind, key, value in COUNTED:
            if event.type == kind and event.details[key] == value:
                self.totals[name] += 1


class StatusCollector(Collector):
    def __init__(self, status: Callable[[], dict[str, Any]], counts: EventCounts) -> None:
        self._status = status
        self._counts = counts

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        unit = status | status["health"] | self._counts.totals
        cameras = {name: each | (each.get("scan") or {}) for name, each in status["cameras"].items()}

        def metric(name: str, text: str, samples: Samples, scale: float = 1) -> Metric:
            kind = "counter" if name.endswith("_total") else "gauge"
            family = Metric(f"rail_edge_{name.removesuffix('_total')}", text, kind)
            for labels, value in samples:
                if value is not None:
                    family.add_sample(f"rail_edge_{name}", {"unit": status["unit"]} | labels, value * scale)
            return family

        for name, key, scale, text in UNIT_METRICS:
            yield metric(name, text, [({}, unit.get(key))], scale)
        for name, key, scale, text in CAMERA_METRICS:
            yield metric(name, text, [({"camera": camera}, each.get(key)) for camera, each in cameras.items()], scale)
        sight: Samples = [({"distances": status["distances"]}, status["sight_m"])]
        yield metric("sight_meters", "How far the track is seen to be free", sight)
        states: Samples = [({"state": state.word}, status["state"] == state.word) for state in State]
        yield metric("state", "1 for the unit's present state", states)
        blind: Samples = [({"camera": name}, _is_blind(each)) for name, each in cameras.items()]
        yield metric("camera_fault", "1 while a camera is at fault", blind)
        models: Samples = [
            ({"camera": name} | {key: each[key] or "" for key in ("model", "backend", "precision")}, 1)
            for name, each in cameras.items()
        ]
        yield metric("model_info", "What each camera runs", models)
        yield metric("problem", "1 for each part that has one", [({"part": part}, 1) for part in status["problems"]])


def _is_blind(camera: dict[str, Any]) -> bool:
    return camera["state"] == State.FAULT.word and camera["reason"] != STANDBY


class MetricsServer(ListeningWorker):
    """One request at a time, and ten a second at most."""

    pause_s = 0.1

    def __init__(self, config: MetricsConfig, status: Callable[[], dict[str, Any]], counts: EventCounts) -> None:
        super().__init__("metrics", config.port)
        self._config = config
        self._registry = CollectorRegistry()
        self._registry.register(StatusCollector(status, counts))
        ProcessCollector(registry=self._registry)

    def listen(self) -> QuietServer:
        handler = MetricsHandler.factory(self._registry)
        handler.timeout = CLIENT_PATIENCE_S  # type: ignore[attr-defined]
        return QuietServer(self._config.address, self._config.port, handler)
