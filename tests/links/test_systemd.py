import shutil
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from edge.system import systemd

FOLDER = Path(__file__).parents[2] / "systemd"


@pytest.fixture
def manager(monkeypatch):
    name = uuid.uuid4().hex
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(20)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
        yield manager


def test_the_start_timeout_is_extended_again_and_again(manager, monkeypatch):
    monkeypatch.setattr(systemd, "EXTENSION_S", 1)
    with systemd.StartExtension():
        assert [manager.recv(100) for _ in range(2)] == [b"EXTEND_TIMEOUT_USEC=1000000"] * 2


def test_a_start_that_hangs_is_left_to_systemd(manager, monkeypatch):
    monkeypatch.setattr(systemd, "EXTENSION_S", 0.03)
    monkeypatch.setattr(systemd, "LONGEST_START_S", 0.02)
    with systemd.StartExtension() as extension:
        extension.join(20)
        assert not extension.is_alive()


def test_the_watchdog_is_fed_no_more_often_than_it_needs(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "3600000000")
    watchdog = systemd.Watchdog()
    for _ in range(3):
        watchdog.feed()
    systemd.notify("STOPPING=1")
    assert [manager.recv(100) for _ in range(2)] == [b"WATCHDOG=1", b"STOPPING=1"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    unit = tmp_path / "rail-edge.service"
    unit.write_text((FOLDER / unit.name).read_text().replace("/opt/rail-edge/current/bin/edge", sys.executable))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0
    assert unit.name not in result.stdout + result.stderr


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_unit_is_hardened_but_hides_no_device():
    unit = FOLDER / "rail-edge.service"
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25", unit]
    assert subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0
    keys = {line.partition("=")[0] for line in unit.read_text().splitlines()}
    assert not keys & {"PrivateDevices", "ProtectClock", "DeviceAllow", "DevicePolicy", "PrivateTmp", "PrivateUsers"}


def test_the_watchdog_is_lenient_for_one_step(manager, monkeypatch):
    monkeypatch.setenv("WATCHDOG_USEC", "10000000")
    with systemd.Watchdog().lenient():
        assert manager.recv(100) == b"WATCHDOG_USEC=120000000"
    assert manager.recv(100) == b"WATCHDOG_USEC=10000000"
