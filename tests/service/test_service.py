import logging
import signal
import socket
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge.cab.pipeline import CabPipeline
from edge.config import OutboxConfig
from edge.core.errors import EdgeError
from edge.links.outbox import Outbox
from edge.model.boxes import candidates_from
from edge.model.detector import BoxDetector
from edge.service import service as service_module
from edge.sources import LiveSource
from tests.rig import Locomotive, eventually, listening, motion_line, rmc_line
from tests.service.daemons import PATIENT, daemon, running
from tests.service.scenes import HEIGHT, WIDTH, NetworkCamera, scene, write_pictures

EVENT_FIELDS = "version type unit camera model position time clock_synced boot uptime_ms stream seq"
person = partial(scene, person=True)


def test_the_daemon_from_start_to_stop(rig):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{rig.broker.url}")
        manager.settimeout(40)
        with daemon(rig.configure(), NOTIFY_SOCKET=f"@{rig.broker.url}", WATCHDOG_USEC="600000000") as process:
            notices = list(iter(lambda: manager.recv(100), b"WATCHDOG=1"))
            assert notices[0].startswith(b"EXTEND_TIMEOUT_USEC=") and notices[-1] == b"READY=1"
            assert rig.locomotive.wait_for("CLEAR").flags == ""
            rig.camera.show = person
            assert rig.locomotive.wait_for("DANGER").distance.isdigit()
            status = rig.inbox.wait_for("rail/loco/status", state="danger")
            record = rig.inbox.wait_for("rail/loco/detections/front", state="danger")
            rig.camera.show = scene
            rig.locomotive.wait_for("CLEAR")
            process.send_signal(signal.SIGTERM)
            assert process.wait() == 0
    rig.inbox.wait_for("/status", online=False, state="fault")
    rig.locomotive.wait_for("FAULT")
    assert rig.locomotive.lines[0].state == "FAULT"
    assert status["cameras"]["front"]["backend"] == "openvino"
    assert {(each["label"], each["zone"]) for each in record["objects"]} == {("person", "track")}

    events = rig.inbox.bodies("rail/loco/event/")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert all(set(EVENT_FIELDS.split()) <= event.keys() and event["model"].startswith("blobs@") for event in events)
    assert datetime.fromisoformat(events[0]["time"]).utcoffset() == timedelta(0)
    states = [event["state"] for event in rig.inbox.bodies("/event/state") if event["state"] != "caution"]
    assert states == ["fault", "clear", "danger", "clear", "fault"]
    begin, end = rig.inbox.bodies("/event/obstacle")
    assert (begin["phase"], end["phase"]) == ("begin", "end")
    jpeg = rig.inbox.images[f"rail/loco/image/{begin['stream']}/{begin['seq']}"]
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (HEIGHT, WIDTH, 3)


def test_a_kill_leaves_the_will_and_events_from_an_outage_arrive_after_a_restart(rig, tmp_path):
    with closing(Outbox(tmp_path / "state", OutboxConfig())) as outbox:
        outbox.add_all([({"type": "state", "time": number}, None) for number in range(500)])
    rig.broker.stop()
    with daemon(rig.configure()):
        rig.locomotive.wait_for("CLEAR")
    rig.broker.start()
    with listening(rig.broker) as inbox:
        with daemon(rig.configure()):
            eventually(lambda: len(inbox.find("/event/fault", reason="starting", active=True)) == 2)
        assert inbox.wait_for("/status", online=False)["state"] == "fault"
    events = inbox.bodies("/event/")
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["time"] for event in events[:500]] == list(range(500))
    assert {event["stream"] for event in events} == {outbox.stream}


@pytest.mark.parametrize(
    ("show", "reason"), [(None, "no_frames"), (lambda _: scene(0) * 0, "covered"), (lambda _: scene(0), "frozen")]
)
def test_a_blind_camera_is_a_fault_until_it_sees_again(rig, show, reason):
    with running(rig.configure(keys=PATIENT if show else "")):
        rig.locomotive.wait_for("CLEAR")
        rig.camera.show = show
        assert rig.locomotive.wait_for("FAULT").flags == "B"
        rig.inbox.wait_for("/event/fault", camera="front", reason=reason, active=True)
        rig.camera.show = scene
        rig.locomotive.wait_for("CLEAR")


def test_nan_is_a_fault_on_both_links(rig, monkeypatch):
    with running(rig.configure()):
        rig.locomotive.wait_for("CLEAR")
        blind = candidates_from({"candidates": np.full((1, 1, 6), np.nan)}, 0.25)
        monkeypatch.setattr("edge.model.detector.candidates_from", lambda *_: blind)
        rig.locomotive.wait_for("FAULT")
        rig.inbox.wait_for("/event/state", state="fault", reason="invalid_output")
        rig.inbox.wait_for("/detections/", state="fault")
        eventually(lambda: rig.inbox.bodies("/status")[-1]["cameras"]["front"]["reason"] == "invalid_output")


def test_a_hung_detector_cannot_keep_clear_alive_or_feed_the_watchdog(rig, monkeypatch):
    released, collect, meals = threading.Event(), BoxDetector.collect, []
    monkeypatch.setattr(service_module.systemd.Watchdog, "feed", lambda _: meals.append(1))
    with running(rig.configure(keys="frame_timeout_s = 30")):
        rig.locomotive.wait_for("CLEAR")
        monkeypatch.setattr(BoxDetector, "collect", lambda self: released.wait(60) and collect(self))
        rig.inbox.wait_for("/event/fault", reason="stale")
        rig.locomotive.wait_for("FAULT")
        before, lines = len(meals), len(rig.locomotive.raw)
        eventually(lambda: len(rig.locomotive.raw) > lines + 2)
        assert len(meals) == before > 0
        released.set()


def test_a_stuck_disk_and_a_dead_broker_delay_no_alarm(rig, monkeypatch):
    released, insert = threading.Event(), Outbox._insert
    monkeypatch.setattr(Outbox, "_insert", lambda *arguments: released.wait(60) and insert(*arguments))
    with running(rig.configure()):
        rig.locomotive.wait_for("CLEAR")
        rig.broker.stop()
        rig.camera.show = person
        rig.locomotive.wait_for("DANGER")
        released.set()


def test_a_slow_detector_gets_the_newest_frame_and_the_rest_are_counted(rig, monkeypatch):
    collect, newest, lags = BoxDetector.collect, [0], []
    monkeypatch.setattr(BoxDetector, "collect", lambda self: time.sleep(0.05) or collect(self))
    offer, take = LiveSource._offer, LiveSource.take

    def take_and_compare(source, prefer_next):
        offered = newest[0]
        if frame := take(source, prefer_next):
            lags.append(offered - frame.index)
        return frame

    monkeypatch.setattr(
        LiveSource, "_offer", lambda source, frame: offer(source, frame) or newest.insert(0, frame.index)
    )
    monkeypatch.setattr(LiveSource, "take", take_and_compare)
    with running(rig.configure()):
        eventually(lambda: any(status["cameras"]["front"]["dropped"] > 20 for status in rig.inbox.bodies("/status")))
    assert max(lags) <= 0


def test_two_cameras_share_a_detector_and_a_recording_is_marked_and_ends_in_fault(rig, tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(
        "edge.model.model_set.BoxDetector", lambda *arguments: made.append(1) or BoxDetector(*arguments)
    )
    with running(rig.configure(rig.camera.source, write_pictures(tmp_path / "ride", [False] * 2))):
        assert rig.inbox.wait_for("/event/fault", reason="ended", camera="rear")["recording"]
        assert rig.locomotive.wait_for("FAULT").flags == "BR"
        rig.camera.show = person
        assert rig.locomotive.wait_for("DANGER").flags == "BR"
        assert rig.inbox.wait_for("/status", state="danger")["recording"]
    assert len(made) == 1


@pytest.fixture
def shunter(rig):
    """A camera at each end, a satellite receiver, and a driver."""
    with NetworkCamera() as rear, Locomotive() as receiver:
        top = f'serial.motion_timeout_s = 60\ngnss = {{port = "{receiver.port}", motion_timeout_s = 60}}\n'
        seq = count()

        def drive(speed, direction):
            rig.locomotive.write(b"".join(motion_line(next(seq), speed, direction) for _ in range(2)))

        with running(rig.configure(rig.camera.source, rear.source, top=top, rear='faces = "reverse"')):
            rig.locomotive.wait_for("CLEAR")
            yield SimpleNamespace(rear=rear, receiver=receiver, drive=drive)


def test_direction_picks_the_camera_and_motion_reaches_frames_events_and_status(rig, shunter, monkeypatch):
    motions, start = [], CabPipeline.start
    monkeypatch.setattr(CabPipeline, "start", lambda self, frame: motions.append(frame.motion) or start(self, frame))
    place = {"latitude": 48.1173, "longitude": 11.5166667}
    shunter.receiver.write(rmc_line(knots="0.1"))
    shunter.drive("3.6", "F")
    status = rig.inbox.wait_for("/status", direction="forward", speed_mps=1.0, position=place, state="clear")
    assert [each["active"] for each in status["cameras"].values()] == [True, False]
    shunter.rear.show = person
    lines = len(rig.locomotive.raw)
    eventually(lambda: len(rig.locomotive.raw) > lines + 4)
    assert rig.locomotive.state == "CLEAR"
    shunter.drive("3.6", "R")
    rig.locomotive.wait_for("DANGER")
    assert rig.inbox.wait_for("/event/obstacle", camera="rear", direction="reverse")["position"] == place
    assert (motions[-1].speed_mps, motions[-1].direction) == (1.0, "reverse")
    shunter.drive("3.6", "F")
    rig.locomotive.wait_for("CLEAR")
    shunter.drive("", "")
    rig.locomotive.wait_for("DANGER")


def test_a_picture_that_froze_on_standby_is_never_clear(rig, shunter):
    shunter.drive("3.6", "F")
    rig.inbox.wait_for("/status", direction="forward")
    shown = []
    shunter.rear.show = lambda _: shown.append(1) or scene(0) + np.uint8(9)
    eventually(lambda: len(shown) > 90)
    shunter.drive("0", "R")
    rig.inbox.wait_for("/event/fault", camera="rear", reason="frozen")
    assert not rig.inbox.find("/event/state", direction="reverse", state="clear")
    shunter.rear.show = scene
    rig.inbox.wait_for("/event/state", direction="reverse", state="clear")


def test_the_learnt_mounting_is_there_from_the_start_of_the_next_run(rig):
    def heights():
        geometries = [status["cameras"]["front"]["geometry"] for status in rig.inbox.find("/status", online=True)]
        return [geometry["camera_height_m"] for geometry in geometries if geometry]

    with running(rig.configure()):
        learnt = eventually(lambda: [height for height in heights() if height["source"] == "learnt"])[-1]
    rig.inbox.wait_for("/status", online=False)
    rig.inbox.messages.clear()
    rig.camera.show = None
    with running(rig.configure()):
        assert eventually(heights)[0] == {"source": "learnt", "value": pytest.approx(learnt["value"], rel=0.1)}


def test_a_stuck_log_holds_up_no_event(rig, monkeypatch):
    released, stuck = threading.Event(), logging.Handler()
    stuck.emit = lambda _: released.wait(60)
    monkeypatch.setattr(logging.root, "handlers", [stuck])
    monkeypatch.setattr(logging.getLogger("edge.service.recorder"), "isEnabledFor", lambda _: True)
    with running(rig.configure()):
        rig.inbox.wait_for("/event/state", state="clear")
        released.set()


def test_a_failed_self_test_ends_the_service_and_is_never_clear(rig, monkeypatch):
    def fail(*_):
        rig.inbox.wait_for("/status", state="fault")
        raise EdgeError("the self-test failed")

    monkeypatch.setattr("edge.model.model_set.BoxDetector", fail)
    with pytest.raises(EdgeError, match="self-test"), running(rig.configure()) as outcome:
        outcome.result()
    rig.locomotive.wait_for("FAULT")
    assert {line.state for line in rig.locomotive.lines} == {"FAULT"}
    rig.inbox.wait_for("/event/fault", part="service", reason="the self-test failed")
