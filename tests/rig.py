"""What the tests of the links and the service share."""

import json
import os
import time
from contextlib import contextmanager
from types import SimpleNamespace

from edge.cli.demo.broker import Subscriber
from edge.cli.demo.pseudo_terminal import PseudoTerminal
from edge.config import CameraConfig

SERIAL_FIELDS = ["format", "unit", "mode", "seq", "state", "distance", "sight", "age", "flags", "urgency"]


def eventually(condition, patience_s=40):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def crc32c(content):
    """Bit by bit, as a receiver would, and independent of the library that the product uses."""
    crc = 0xFFFFFFFF
    for byte in content:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def parse_line(line):
    body, crc = line.removeprefix("$").split("*")
    assert line.startswith("$")
    assert crc == f"{crc32c(body.encode('ascii')):08X}"
    return SimpleNamespace(**dict(zip(SERIAL_FIELDS, body.split(","), strict=True)))


def motion_line(seq, speed, direction, unit="loco"):
    body = f"RL1,{unit},{seq},{speed},{direction}".encode()
    return b"$%s*%08X\r\n" % (body, crc32c(body))


def nmea_line(body):
    checksum = 0
    for byte in body.encode():
        checksum ^= byte
    return f"${body}*{checksum:02X}\r\n".encode()


def rmc_line(second=0, knots="10.0", place="4807.038,N,01131.000,E", status="A", end=",A", header="GNRMC"):
    return nmea_line(f"{header},{second:06d}.00,{status},{place},{knots},084.4,230326,,{end}")


class Locomotive(PseudoTerminal):
    def __init__(self):
        self.raw = []
        super().__init__(self.raw.append)

    def write(self, content):
        os.write(self._reader, content)

    @property
    def lines(self):
        return [parse_line(line) for line in list(self.raw)]

    @property
    def state(self):
        return parse_line(self.raw[-1]).state if self.raw else None

    def wait_for(self, state):
        return eventually(lambda: self.raw and (line := parse_line(self.raw[-1])).state == state and line)


class Inbox:
    def __init__(self):
        self.messages = []

    def receive(self, topic, payload):
        self.messages.append((topic, payload))

    def bodies(self, part):
        return [json.loads(payload) for topic, payload in list(self.messages) if part in topic]

    def find(self, part, /, **fields):
        return [body for body in self.bodies(part) if fields.items() <= body.items()]

    def wait_for(self, part, /, **fields):
        return eventually(lambda: self.find(part, **fields))[0]

    @property
    def images(self):
        return {topic: payload for topic, payload in list(self.messages) if "/image/" in topic}


@contextmanager
def listening(broker):
    inbox = Inbox()
    with Subscriber(broker, inbox.receive):
        yield inbox


def camera_config(name="front", **keys):
    return CameraConfig(name=name, mode="cab", source="ride.mp4", model="model.onnx", **keys)
