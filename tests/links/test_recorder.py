import sqlite3

import numpy as np
import pytest

from edge.core.events import Event, Origin
from edge.core.motion import Motion
from edge.core.picture import BgrPicture
from edge.service import recorder as recorder_module
from edge.service.recorder import Recorder
from tests.links.helpers import unsent_bodies
from tests.rig import eventually

FAULT = {"part": "camera", "active": True, "reason": "frozen"}


@pytest.fixture
def recorder(outbox):
    return Recorder(Origin("loco", {"front": "model@1"}, recording=False), outbox, Motion)


def test_what_finds_no_room_becomes_a_loss_event(outbox, monkeypatch):
    monkeypatch.setattr(recorder_module, "MAX_WAITING_EVENTS", 6)
    recorder = Recorder(Origin("loco", {"front": "model@1"}, recording=False), outbox, Motion)
    for _ in range(9):
        recorder.raise_event(Event("fault", FAULT, BgrPicture(np.zeros((8, 8, 3), np.uint8))), "front")
    with recorder:
        pass
    bodies = unsent_bodies(outbox)
    assert [body["image"] for body in bodies if body["type"] == "fault"] == [True] * 4 + [False] * 2
    assert [(body["events"], body["images"]) for body in bodies if body["type"] == "loss"] == [(3, 5)]


def test_events_wait_out_a_full_disk(recorder, outbox, monkeypatch):
    def refuse(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(outbox, "add_all", refuse)
    with recorder:
        for number in range(3):
            recorder.raise_event(Event("fault", FAULT | {"number": number}))
        assert "full" in eventually(lambda: recorder.problem)
        monkeypatch.undo()
        eventually(lambda: outbox.depth() == 3 and recorder.problem is None)
    assert [(body["seq"], body["number"]) for body in unsent_bodies(outbox)] == [(1, 0), (2, 1), (3, 2)]


def test_a_burst_that_may_wait_loses_no_picture(recorder, outbox, monkeypatch):
    monkeypatch.setattr(recorder_module, "PATIENCE_S", 60)
    with recorder:
        for _ in range(20):
            recorder.raise_event(Event("fault", FAULT, BgrPicture(np.zeros((8, 8, 3), np.uint8))), wait=True)
        eventually(lambda: outbox.last_seq == 20)
    assert [body["image"] for body in unsent_bodies(outbox)] == [True] * 20


def test_an_event_names_the_model_of_its_moment(outbox):
    origin = Origin("loco", {"front": "old@1"}, recording=False)
    recorder = Recorder(origin, outbox, Motion)
    recorder.raise_event(Event("fault", FAULT), "front")
    origin.models["front"] = "new@2"
    recorder.raise_event(Event("fault", FAULT))
    with recorder:
        eventually(lambda: outbox.last_seq == 2)
    assert [body["model"] for body in unsent_bodies(outbox)] == ["old@1", "new@2"]
