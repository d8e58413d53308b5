import re
import shutil
import signal
import sys
import threading
from itertools import count

import numpy as np
import pytest

from edge.core.errors import EdgeError, InputError
from edge.linescan import receiver
from edge.linescan.mode import PortalMode
from edge.linescan.parts import Span, TrainEnd, TrainStart
from edge.model import model_set
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile
from edge.model.model_set import ModelKey
from edge.model.updates import trial, updater
from tests.blobs import edited, make_blob_model
from tests.rig import eventually
from tests.service.daemons import daemon, running
from tests.service.scenes import scene


@pytest.fixture(scope="module")
def files(blob_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    make_blob_model(128, 256).save(folder / "new")
    old = ModelFile.load(blob_model)
    bias = next(node.input[2] for node in old.graph.graph.node if node.output[0] == "inner")
    edited(old, bias, np.float32([-99, -99])).save(folder / "blind")
    old.metadata.view = "wagon"
    old.save(folder / "wagon")
    (folder / "cut").write_bytes(blob_model.read_bytes()[:5000])
    return {"old": blob_model} | {path.name: path for path in folder.iterdir()}


@pytest.fixture
def install(files, tmp_path):
    def copy(name):
        shutil.copy(files[name], tmp_path / "model.onnx")
        return None if name == "cut" else ModelFile.load(files[name]).id

    return copy


@pytest.fixture
def trials(monkeypatch):
    """In place of the child, which takes a second to start. They pass when `may_end` is set."""
    may_end = threading.Event()
    may_end.set()
    monkeypatch.setattr(updater, "try_in_child", lambda *_: may_end.wait(60) and None)
    return may_end


def refusals(rig):
    return [event["reason"] for event in rig.inbox.find("/event/fault", part="model", active=True)]


def wait_for_model(rig, model):
    eventually(
        lambda: any(each["cameras"]["front"]["model"] == model for each in rig.inbox.find("/status", online=True))
    )


def test_bad_models_are_refused_a_good_one_takes_over_an_alarm_and_survives_a_restart(rig, install):
    old, path = install("old"), rig.configure(model="model.onnx", release_s=3)
    rig.camera.show = lambda index: scene(index, person=True)
    with daemon(path) as process:
        rig.locomotive.wait_for("DANGER")
        since = len(rig.locomotive.raw)
        for number, (name, words) in enumerate({"cut": "cut short", "wagon": "wagons", "blind": "self-test"}.items()):
            install(name)
            process.send_signal(signal.SIGHUP)
            assert words in eventually(lambda: refusals(rig)[number:], 120)[0]  # noqa: B023
        assert {event["model"] for event in rig.inbox.bodies("/event/")} == {old}
        new = install("new")
        process.send_signal(signal.SIGHUP)
        assert eventually(lambda: rig.inbox.find("/event/fault", part="model", active=False), 120)[0]["model"] == new
        assert {line.state for line in rig.locomotive.lines[since:]} == {"DANGER"}
        rig.camera.show = scene
        end = rig.inbox.wait_for("/event/obstacle", phase="end")
        assert (end["obstacle"], end["model"]) == (1, new)
    rig.inbox.wait_for("/status", online=False)
    install("cut")
    with running(path):
        assert eventually(lambda: rig.inbox.find("/event/fault", part="model", active=True)[3:])[0]["model"] == new
        rig.locomotive.wait_for("CLEAR")


def test_a_start_takes_a_changed_model_unless_its_build_is_long(rig, install, trials, monkeypatch):
    old, path = install("old"), rig.configure(model="model.onnx")
    for name in ("old", "new"):
        model = install(name)
        with running(path):
            rig.inbox.wait_for("/event/state", state="clear", model=model)
    install("old")
    trials.clear()
    monkeypatch.setattr(updater, "START_PATIENCE_S", 0)
    rig.inbox.wait_for("/status", online=False)
    rig.inbox.messages.clear()
    with running(path):
        rig.inbox.wait_for("/event/state", state="clear", model=model)
        trials.set()
        wait_for_model(rig, old)


def test_a_reload_follows_a_new_path_and_on_a_gpu_one_thread_opens_every_detector(rig, files, trials, monkeypatch):
    threads = set()
    monkeypatch.setattr(updater, "CPU_BACKENDS", ())
    monkeypatch.setattr(
        model_set, "BoxDetector", lambda *given: threads.add(threading.get_ident()) or BoxDetector(*given)
    )
    with running(rig.configure()) as service:
        rig.locomotive.wait_for("CLEAR")
        for number, (keys, words) in enumerate([({"top": "clips.fps = 9\n"}, "restart"), ({}, "self-test")]):
            rig.configure(model=files["blind"], **keys)
            service.reload()
            assert words in eventually(lambda: refusals(rig)[number:])[0]  # noqa: B023
        rig.configure(model=files["new"])
        service.reload()
        wait_for_model(rig, ModelFile.load(files["new"]).id)
        rig.camera.show = lambda index: scene(index, person=True)
        rig.locomotive.wait_for("DANGER")
    assert len(threads) == 1


class AnyPatternIsATrain:
    """In place of the splitter, so that a train begins and ends at the very block that the test sends."""

    sees_background = in_train = False
    settled = 0

    def __init__(self, *_):
        pass

    def feed(self, block):
        was_in_train, self.settled = self.in_train, block.end
        self.in_train = was_in_train if block.pixels is None else np.ptp(block.pixels) > 0
        if self.in_train and not was_in_train:
            self.start = block.start
            return [TrainStart(block.start)]
        return [Span(self.start, block.start), TrainEnd(block.start)] if was_in_train and not self.in_train else []

    def finish(self):
        return []


def test_a_portal_changes_its_model_between_trains(rig, install, trials, monkeypatch):
    answers, settle, old = [], PortalMode.settle, install("old")
    monkeypatch.setattr(PortalMode, "settle", lambda mode: answers.append(settle(mode)) or answers[-1])
    monkeypatch.setattr(receiver, "Splitter", AnyPatternIsATrain)

    def show(is_train):
        """A train stands after three blocks, so that a slow machine has no more to inspect than a fast one."""
        blocks = count()

        def draw(index):
            if is_train and next(blocks) == 2:
                rig.camera.show = None
            return scene(index) if is_train else scene(0) * 0 + np.uint8(100 + index % 8)

        rig.camera.show = draw
        eventually(lambda: not (is_train and rig.camera.show))

    show(False)
    path = rig.configure(model="model.onnx")
    text = re.sub("cab = .*", "scan = {mm_per_line = 20, mm_per_px = 20}", path.read_text())
    path.write_text(text.replace('"cab"', '"linescan"'))
    with running(path) as service:
        rig.locomotive.wait_for("CLEAR")
        show(True)
        rig.inbox.wait_for("/event/train", phase="started")
        new = install("new")
        service.reload()
        assert eventually(lambda: answers)[0] is False
        show(False)
        wait_for_model(rig, new)
        show(True)
        rig.inbox.wait_for("/event/train", phase="started", model=new)
        show(False)
        rig.inbox.wait_for("/event/train", phase="ended", model=new)
    wagons = rig.inbox.bodies("/event/wagon")
    assert [(wagon["model"], wagon["cameras"]["front"]["model"]) for wagon in wagons] == [(old, old), (new, new)]


def test_without_a_last_good_model_a_bad_one_is_bad_input(rig, install):
    install("cut")
    with pytest.raises(InputError, match="cut short"), running(rig.configure(model="model.onnx")):
        pass


@pytest.mark.parametrize(("script", "words"), [("kill -SEGV $$", "crashed"), ("exec sleep 600", "did not finish")])
def test_a_trial_that_crashes_or_hangs_is_a_refusal(blob_model, tmp_path, monkeypatch, script, words):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\nulimit -c 0\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(trial, "LIMIT_S", 60 if words == "crashed" else 0)
    with pytest.raises(EdgeError, match=words):
        trial.try_in_child(ModelKey("blobs", "openvino", None, False, ModelFile.load(blob_model)), threading.Event())
