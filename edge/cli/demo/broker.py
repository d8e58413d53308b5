"""A mosquitto of our own on loopback, and a subscriber to it: the dispatch centre of the demo and the tests."""

import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from edge.core.errors import EdgeError

HOST = "127.0.0.1"
PATIENCE_S = 20


def find_mosquitto() -> str:
    if program := shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])):
        return program
    raise EdgeError("mosquitto is not installed: sudo apt install mosquitto")


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    """It may be stopped and started again on the same port."""

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        self.port = free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self.settings = settings
        self._file = folder / "mosquitto.conf"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        # Started by root, mosquitto would change to a user that cannot read our folder. Others ignore `user`.
        self._file.write_text(f"listener {self.port} {HOST}\nuser root\nlog_dest none\n{self.settings}\n")
        # In its own session, it outlives a Ctrl-C for long enough to take the service's last words.
        self._process = subprocess.Popen([find_mosquitto(), "-c", self._file], start_new_session=True)
        deadline = time.monotonic() + PATIENCE_S
        while self._process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            time.sleep(0.02)
        self.stop()
        raise EdgeError(f"mosquitto did not start on port {self.port}")

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def __enter__(self) -> "Broker":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Subscriber:
    """Gives every topic and payload to `on_message`, from a thread of its own."""

    def __init__(self, broker: Broker, on_message: Callable[[str, bytes], None]) -> None:
        self.client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        self._port = broker.port
        self._subscribed = threading.Event()
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = lambda _client, _data, message: on_message(message.topic, bytes(message.payload))

    def __enter__(self) -> "Subscriber":
        self.client.connect(HOST, self._port)
        self.client.loop_start()
        if not self._subscribed.wait(PATIENCE_S):
            raise EdgeError("the broker did not accept a subscription")
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()
        self.client.loop_stop()
