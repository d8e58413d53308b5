"""The real daemon between a real RTSP camera, a mosquitto and a pseudo-terminal."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from edge.system.files import write_atomically
from tests.blobs import make_blob_model
from tests.faults.parts import Camera, CrashingBroker, Network, Port

KEEPING = "allow_anonymous true\nmax_queued_messages 0"


class Rig(ExitStack):
    def __init__(self, folder, state_dir, broker_settings="", camera_keys="", through_relay=True):
        super().__init__()
        self.state_dir, self.config, self.model = state_dir, folder / "unit.toml", folder / "model.onnx"
        self.log, self._clock = folder / "daemon.log", folder / "clock"
        self.daemon = None
        self.lives = []
        """When each daemon was started and ended."""
        make_blob_model().save(self.model)
        self.camera, self.port = Camera(folder), Port(folder / "port")
        self.camera.start(), self.callback(self.camera.kill)
        self.port.plug(), self.callback(self.port.unplug)
        self.broker = self.enter_context(CrashingBroker(folder, f"{KEEPING}\n{broker_settings}"))
        self.network = self.enter_context(Network(self.broker))
        self.callback(lambda: self.daemon and self.end_daemon())
        self.config.write_text(
            f"""unit = "loco"\nstate_dir = "{state_dir}"\nserial.port = "port"\nmetrics.enabled = false
            mqtt.url = "{(self.network if through_relay else self.broker).url}"
            [[camera]]\nname = "front"\nmode = "cab"\nsource = "{self.camera.url}"\nmodel = "model.onnx"
            backend = "openvino"\ncab = {{field_of_view_deg = 30, release_s = 0.1}}\n{camera_keys}"""
        )

    def set_clock(self, offset_s):
        """Only the daemon's wall clock; it must be set before the daemon starts, to be moved later."""
        write_atomically(self._clock, f"{offset_s:+d}".encode())

    def start_daemon(self):
        faked = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), "")),
            "FAKETIME_TIMESTAMP_FILE": str(self._clock),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }
        environment = os.environ | (faked if self._clock.exists() else {})
        with self.log.open("a") as log:
            self.daemon = subprocess.Popen(
                [sys.executable, "-m", "edge", "run", self.config], env=environment, stderr=log
            )
        self.lives.append([time.monotonic(), None])

    def end_daemon(self, gently=False):
        self.lives[-1][1] = time.monotonic()
        daemon, self.daemon = self.daemon, None
        daemon.terminate() if gently else daemon.kill()
        return daemon.wait()

    def raise_alarm(self):
        """Returns when the person appeared and when the line said so."""
        appeared = time.monotonic()
        self.camera.show("person")
        told = self.port.wait_for("DANGER")
        self.camera.show("track")
        self.port.wait_for("CLEAR")
        return appeared, told
