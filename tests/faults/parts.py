"""What stands around the daemon, each with a way to fail."""

import json
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge.cli.demo.broker import HOST, Broker, free_port
from edge.cli.demo.pseudo_terminal import PseudoTerminal
from edge.system.worker import Worker
from tests.rig import eventually, parse_line
from tests.service.scenes import scene


class Camera:
    def __init__(self, folder):
        looks = {"track": scene(0), "person": scene(0, person=True), "covered": scene(0) // 64}
        self._scenes = folder / "scenes.npz"
        np.savez(self._scenes, **{name: cv2.cvtColor(look, cv2.COLOR_BGR2YUV_I420) for name, look in looks.items()})
        self._port = free_port()
        self.url = f"rtsp://{HOST}:{self._port}/cab"

    def start(self):
        command = [sys.executable, Path(__file__).with_name("camera.py"), str(self._port), self._scenes]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)

    def kill(self):
        with self.process:
            self.process.kill()

    def show(self, name):
        self.process.stdin.write(f"{name}\n".encode())


class CrashingBroker(Broker):
    def save(self):
        self._process.send_signal(signal.SIGUSR1)

    def kill(self):
        self._process.kill()
        self._process.wait()


class Network(Worker):
    """Relays to the broker. When `silent` it holds all bytes back, and when `broken` it ends every connection."""

    def __init__(self, broker):
        super().__init__("network")
        self.condition = "sound"
        self._broker = HOST, broker.port
        self._server = socket.create_server((HOST, 0))
        self.url = f"mqtt://{HOST}:{self._server.getsockname()[1]}"
        self._peers = {}

    def run(self):
        with self._server:
            while not self.stopping.is_set():
                for end in list(self._peers) if self.condition == "broken" else ():
                    self._hang_up(end)
                watched = [] if self.condition == "silent" else [self._server, *self._peers]
                for end in select.select(watched, [], [], 0.05)[0]:
                    self._accept() if end is self._server else self._relay(end)
        for end in list(self._peers):
            self._hang_up(end)

    def _accept(self):
        near = self._server.accept()[0]
        try:
            far = socket.create_connection(self._broker)
        except OSError:
            near.close()
        else:
            self._peers |= {near: far, far: near}

    def _relay(self, end):
        with suppress(OSError):
            if self.condition != "broken" and (content := end.recv(2**16)):
                self._peers[end].sendall(content)
                return
        self._hang_up(end)

    def _hang_up(self, end):
        if other := self._peers.pop(end, None):
            del self._peers[other]
            end.close(), other.close()


class Port:
    """An adapter that returns under another device name, behind the same link."""

    def __init__(self, path):
        self.path, self.is_plugged = path, False
        self.lines = []
        """The time and the state of each."""

    def plug(self):
        self._terminal = PseudoTerminal(lambda text: self.lines.append((time.monotonic(), parse_line(text).state)))
        self._terminal.start()
        self.path.symlink_to(self._terminal.port)
        self.is_plugged = True

    def unplug(self):
        self.is_plugged = False
        self.path.unlink(missing_ok=True)
        self._terminal.__exit__()

    def wait_for(self, *states):
        """The time of the first line from now on that has one of them."""
        known = len(self.lines)
        return eventually(lambda: next((at for at, state in self.lines[known:] if state in states), None), 90)


class Centre:
    """A subscriber with a lasting session."""

    def __init__(self, broker, topics=("rail/#",)):
        self.events, self.statuses, self.pictures = [], [], set()
        self.arrivals = {}
        subscribed = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, "centre", clean_session=False)
        client.on_connect = lambda *_: client.subscribe([(topic, 1) for topic in topics])
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = self._receive
        client.reconnect_delay_set(1, 1)
        client.connect(HOST, broker.port)
        client.loop_start()
        eventually(lambda: subscribed)

    def _receive(self, _client, _data, message):
        kind, *rest = message.topic.split("/")[2:]
        if kind == "image":
            self.pictures.add((rest[0], int(rest[1])))
        elif kind == "status":
            self.statuses.append(json.loads(message.payload))
        elif kind == "event":
            event = json.loads(message.payload)
            self.arrivals.setdefault((event["stream"], event["seq"]), time.monotonic())
            self.events.append(event)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
