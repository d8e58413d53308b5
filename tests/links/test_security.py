"""TLS, logins, and the published configuration and subscriber, against a real mosquitto."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from pydantic import ValidationError

from edge.cli.demo.broker import Broker, free_port
from edge.config import MqttConfig
from edge.core.errors import EdgeError, InputError
from edge.links.mqtt.client import try_broker
from tests.links.helpers import ROOT, STATE, link_to
from tests.rig import eventually

PASSWORDS = {"loco": "s3cret /@密", "dispatch": "reader"}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2"
    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    for name, extra in {"ca": "", "stranger": "", "broker": signed, "loco": signed}.items():
        command = f"{request} -subj /CN={name} -keyout {name}.key -out {name}.crt {extra}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "passwords").touch(0o600)
    for user, password in PASSWORDS.items():
        subprocess.run(["mosquitto_passwd", "-b", folder / "passwords", user, password], check=True)
    (folder / "password").write_text(PASSWORDS["dispatch"])
    (folder / "from_notepad").write_bytes(f"\ufeff{PASSWORDS['loco']}\r\n\r\n".encode())
    (folder / "acl").write_text((ROOT / "mosquitto/acl").read_text())
    return folder


@contextmanager
def published_broker(folder, keys, certificates=False):
    """Only its paths and ports are changed."""
    broker = Broker(folder)
    port = next(each for each in iter(free_port, None) if each != broker.port)
    text = re.sub(r"(?m)^(pid_file|log_dest|listener 1883).*", "", (ROOT / "mosquitto/mosquitto.conf").read_text())
    text = re.sub("/etc/mosquitto(/certs)?", str(keys), text).replace("/var/lib/mosquitto", str(folder))
    broker.settings = text.replace("listener 8883", f"listener {port} 127.0.0.1")
    if certificates:
        broker.settings = re.sub(r"(?m)^#(?=\w)", "", broker.settings)
    with broker:
        eventually(lambda: is_open(port))
        yield broker, f"mqtts://127.0.0.1:{port}"


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def login(keys):
    return {"username": "loco", "password_file": keys / "from_notepad", "ca_file": keys / "ca.crt"}


def test_the_published_broker_keeps_everything_for_the_published_subscriber(tmp_path, keys, outbox, caplog):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/mqtt.md").read_text(), re.S)[1]
    assert len(code.splitlines()) <= 10
    output, timed = tmp_path / "output", STATE | {"time": "noon"}

    @contextmanager
    def subscriber():
        command = [sys.executable, "-c", code, "127.0.0.1", url.rpartition(":")[2]]
        with output.open("a") as file, subprocess.Popen(command, cwd=keys, stdout=file) as process:
            try:
                yield
            finally:
                process.kill()

    with published_broker(tmp_path, keys) as (broker, url):
        with link_to(url, outbox, **login(keys)):
            with subscriber():
                eventually(lambda: outbox.add(timed) and output.read_text())
            backlog = outbox.add_all([(timed, None)] * 1200)
            eventually(lambda: not outbox.depth())
        broker.stop(), broker.start()
        eventually(lambda: is_open(int(url.rpartition(":")[2])))
        with subscriber():
            eventually(
                lambda: {f"loco {each.seq} state noon late" for each in backlog} <= set(output.read_text().split("\n"))
            )
    assert "s3cret" not in caplog.text


def test_each_mistake_is_refused_and_named(tmp_path, keys):
    with published_broker(tmp_path, keys) as (broker, url):
        try_broker(MqttConfig(url=url, **login(keys)), "loco")
        for address, unit, change, message in [
            (url, "another", {}, "let this login write rail/another/#"),
            (url, "loco", {"password_file": keys / "password"}, "refused the connection"),
            (url, "loco", {"ca_file": keys / "stranger.crt"}, "not trusted"),
            (url, "loco", {"ca_file": None}, "not trusted"),
            (url.replace("127.0.0.1", "localhost"), "loco", {}, "mismatch"),
            (url.replace("mqtts", "mqtt"), "loco", {"ca_file": None}, "mqtt:// against mqtts://"),
            (broker.url, "loco", {"ca_file": None, "username": None, "password_file": None}, "refused"),
        ]:
            with pytest.raises(EdgeError, match=message):
                try_broker(MqttConfig(url=address, **login(keys) | change), unit)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_client_certificate_is_a_login(tmp_path, keys, outbox, version):
    def holding(name):
        return {"ca_file": keys / "ca.crt", "cert_file": keys / f"{name}.crt", "key_file": keys / f"{name}.key"}

    outbox.add(STATE, bytes(300_000))
    with published_broker(tmp_path, keys, certificates=True) as (_, url):
        for wrong in holding("stranger"), login(keys):
            with pytest.raises(EdgeError):
                try_broker(MqttConfig(url=url, version=version, **wrong), "loco")
        with link_to(url, outbox, version=version, **holding("loco")):
            eventually(lambda: not outbox.depth())


@pytest.mark.parametrize(
    ("key", "name"),
    [
        ("ca_file", "absent"),
        ("ca_file", "password"),
        ("cert_file", "loco.crt"),
        ("password_file", "absent"),
        ("password_file", "passwords"),
    ],
)
def test_a_wrong_file_stops_the_start(keys, outbox, key, name):
    with pytest.raises(InputError, match=f"mqtt.{key}: .*{name}"):
        link_to("mqtts://127.0.0.1:1", outbox, **login(keys) | {key: keys / name})


@pytest.mark.parametrize(
    ("settings", "mistake"),
    [
        ({"url": "mqtt://me:pw@broker.invalid"}, "unencrypted"),
        ({"url": "mqtt://192.0.2.1", "username": "me", "password_file": "pw"}, "unencrypted"),
        ({"url": "mqtt://me:pw@127.0.0.1.invalid"}, "unencrypted"),
        ({"url": "mqtt://me:pw@broker.invalid", "allow_plain_credentials": True}, None),
        ({"url": "mqtt://broker.invalid", "version": 5}, None),
        ({"url": "mqtt://me:pw@[::1]"}, None),
        ({"url": "MQTT://me:pw@LocalHost"}, None),
        ({"url": "mqtts://me:pw@broker.invalid"}, None),
        ({"url": "mqtt://localhost", "ca_file": "ca.crt"}, "mqtts://"),
        ({"url": "mqtts://localhost", "password_file": "pw"}, "needs a username"),
        ({"url": "mqtts://me:pw@localhost", "password_file": "pw"}, "not in both"),
    ],
)
def test_a_login_goes_unencrypted_only_to_loopback_or_by_choice(settings, mistake):
    if mistake:
        with pytest.raises(ValidationError, match=mistake):
            MqttConfig(**settings)
    else:
        assert "pw" not in repr(MqttConfig(**settings))
