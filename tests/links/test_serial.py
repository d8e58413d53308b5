import os
import time
from contextlib import suppress
from itertools import cycle
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cab.report import FrameReport
from edge.cab.status import CabStatus
from edge.config import SerialConfig
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.core.state import State
from edge.core.status import Assessment, CameraStatus
from edge.links.serial import link as serial_link
from edge.links.serial.line import LocomotiveParser, format_acknowledgement, format_line
from edge.links.serial.link import SerialLink
from edge.links.serial.motion_input import MotionInput
from tests.rig import Locomotive, camera_config, crc32c, eventually, motion_line, parse_line


class Unit:
    """A unit whose clock stands still until the test moves it."""

    def __init__(self):
        self.now, self.events = 1.0, []
        feed = SimpleNamespace(last_received=None, ended=False)
        self.input = MotionInput(LocomotiveParser("loco"), 30)
        self.status = CabStatus([(camera_config(), feed)], lambda *_: None, lambda: self.input.motion, lambda: self.now)

    def show(self, state):
        self.status.post("front", FrameReport(state, {}), self.now)

    def link(self, port, recording=False, **keys):
        config = SerialConfig(port=port, **keys)
        return SerialLink(
            config, "loco", "cab", recording, self.status, self.input, lambda event: self.events.append(event.details)
        )


@pytest.fixture
def unit():
    return Unit()


@pytest.mark.parametrize(
    ("seq", "camera", "recording", "line"),
    [
        (0, CameraStatus(State.FAULT), False, "$RE1,loco-17,CAB,0,FAULT,,,,B,*07E36990"),
        (41, CameraStatus(State.CLEAR, None, None, 58.9, 0.0312), False, "$RE1,loco-17,CAB,41,CLEAR,,58,32,,*CB630CA6"),
        (
            65578,
            CameraStatus(State.DANGER, None, 47.6, 58.9, 0.028, urgency="brake", distances="assumed"),
            True,
            "$RE1,loco-17,CAB,42,DANGER,47,58,28,RA,B*3D1D5399",
        ),
    ],
)
def test_the_documented_lines(seq, camera, recording, line):
    assert crc32c(b"123456789") == 0xE3069283
    assert format_line("loco-17", "cab", seq, Assessment({"front": camera}), recording) == f"{line}\r\n".encode()


measures = st.none() | st.floats(0, 1e6)
camera_statuses = st.builds(CameraStatus, st.sampled_from(State), st.none(), measures, measures, measures)


@given(st.integers(0, 10**9), st.lists(camera_statuses, min_size=1, max_size=3))
def test_any_line_checks_out_and_tells_the_worst_state_and_any_blindness(seq, cameras):
    assessment = Assessment({str(number): camera for number, camera in enumerate(cameras)})
    line = parse_line(format_line("u", "cab", seq, assessment, False).decode("ascii").removesuffix("\r\n"))
    present = {camera.state.name for camera in cameras}
    assert line.state == next(name for name in ("DANGER", "FAULT", "CAUTION", "CLEAR") if name in present)
    assert ("B" in line.flags) == ("FAULT" in present)
    assert all(field == "" or field.isdigit() for field in (line.seq, line.distance, line.sight, line.age))


def test_ten_of_the_longest_lines_fit_9600_baud():
    cameras = {
        "a": CameraStatus(State.DANGER, None, 1e6, 1e6, 1e6, urgency="brake", distances="assumed"),
        "b": CameraStatus(State.FAULT, None, 1e6, 1e6, 1e6),
    }
    longest = format_line("u" * 32, "linescan", 65535, Assessment(cameras), recording=True, unheard=True)
    assert len(longest.replace(b"DANGER", b"CAUTION")) == 94 <= 9600 / 10 / 10


def test_a_burst_of_changes_never_outruns_the_wire(unit):
    states, started = cycle([State.CLEAR, State.DANGER]), time.monotonic()
    with Locomotive() as locomotive, unit.link(locomotive.port, baud=9600):
        eventually(lambda: unit.show(next(states)) or len(locomotive.raw) >= 8)
        assert sum(map(len, locomotive.raw[:-1])) <= 960 * (time.monotonic() - started)


def test_missing_acknowledgements_are_a_fault_and_a_flag_but_change_no_state(unit):
    def answer():
        locomotive.write(format_acknowledgement("loco", parse_line(locomotive.raw[-1]).seq))

    unit.show(State.CLEAR)
    with Locomotive() as locomotive, unit.link(locomotive.port, acknowledged=True, ack_timeout_s=0.5):
        eventually(lambda: any(line.flags == "N" for line in locomotive.lines))
        eventually(lambda: answer() or (len(unit.events) > 1 and not locomotive.lines[-1].flags))
    assert [(event["active"], event["reason"]) for event in unit.events[:2]] == [
        (active, "no acknowledgement is arriving") for active in (True, False)
    ]
    assert {line.state for line in locomotive.lines} == {"CLEAR"}


def test_the_link_turns_to_fault_by_itself_when_no_more_evidence_comes(unit):
    with Locomotive() as locomotive, unit.link(locomotive.port):
        locomotive.wait_for("FAULT")
        unit.show(State.CLEAR)
        locomotive.wait_for("CLEAR")
        unit.now += 0.4
        assert locomotive.wait_for("FAULT").flags == "B"
    assert [int(line.seq) for line in locomotive.lines] == list(range(len(locomotive.lines)))


def test_a_change_does_not_wait_for_the_heartbeat(unit, monkeypatch):
    monkeypatch.setattr(serial_link, "HEARTBEAT_S", 3600)
    with Locomotive() as locomotive, unit.link(locomotive.port) as link:
        locomotive.wait_for("FAULT")
        unit.show(State.DANGER)
        locomotive.wait_for("DANGER")
        link.stopping.set()
        unit.status.close()
    assert locomotive.state == "FAULT"


def test_heartbeats_keep_their_rate_however_fast_evidence_comes(unit):
    unit.show(State.CLEAR)
    started = time.monotonic()
    with Locomotive() as locomotive, unit.link(locomotive.port):
        eventually(lambda: unit.show(State.CLEAR) or len(locomotive.raw) >= 6)
    assert time.monotonic() - started > 3 * serial_link.HEARTBEAT_S


def test_a_thread_that_is_held_up_in_a_write_finds_no_fault_with_the_port(unit, monkeypatch):
    write = os.write
    monkeypatch.setattr(os, "write", lambda *arguments: time.sleep(0.11) or write(*arguments))
    with Locomotive() as locomotive, unit.link(locomotive.port):
        eventually(lambda: unit.events or locomotive.raw)
    assert not unit.events


def test_the_locomotive_is_heard_on_the_line_that_it_reads(unit):
    unit.show(State.CLEAR)
    with Locomotive() as locomotive, unit.link(locomotive.port):
        locomotive.wait_for("CLEAR")
        echo = f"{locomotive.raw[-1]}\r\n".encode()
        locomotive.write(motion_line(7, "3.6", "F") + echo + b"\xff\0" + motion_line(8, "7.2", "R"))
        assert locomotive.wait_for("FAULT").flags == "B"
    assert unit.input.motion == Motion(2.0, "reverse")
    assert unit.input.health()["rejected"] == 0


def test_a_port_that_returns_under_another_name_gets_the_present_state(unit, tmp_path):
    port = tmp_path / "by-id"
    unit.show(State.CLEAR)
    with unit.link(port) as link:
        eventually(lambda: link.problem)
        with Locomotive() as first:
            port.symlink_to(first.port)
            first.wait_for("CLEAR")
            port.unlink()
        eventually(lambda: link.problem)
        unit.show(State.DANGER)
        time.sleep(0.15)
        with Locomotive() as second:
            port.symlink_to(second.port)
            eventually(lambda: len(second.raw) > 1)
            port.unlink()
    assert {line.state for line in second.lines} == {"DANGER"}
    assert [event["active"] for event in unit.events[:4]] == [True, False, True, False]


def test_a_port_that_is_not_read_is_a_fault_and_keeps_no_backlog(unit):
    locomotive = Locomotive()
    unit.show(State.CLEAR)
    with unit.link(locomotive.port):
        filler = os.open(locomotive.port, os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)

        def is_stuck():
            with suppress(BlockingIOError):
                while not unit.events:
                    os.write(filler, b"old\r\n" * 10)
            return unit.events

        assert eventually(is_stuck)[0]["part"] == "serial"
        os.close(filler)
        unit.show(State.DANGER)
        eventually(lambda: len(unit.events) > 1)
        with locomotive:
            eventually(lambda: locomotive.raw and ",DANGER," in locomotive.raw[-1])
            # The receiver's own buffer is beyond the sender's reach.
            assert sum(len(line) for line in locomotive.raw if "DANGER" not in line) < 5000


def test_a_recording_drives_only_a_pseudo_terminal_unless_that_is_allowed(unit, tmp_path):
    other_port = tmp_path / "ttyUSB0"
    other_port.touch()
    with pytest.raises(InputError, match="allow_recording"):
        unit.link(other_port, recording=True)
    unit.link(other_port, recording=True, allow_recording=True)
    unit.link(other_port, recording=False)
    with Locomotive() as locomotive, unit.link(locomotive.port, recording=True):
        assert locomotive.wait_for("FAULT").flags == "BR"


def test_a_recording_is_also_kept_from_a_port_that_appears_later(unit, tmp_path):
    with unit.link(tmp_path / "ttyUSB0", recording=True) as link:
        (tmp_path / "ttyUSB0").touch()
        eventually(lambda: "allow_recording" in (link.problem or ""))
