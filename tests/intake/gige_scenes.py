"""Runs against Aravis's fake camera, inside the network namespace that test_gige.py makes.

The fake has no line trigger and loses packets only at random. So, for an encoder's camera, it answers the control
channel while it waits for a trigger, and the scene sends the blocks as GigE Vision stream packets.
"""

import gc
import json
import socket
import struct
import subprocess
import sys
import traceback

import numpy as np

from edge.core.motion import Motion
from edge.sources import read_frames
from tests.intake.helpers import ScanSession, lost_ranges, scanner_for, wait_for

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Aravis runs only where there is no network"

from edge.sources.aravis import Aravis  # noqa: E402

ADDRESS = "gige://127.0.0.1"
WIDTH, LINES = 256, 32
TRIGGERED = {"Width": WIDTH, "PixelFormat": "Mono8", "TriggerSelector": "FrameStart", "TriggerMode": "On"}
PORT_REGISTER, PACKET_SIZE_REGISTER, HEARTBEAT_REGISTER, TEST_REGISTER = 0xD00, 0xD04, 0x938, 0x1F0
HEADERS = 36


class Fake:
    def __init__(self):
        self.server = Aravis.GvFakeCamera.new("127.0.0.1", "GV01")
        self.camera = self.server.get_fake_camera()
        self.camera.write_register(HEARTBEAT_REGISTER, 60_000)  # Milliseconds, enough for a busy machine.
        assert self.server.is_running()

    def unplug(self):
        del self.server, self.camera

    def packets(self, block_id, value, rows=LINES):
        def header(kind, number):
            return struct.pack(">HHI", 0, block_id, kind << 24 | number)

        size = (self.camera.read_register(PACKET_SIZE_REGISTER)[1] & 0xFFFF) - HEADERS
        data = bytes([value]) * WIDTH * rows
        leader = struct.pack(">HHQIIIIIHH", 0, 1, 0, Aravis.PIXEL_FORMAT_MONO_8, WIDTH, LINES, 0, 0, 0, 0)
        parts = [(1, leader), *((3, data[at : at + size]) for at in range(0, len(data), size))]
        parts.append((2, struct.pack(">HHI", 0, 1, rows)))
        return [header(kind, number) + body for number, (kind, body) in enumerate(parts)]

    def send(self, packets):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
            for packet in packets:
                link.sendto(packet, ("127.0.0.1", self.camera.read_register(PORT_REGISTER)[1]))


def triggered(**scan):
    return ScanSession(scanner_for(ADDRESS, block_lines=LINES, features=TRIGGERED, **scan))


def summary(blocks):
    return [(block.length, None if block.pixels is None else np.unique(block.pixels).tolist()) for block in blocks]


def lost_and_wrapped_blocks_keep_later_positions(fake):
    with triggered() as session:
        session.idle(2)
        fake.send(fake.packets(65533, 10))
        session.reach(LINES)
        session.idle(7)  # The first block after the pause never comes.
        fake.send(fake.packets(65535, 30) + fake.packets(1, 40))
        session.reach(4 * LINES)
        holed = fake.packets(2, 50)
        fake.send(holed[:2] + holed[3:] + fake.packets(3, 60)[1:] + fake.packets(5, 80))
        session.reach(8 * LINES)
    values = [[10], None, [30], [40], None, None, None, [80]]
    assert summary(session.blocks) == [(LINES, value) for value in values]
    assert not any(session.problems) and not any(block.doubt for block in session.blocks)


def a_stop_in_mid_block_shows_no_old_rows(fake):
    with triggered() as session:
        session.idle(2)
        for block_id in range(1, 6):  # More than there are buffers, so each has held this defect.
            fake.send(fake.packets(block_id, 255))
            session.reach(block_id * LINES)
        slow = fake.packets(6, 20)
        fake.send(slow[:3])
        session.idle(5)
        fake.send(slow[3:] + fake.packets(7, 30, rows=11) + fake.packets(8, 40))
        session.reach(7 * LINES + 11)
    assert summary(session.blocks[5:]) == [(LINES, [20]), (11, [30]), (LINES, [40])]


def the_encoder_gives_the_direction_and_a_roll_back_is_skipped(fake):
    fake.camera.write_register(TEST_REGISTER, 1000)
    taken = []
    with triggered(encoder_counter="TestRegister", motion=lambda: taken.append(1) or Motion()) as session:
        session.idle(2)
        for block_id, count in enumerate([1032, 1064, 1032, 1064, 1096], 1):
            fake.camera.write_register(TEST_REGISTER, count)
            fake.send(fake.packets(block_id, block_id))
            wait_for(lambda sent=block_id: len(taken) == sent, "the block")
        session.reach(3 * LINES)
    assert summary(session.blocks) == [(LINES, [1]), (LINES, [2]), (LINES, [5])]
    assert {block.direction for block in session.blocks} == {"forward"}


def a_dead_camera_is_a_problem_and_its_return_an_unknown_loss(fake):
    with triggered() as session:
        session.idle(2)
        fake.send(fake.packets(1, 10))
        session.reach(LINES)
        fake.unplug()
        wait_for(lambda: session.scanner.problem, "the problem")
        assert "no longer answers" in session.scanner.problem
        fake.__init__()
        wait_for(lambda: not session.scanner.problem, "the reconnection")
        fake.send(fake.packets(1, 20))
        session.reach(3 * LINES)
    assert summary(session.blocks) == [(LINES, [10]), (LINES, None), (LINES, [20])]
    assert "unknown" in session.blocks[1].doubt


def a_camera_that_restarts_while_idle_is_set_up_again(fake):
    with triggered() as session:
        session.idle(2)
        fake.camera.set_control_channel_privilege(0)
        wait_for(lambda: any(session.problems), "the problem")
        wait_for(lambda: not session.scanner.problem, "the reconnection")
    assert "restarted" in next(filter(None, session.problems))


def a_free_running_camera_gives_each_format(fake):
    for name, channels in [("Mono16", ()), ("RGB8", (3,)), ("BayerRG8", (3,))]:
        features = {"Width": WIDTH, "PixelFormat": name, "AcquisitionFrameRate": 50}
        with ScanSession(scanner_for(ADDRESS, block_lines=LINES, features=features)) as session:
            wait_for(lambda: len(session.blocks) - len(lost_ranges(session.blocks)) > 1, name)
        pixels = next(block.pixels for block in session.blocks if block.pixels is not None)
        assert pixels.shape == (WIDTH, LINES, *channels) and pixels.dtype == np.uint8 and pixels.std() > 10


def a_setting_that_the_camera_lacks_is_named(fake):
    with ScanSession(scanner_for(ADDRESS, trigger="Line1")) as session:
        wait_for(lambda: session.problems, "the problem")
    assert "cannot set TriggerSelector to LineStart" in session.problems[0]


def it_is_a_source_of_whole_frames_too(fake):
    fake.camera.write_register(Aravis.FAKE_CAMERA_REGISTER_HEIGHT, 64)
    frames = read_frames(ADDRESS)
    frame = next(frames)
    frames.close()
    assert frame.name == ADDRESS and frame.picture.to_bgr().shape == (64, 512, 3)


if __name__ == "__main__":
    from edge.linescan.intake import gige

    gige.BUFFER_BYTES = 0
    subprocess.run(["/usr/bin/env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "ip", "link", "set", "lo", "up"], check=True)
    failures = {}
    for scene in sys.argv[1:]:
        fake = Fake()
        try:
            globals()[scene](fake)
        except Exception:
            failures[scene] = traceback.format_exc()
        gc.collect()
        vars(fake).clear()
    print(json.dumps(failures))
