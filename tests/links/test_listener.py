import json
import re
import subprocess
import sys
import termios
from contextlib import closing

import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import InputError
from edge.core.state import State
from edge.core.status import Assessment, CameraStatus
from edge.links.serial.line import format_acknowledgement, format_line
from edge.links.serial.link import Acknowledgements
from edge.links.serial.listener import StateListener, listen, readable
from edge.system.worker import Worker
from tests.links.helpers import ROOT
from tests.rig import Locomotive, crc32c, eventually

MANUAL = (ROOT / "docs/serial.md").read_text()


class Repeater(Worker):
    def __init__(self, action):
        super().__init__("repeater")
        self._action = action

    def run(self):
        while not self.stopping.wait(0.05):
            self._action()


def line(seq, state=State.DANGER):
    return format_line("loco", "cab", seq, Assessment({"front": CameraStatus(state, None, 47.6, 58.9, 0.028)}), False)


def test_the_manuals_vectors():
    rows = re.findall(r"\| (\d+) \| `(\$RE1.*)` \| (\w+) \|", MANUAL)
    assert len(rows) == 9
    receiver, records = StateListener("loco-17", 0), []
    for ms, text, state in rows:
        records += receiver.feed(f"{text}\r\n".encode(), int(ms) / 1000)
        assert records[-1]["state"] == state
        assert readable(records[-1]).startswith(state)
    assert format_acknowledgement("loco-17", 41).decode().strip() in MANUAL


@given(st.lists(st.binary(max_size=300), min_size=3, max_size=3), st.integers(1, 50))
def test_lines_arrive_through_noise_and_in_pieces(noises, size):
    content, receiver = b"".join(noise + line(seq) for seq, noise in enumerate(noises)), StateListener(None, 0)
    records = [each for at in range(0, len(content), size) for each in receiver.feed(content[at : at + size], 0)]
    assert [(each["seq"], each["state"], each["distance_m"]) for each in records] == [
        (n, "DANGER", 47) for n in range(3)
    ]


def test_no_wrong_or_lost_byte_gives_another_line():
    sound = line(7)
    expected = StateListener(None, 0).feed(sound, 0)
    for place in range(len(sound)):
        for byte in [b"", *(bytes([value]) for value in range(256))]:
            assert StateListener(None, 0).feed(sound[:place] + byte + sound[place + 1 :], 0) in ([], expected)


@given(st.integers(0, 8), st.binary(max_size=8) | st.text("09-.,e²CLEAR", max_size=200).map(str.encode))
def test_nonsense_under_a_right_crc_gives_nothing_impossible(place, nonsense):
    answers = Acknowledgements("loco", 1, 0)
    for sound in line(7), format_acknowledgement("loco", 7):
        fields = sound[1:].partition(b"*")[0].split(b",")
        fields[place % len(fields)] = nonsense
        sentence = b"$%s*%08X\r\n" % (b",".join(fields), crc32c(b",".join(fields)))
        for record in StateListener(None, 0).feed(sentence, 0):
            assert record["state"] in State.__members__ and 0 <= record["seq"] < 65536 and readable(record)
        answers.feed(sentence)
    assert answers.are_missing(2)


def test_only_an_answer_to_a_recent_line_shows_that_the_link_lives():
    answers = Acknowledgements("loco", 1, 0)
    for seq in range(40):
        answers.note_sent(seq, seq / 10)
        answers.feed(format_acknowledgement("loco", min(seq, 5)) + format_acknowledgement("other", seq) + line(seq))
        assert answers.are_missing(seq / 10 - 0.01) == (seq > 15)
    answers.feed(format_acknowledgement("loco", 38))
    assert not answers.are_missing(4)


def test_the_command_prints_and_answers_lines_and_takes_silence_as_fault(tmp_path):
    output, numbers = tmp_path / "output", iter(range(60000))
    with Locomotive() as unit, output.open("w") as file:
        command = [sys.executable, "-m", "edge", "listen", unit.port, "--acknowledge"]
        with subprocess.Popen(command, stdout=file) as process:
            try:
                eventually(lambda: "silence" in output.read_text())
                eventually(lambda: unit.write(line(next(numbers))) or (unit.raw and "DANGER" in output.read_text()))
                eventually(lambda: "silence" in output.read_text().splitlines()[-1])
            finally:
                process.terminate()
    assert process.returncode == 0
    heard = next(each for each in map(json.loads, output.read_text().splitlines()) if each["state"] == "DANGER")
    assert f"{unit.raw[0]}\r\n".encode() == format_acknowledgement("loco", heard["seq"])


def test_listening_leaves_the_services_own_port_alone():
    with Locomotive() as locomotive, serial.Serial(locomotive.port, 115200, exclusive=True) as port:
        with pytest.raises(InputError, match="another program"):
            next(listen(locomotive.port, 9600, None, False))
        assert termios.tcgetattr(port)[4] == termios.B115200


def test_listening_outlasts_an_unplugged_port_but_needs_one_to_begin(tmp_path):
    port, numbers = tmp_path / "by-id", iter(range(60000))
    with pytest.raises(InputError, match="by-id"):
        next(listen(port, 9600, None, False))
    with closing(listen(port, 9600, None, False)) as records:
        with Locomotive() as first:
            port.symlink_to(first.port)
            assert next(records)["reason"] == "silence"
        with Locomotive() as second, Repeater(lambda: second.write(line(next(numbers)))):
            port.unlink(), port.symlink_to(second.port)
            assert next(records)["state"] == "DANGER"
