from functools import partial

import cv2
import numpy as np
import pytest

from edge.core.errors import EdgeError
from edge.sources import LiveSource
from tests.rig import eventually
from tests.service.daemons import PATIENT, running
from tests.service.rtsp import RtspCamera
from tests.service.scenes import scene

NOISE = np.random.default_rng(0).integers(0, 8, (600, 600, 1), np.uint8)


def live(index, size=(320, 192)):
    """The light changes as it does under way."""
    return cv2.resize(scene(0), size) // 2 + np.uint8(index % 8 * 8) + NOISE[index % 251 :][: size[1], : size[0]]


def test_an_rtsp_camera_that_is_late_stalls_resizes_freezes_or_is_covered_is_a_fault_and_recovers(rig):
    camera = RtspCamera(live)

    def blind_and_back(show, reason, then=live):
        rig.inbox.messages.clear()
        camera.show = show
        rig.inbox.wait_for("/event/fault", reason=reason, active=True)
        if then is not show:
            rig.locomotive.wait_for("FAULT")
        rig.inbox.messages.clear()
        camera.show = then
        eventually(lambda: rig.inbox.bodies("/status")[-1:] and rig.inbox.bodies("/status")[-1]["state"] == "clear")

    with running(rig.configure(camera.source, keys=PATIENT.replace("frame_timeout_s = 30", "frame_timeout_s = 1"))):
        eventually(lambda: any(each["cameras"]["front"]["problem"] for each in rig.inbox.find("/status", online=True)))
        assert {line.state for line in rig.locomotive.lines} <= {"FAULT"}
        with camera:
            rig.locomotive.wait_for("CLEAR")
            blind_and_back(None, "no_frames")
            blind_and_back(lambda index: live(index) // 50, "covered")
            blind_and_back(lambda _: live(0), "frozen")
            wider = partial(live, size=(400, 240))
            blind_and_back(wider, "resized", then=wider)


def test_a_hung_driver_ends_the_service_for_systemd_to_restart(rig, monkeypatch):
    monkeypatch.setattr(LiveSource, "_play", lambda source: source.stopping.wait(60))
    monkeypatch.setattr("edge.sources.live.STUCK_S", 0.1)
    with pytest.raises(EdgeError, match="hung"), running(rig.configure()) as outcome:
        outcome.result(60)
