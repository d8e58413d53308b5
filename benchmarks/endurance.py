"""Endurance

The real service with a broker, a serial line and a tiny detector. A real RTSP camera sends small H.264 pictures as fast
as they are inspected, changes their size, shows short alarms and hangs up again and again. The last twentieth of the
run is compared with the second.
"""

import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
import psutil

from benchmarks.inputs import sized
from benchmarks.rows import Row, at_most
from edge.cli.demo.broker import Broker, free_port
from tests.blobs import make_blob_model
from tests.rig import Locomotive, eventually, listening
from tests.service.daemons import daemon, scrape
from tests.service.rtsp import RtspCamera
from tests.service.scenes import scene

TIMED = False

SIZES = (208, 128), (96, 56), (80, 48)
ALARM_EVERY, ALARM_FRAMES = 150, 30
LOOKS = 8


class Sample(NamedTuple):
    frames: int
    reconnects: int
    alarms: int
    memory_mb: float
    threads: int
    descriptors: int


def footage(size):
    pictures = {
        has_person: [cv2.resize(scene(0, has_person), size) // 2 + np.uint8(8 * look) for look in range(LOOKS)]
        for has_person in (False, True)
    }
    for picture, look in zip(pictures[True], range(LOOKS), strict=True):
        picture[cv2.resize(scene(0, True), size)[..., 2] == 255] = look, 0, 255
    return lambda index: pictures[index % ALARM_EVERY < ALARM_FRAMES][index % LOOKS]


def endure(folder, frames, reconnects):
    """A sample at the end of each connection. The picture's size changes in the middle of each."""
    make_blob_model(64, 208).save(folder / "model.onnx")
    shows, port = [footage(size) for size in SIZES], free_port()
    with ExitStack() as stack:
        broker, locomotive = stack.enter_context(Broker(folder)), stack.enter_context(Locomotive())
        inbox, camera = stack.enter_context(listening(broker)), stack.enter_context(RtspCamera(shows[0]))
        (folder / "unit.toml").write_text(
            f'unit = "loco"\nstate_dir = "state"\nmqtt.url = "{broker.url}"\nserial.port = "{locomotive.port}"\n'
            f"metrics.port = {port}\nclips = {{quota_mb = 5, before_s = 1, after_s = 0.5}}\n"
            f'[[camera]]\nname = "front"\nmode = "cab"\nsource = "{camera.source}"\nmodel = "model.onnx"\n'
            'backend = "openvino"\n'
            "cab = {field_of_view_deg = 30, release_s = 0.1, confirm_s = 0.02, min_person_px = 8}\n"
        )
        process = psutil.Process(stack.enter_context(daemon(folder / "unit.toml")).pid)
        eventually(lambda: camera.connections, 280)
        inspected = alarms = 0

        def has_inspected(count):
            nonlocal inspected
            values = {sample.name: sample.value for sample in scrape(port)}
            inspected = int(values["rail_edge_frames_total"])
            camera.period_s = 1 / (values["rail_edge_frames_per_second"] * 1.3 + 30)
            time.sleep(min(max(count - inspected, 0) * camera.period_s, 1))
            return inspected >= count

        for done in range(reconnects + 1):
            for half in (1, 2):
                camera.show = shows[(2 * done + half) % len(shows)]
                wanted = max(frames * (done + half / 2) / (reconnects + 1), inspected + 5)
                eventually(partial(has_inspected, wanted), 280)
            alarms += len(inbox.find("/event/obstacle", phase="begin"))
            inbox.messages.clear()
            counts = [(time.sleep(0.02), process.num_threads(), process.num_fds())[1:] for _ in range(5)]
            memory_mb = process.memory_info().rss / 1e6
            yield Sample(inspected, done, alarms, memory_mb, *map(min, zip(*counts, strict=True)))
            if done < reconnects:
                connections = camera.connections
                camera.hang_up()
                eventually(lambda: camera.connections > connections)  # noqa: B023


def run():
    with tempfile.TemporaryDirectory() as folder:
        samples = list(endure(Path(folder), sized(100_000, 500), sized(100, 4)))
    twentieth, last = max(len(samples) // 20, 1), samples[-1]
    early, late = (
        Sample(*map(median, zip(*part, strict=True)))
        for part in (samples[twentieth : 2 * twentieth], samples[-twentieth:])
    )
    yield Row("Frames, reconnections and alarms", f"{last.frames:,}, {last.reconnects} and {last.alarms:,}")
    growth = 100 * (late.memory_mb / early.memory_mb - 1)
    yield Row("Growth of memory", growth, "%", at_most(5), memory_mb=max(each.memory_mb for each in samples))
    yield Row(f"More threads than the early {early.threads:g}", late.threads - early.threads, target=at_most(0))
    more = late.descriptors - early.descriptors
    yield Row(f"More descriptors than the early {early.descriptors:g}", more, target=at_most(0))
