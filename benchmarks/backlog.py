"""Draining a backlog.

The daemon of the fault benchmark watches its camera while 100,000 stored events go to a mosquitto on loopback, which
lets 20 be in flight, as by default. The drain is timed from the broker's start until a subscriber has them all. A
simulated person steps onto the track again and again, first with the backlog and then without. Those times run from the
person's appearance, so they include the camera and the alarm's confirmation.
"""

import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.inputs import sized
from benchmarks.rows import Row, at_least
from benchmarks.timing import peak_mb
from edge.config import OutboxConfig
from edge.core.events import Event, Moment, Origin
from edge.core.motion import Motion
from edge.links.outbox import Outbox
from tests.faults.parts import Centre
from tests.faults.rig import Rig
from tests.rig import eventually

TIMED = True
BATCH = 1000
# For the daemon to find the broker.
SETTLING_S = 2


def fill(folder, count):
    event = Event("fault", {"part": "camera", "active": True, "reason": "no_frames"})
    body = Origin("loco", {}, False).body(event, "front", "yolo11n@0123456789ab", Moment(Motion(), 0, 0))
    with closing(Outbox(folder, OutboxConfig())) as outbox:
        for start in range(0, count, BATCH):
            outbox.add_all([(body, None)] * min(BATCH, count - start))


def alarm(rig, centre):
    """Milliseconds to the serial line and to the subscriber."""
    known = len(centre.events)
    appeared, told = rig.raise_alarm()
    event = eventually(lambda: next((each for each in centre.events[known:] if each["phase"] == "begin"), None))
    return (told - appeared) * 1000, (centre.arrivals[event["stream"], event["seq"]] - appeared) * 1000


def measure(folder, count):
    fill(folder / "state", count)
    with ThreadPoolExecutor(1) as pool, Rig(folder, folder / "state", through_relay=False) as rig:
        # The backlog begins to flow only when the daemon is at work.
        rig.broker.stop(), rig.start_daemon(), rig.port.wait_for("CLEAR"), rig.broker.start()
        command = f"mosquitto_sub -h 127.0.0.1 -p {rig.broker.port} -q 1 -t rail/+/event/fault -F %t -C {count}"
        reader = rig.enter_context(subprocess.Popen(command.split(), stdout=subprocess.DEVNULL))
        rig.callback(reader.kill)
        started, drained = time.monotonic(), pool.submit(lambda: (reader.wait(), time.monotonic())[1])
        centre = rig.enter_context(closing(Centre(rig.broker, ["rail/+/event/obstacle"])))
        time.sleep(SETTLING_S)
        busy = []
        while not (busy and drained.done()):
            assert time.monotonic() - started < 60 + count / 100, "part of the backlog has not arrived"
            busy.append(alarm(rig, centre))
        calm = [alarm(rig, centre) for _ in range(sized(20, 3))]
        memory_mb = peak_mb(rig.daemon.pid)
    return drained.result() - started, memory_mb, {"while draining": busy, "without a backlog": calm}


def run():
    count = sized(100_000, 5000)
    with tempfile.TemporaryDirectory() as folder:
        took_s, memory_mb, alarms = measure(Path(folder), count)
    yield Row(f"A backlog of {count:,}", count / took_s, "events/s", at_least(1000), memory_mb=memory_mb)
    for index, place in enumerate(("the serial line", "a subscriber")):
        for title, pairs in alarms.items():
            times = [pair[index] for pair in pairs]
            figures = f"{statistics.median(times):.0f} / {max(times):.0f} ms"
            yield Row(f"An alarm to {place} {title}, median / worst of {len(times)}", figures)
