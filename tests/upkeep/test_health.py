import socket
from types import SimpleNamespace

from edge.config.upkeep import HealthConfig, MetricsConfig
from edge.links import listening, metrics
from edge.service import health as vitals
from edge.system import frame_stats
from tests.rig import eventually


def test_the_frame_stats_are_those_of_the_last_seconds(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(frame_stats, "time", clock)
    measured = frame_stats.FrameStats()
    for index in range(400):
        clock.now = index / 20
        measured.note(clock.now - {0: 9, 390: 0.2}.get(index, 0.05))
    clock.now += 0.01
    assert measured.health() == {"frames": 400, "fps": 20, "latency_ms": 50, "max_latency_ms": 200}
    clock.now += 6
    assert measured.health() == {"frames": 400, "fps": 0, "latency_ms": None, "max_latency_ms": None}


def test_heat_is_one_fault_until_it_has_cooled_and_offline_zones_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(vitals, "THERMAL", tmp_path)
    assert vitals.temperature_c() is None
    for number, (kind, reading) in enumerate({"gpu-thermal": "1", "cv0-thermal": "", "PMIC-Die": "100000"}.items()):
        (zone := tmp_path / f"thermal_zone{number}").mkdir()
        (zone / "type").write_text(kind)
        (zone / "temp").write_text(reading)
    events = []
    watched = vitals.Vitals(HealthConfig(low_disk_mb=0), tmp_path, lambda event, _: events.append(event.details))
    for degrees, count in ((60.5, 0), (96, 1), (94, 1), (95, 1), (89, 2)):
        (tmp_path / "thermal_zone0/temp").write_text(f"{degrees * 1000:.0f}\n")
        watched._read()
        assert (watched.readings["temperature_c"], len(events)) == (degrees, count)
    assert [(each["part"], each["active"]) for each in events] == [("temperature", True), ("temperature", False)]


def test_a_taken_port_is_a_problem_until_it_is_free(monkeypatch):
    monkeypatch.setattr(listening, "RETRY_S", 0.01)
    taken = socket.create_server(("127.0.0.1", 0))
    with metrics.MetricsServer(MetricsConfig(port=taken.getsockname()[1]), dict, metrics.EventCounts()) as server:
        assert "in use" in eventually(lambda: server.problem)
        taken.close()
        eventually(lambda: not server.problem)
