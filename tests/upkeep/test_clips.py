import time

import numpy as np
import pytest

from edge.cab.clips import recorder as clips
from edge.cab.clips.recorder import ClipRecorder
from edge.cab.clips.writer import ClipWriter, as_video
from edge.cab.report import FrameReport
from edge.config.upkeep import ClipsConfig
from edge.core.events import Event
from edge.core.picture import BgrPicture, Frame
from edge.core.state import State
from edge.sources import read_frames
from tests.rig import eventually


class Ride:
    """Ten frames a second, on a clock of its own."""

    def __init__(self, folder, **keys):
        self.events, self.written, self.index = [], {}, 0
        config = ClipsConfig(**keys)
        self.writer = ClipWriter(config, folder, lambda event, _: self.events.append(event))
        self.writer.write = self.written.__setitem__
        self.recorder = ClipRecorder("front", config, self.writer)

    def go(self, seconds, state=State.CLEAR, *, begins=False):
        name, picture = None, BgrPicture(np.zeros((16, 16, 3), np.uint8))
        for count in range(round(seconds * 10)):
            now, self.index = self.index / 10, self.index + 1
            events = [Event("obstacle", {}, picture)] if begins and count == 0 else []
            report = self.recorder.see(Frame(picture, self.index, now, now), FrameReport(state, {}, events=events))
            name = name or next((event.details["clip"] for event in report.events), None)
            self.recorder.work(now, 0)
        return name

    def spans(self):
        return {path.name: (shots[0].time, shots[-1].time) for path, shots in self.written.items()}


def test_a_clip_runs_from_before_an_alarm_to_after_it_and_its_first_half_is_written_at_once(tmp_path):
    ride = Ride(tmp_path)
    ride.go(20)
    name = ride.go(3, State.DANGER, begins=True)
    assert ride.spans() == {name: (15, 20)}
    ride.go(2)
    assert ride.go(1, State.CAUTION, begins=True) == name
    ride.go(20)
    assert ride.spans() == {name: (15, pytest.approx(30.5, abs=0.6))}
    assert ride.go(1, State.DANGER, begins=True) != name


@pytest.mark.parametrize("max_bytes", [clips.MAX_BYTES, 30_000])
def test_an_endless_alarm_takes_bounded_memory_and_a_later_one_gets_a_clip_of_its_own(tmp_path, monkeypatch, max_bytes):
    monkeypatch.setattr(clips, "MAX_BYTES", max_bytes)
    ride = Ride(tmp_path)
    first, second = (ride.go(100, State.DANGER, begins=True) for _ in range(2))
    assert ride.spans()[first][1] <= clips.LONGEST_S + 2
    assert ride.spans()[second][0] < 98 < 102 < ride.spans()[second][1]
    assert all(sum(len(shot.jpeg) for shot in shots) < max_bytes * 1.1 for shots in ride.written.values())
    assert len(ride.recorder._shots) <= 32


def shots_of(*sizes):
    pictures = [BgrPicture(np.full((height, width, 3), (200, 30, 90), np.uint8)) for width, height in sizes]
    return [clips.shoot(Frame(picture, 0, 7 + index**2 / 4, 0)) for index, picture in enumerate(pictures)]


def test_a_clip_keeps_its_frames_times_colours_and_sizes(tmp_path):
    sizes = [(64, 48), (64, 48), (99, 51), (99, 51)]
    (path := tmp_path / "clip.mkv").write_bytes(as_video(shots_of(*sizes), 5))
    frames = list(read_frames(str(path)))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.25, 1, 2.25])
    assert [(frame.picture.width, frame.picture.height) for frame in frames] == sizes
    assert frames[-1].picture.to_bgr()[20, 20].tolist() == pytest.approx([200, 30, 90], abs=4)


def test_a_clip_that_cannot_be_stored_is_a_fault_until_one_can(tmp_path):
    events = []
    (tmp_path / "clips").write_text("in the way")
    with ClipWriter(ClipsConfig(), tmp_path, lambda event, _: events.append(event.details["active"])) as writer:
        writer.write(writer.folder.reserve("a.mkv"), shots_of((64, 48)))
        assert "lost" in eventually(lambda: writer.problem)
        (tmp_path / "clips").unlink()
        writer.write(path := writer.folder.reserve("b.mkv"), shots_of((64, 48)))
    assert (events, path.exists()) == ([True, False], True)


def test_a_stop_ends_an_open_clip(tmp_path):
    picture, config = BgrPicture(np.zeros((48, 64, 3), np.uint8)), ClipsConfig()
    with ClipWriter(config, tmp_path, print) as writer, ClipRecorder("front", config, writer) as recorder:
        for index, events in enumerate(([Event("obstacle", {}, picture)], [])):
            recorder.see(Frame(picture, index, index, time.monotonic()), FrameReport(State.DANGER, {}, events=events))
    (path,) = (tmp_path / "clips").iterdir()
    assert len(list(read_frames(str(path)))) == 2
