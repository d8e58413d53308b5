import threading
from contextlib import closing
from unittest.mock import Mock

import psutil

from edge.cab.clips import recorder as clips
from edge.cab.mode import CabMode
from edge.cab.replay import replay
from edge.cab.rides import recorder as rides
from edge.cli.demo.broker import free_port
from edge.config import load_config
from edge.core.motion import Motion
from edge.core.schemas import EVENTS, STATUS
from edge.system.quota import QuotaFolder
from tests.rig import eventually
from tests.service.daemons import running, scrape
from tests.service.scenes import scene


def person(index):
    return scene(index, person=True)


def test_an_alarm_names_a_clip_that_replays_to_the_same_alarm(rig, tmp_path, monkeypatch):
    shots, shoot = [], clips.shoot
    monkeypatch.setattr(clips, "shoot", lambda frame: shots.append(1) or shoot(frame))
    path = rig.configure(top="clips = {fps = 15, before_s = 20, after_s = 20}\n")
    with running(path):
        for show, state in ((scene, "CLEAR"), (person, "DANGER"), (scene, "CLEAR")):
            rig.camera.show = show
            rig.locomotive.wait_for(state)
            shots.clear()
            eventually(lambda: len(shots) > 12)
    begin = EVENTS["obstacle"].model_validate(rig.inbox.wait_for("/event/obstacle", phase="begin"))
    camera = load_config(path).cameras[0].model_copy(update={"source": str(tmp_path / "state/clips" / begin.clip)})
    with closing(replay(camera, Motion())) as records:
        states = [record["state"] for record in records if record["type"] == "frame"]
    assert states[0] != "danger" != states[-1]
    assert "danger" in states


def test_a_ride_is_recorded_only_if_asked_for_and_replays(rig, tmp_path):
    rig.camera.show = person
    assert not any("ride" in each.name for each in CabMode(load_config(rig.configure()), Mock()).workers)
    with running(path := rig.configure(top="rides.quota_mb = 50\n")):
        rig.locomotive.wait_for("DANGER")
    (ride,) = (tmp_path / "state/rides").iterdir()
    camera = load_config(path).cameras[0].model_copy(update={"source": str(ride)})
    assert any(record.get("objects") for record in replay(camera, Motion()))


def test_a_stuck_encoder_clip_or_ride_delays_no_alarm(rig, monkeypatch):
    released, shoot = threading.Event(), clips.shoot
    monkeypatch.setattr(clips, "shoot", lambda frame: released.wait(60) and shoot(frame))
    monkeypatch.setattr(rides, "shoot", clips.shoot)
    monkeypatch.setattr(QuotaFolder, "fill", lambda *_: released.wait(60))
    rig.camera.show = person
    with running(rig.configure(top="rides.quota_mb = 50\n")):
        rig.locomotive.wait_for("DANGER")
        rig.camera.show = scene
        rig.locomotive.wait_for("CLEAR")
        released.set()


def test_health_is_in_the_status_and_in_metrics_on_loopback(rig):
    port = free_port()
    with running(rig.configure(top=f"metrics.port = {port}\nhealth.low_disk_mb = 1e12\n")):
        status = STATUS.validate_python(rig.inbox.wait_for("/status", state="clear"))
        samples = scrape(port)
        assert {each.laddr.ip for each in psutil.Process().net_connections() if each.laddr.port == port} == {
            "127.0.0.1"
        }
        rig.inbox.wait_for("/event/fault", part="disk", active=True)
    assert min(status.health.disk_free_mb, status.health.memory_mb) > 0
    values = {sample.name.removeprefix("rail_edge_"): sample.value for sample in samples}
    assert min(values[name] for name in ("frames_total", "disk_free_bytes", "process_resident_memory_bytes")) > 0
    assert {"frames_per_second", "dropped_frames_total", "outbox_depth", "camera_fault"} <= values.keys()
    assert values["sight_meters"] > 30 and values["alarms_total"] == 0 and "speed_meters_per_second" not in values
    labels = {sample.name.removeprefix("rail_edge_"): sample.labels for sample in samples if sample.value}
    assert (labels["model_info"]["backend"], labels["model_info"]["precision"]) == ("openvino", "float")
    assert (labels["state"], labels["problem"]["part"]) == ({"unit": "loco", "state": "clear"}, "health")
