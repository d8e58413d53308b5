import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from edge.core.errors import EdgeError
from edge.links.outbox.copies import copies
from edge.system.hardware import hardware_id
from tests.links.helpers import STATE, add_losses, fill, opened, unsent_bodies, unsent_pictures


def kept(folder):
    return [(each.type, each.seq) for each in copies(folder, None, range(1, 10**6), pictures=True)]


def test_seq_and_stream_outlast_a_restart_even_when_nothing_is_kept(tmp_path):
    with opened(tmp_path, keep_days=0) as outbox:
        stream = outbox.stream
        assert [outbox.add(STATE) for _ in range(3)] == [1, 2, 3]
        outbox.acknowledge(outbox.unsent(10))
    assert kept(tmp_path) == []
    with opened(tmp_path) as outbox:
        assert (outbox.stream, outbox.add(STATE), add_losses(outbox)) == (stream, 4, [])
    with opened(tmp_path / "other") as outbox:
        assert outbox.stream != stream


def test_a_killed_writer_loses_nothing_that_it_stored_and_leaves_no_gap(tmp_path):
    writer = (
        "import sys, pathlib; from edge.config import OutboxConfig; from edge.links.outbox import Outbox\n"
        "outbox = Outbox(pathlib.Path(sys.argv[1]), OutboxConfig())\n"
        "while True: print(outbox.add({'type': 'state'}, b'jpeg'), flush=True)"
    )
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", writer, tmp_path], stdout=subprocess.PIPE) as process:
            stored = [int(process.stdout.readline()) for _ in range(10)]
            process.kill()
    with opened(tmp_path) as outbox:
        numbers = [body["seq"] for body in unsent_bodies(outbox)]
        assert numbers == list(range(1, outbox.add(STATE)))
        assert numbers[-1] >= stored[-1] >= 20
        assert not add_losses(outbox)


def test_sent_events_stay_for_days_of_running_whatever_the_wall_clock_does(tmp_path, monkeypatch):
    with opened(tmp_path) as outbox:
        outbox.acknowledge(fill(outbox, 2)[:1])
    now = [0.0]
    for wall, still_kept in [(4e9, [1, 2]), (0, [2])]:
        monkeypatch.setattr(time, "time", lambda wall=wall: wall)
        with opened(tmp_path, clock=lambda: now[0], keep_days=2) as outbox:
            now[0] += 1.5 * 86400
            outbox.acknowledge([])
        assert [seq for _, seq in kept(tmp_path)] == still_kept


def test_a_full_outbox_accounts_for_every_event_that_it_drops(tmp_path):
    with opened(tmp_path, max_mb=0.01) as outbox:
        for _ in range(20):
            fill(outbox, 10)
            add_losses(outbox)
        assert outbox.depth() < 40
        bodies = unsent_bodies(outbox)
        outbox.acknowledge(outbox.unsent(100))
        add_losses(outbox)
        bodies += unsent_bodies(outbox)
    losses = [body for body in bodies if body["type"] == "loss"]
    assert sum(loss["events"] for loss in losses) + len(bodies) - len(losses) == 200
    named = {seq for loss in losses for seq in range(loss["first_seq"], loss["last_seq"] + 1)}
    assert named | {body["seq"] for body in bodies} == set(range(1, bodies[-1]["seq"] + 1))


def test_pictures_go_before_events_and_only_unsent_ones_are_a_loss(tmp_path):
    with opened(tmp_path, max_mb=0.025) as outbox:
        outbox.acknowledge(fill(outbox, 1, bytes(10_000)) + unsent_pictures(outbox))
        fill(outbox, 3, bytes(10_000))
        assert kept(tmp_path) == [("state", 1), ("state", 2), ("state", 3), ("state", 4), ("image", 3), ("image", 4)]
        fill(outbox, 60)
        assert (len(unsent_bodies(outbox)), unsent_pictures(outbox)) == (63, [])
        assert [(loss["reason"], loss["events"], loss["images"]) for loss in add_losses(outbox)] == [("quota", 0, 3)]


def test_copies_of_delivered_events_leave_room_for_a_new_picture(tmp_path):
    with opened(tmp_path, max_mb=0.025) as outbox:
        outbox.acknowledge(fill(outbox, 75))
        outbox.add(STATE, bytes(10_000))
        assert (len(unsent_pictures(outbox)), add_losses(outbox)) == (1, [])


def test_a_clone_on_other_hardware_sends_the_old_events_and_then_a_new_stream(tmp_path, monkeypatch):
    with opened(tmp_path) as original:
        original.acknowledge(fill(original, 3)[:1])
    monkeypatch.setattr("edge.links.outbox.hardware_id", lambda: "another")
    for _ in range(2):
        with opened(tmp_path) as clone:
            clone.add(STATE)
            numbers = [(body["stream"], body["seq"]) for body in unsent_bodies(clone)]
            assert not add_losses(clone)
    assert clone.stream != original.stream
    assert numbers == [(original.stream, 2), (original.stream, 3), (clone.stream, 1), (clone.stream, 2)]


def test_hardware_is_known_by_its_serial_number_or_else_by_a_built_in_port(tmp_path):
    def add_port(name, bus, address, kind="0"):
        port, device = tmp_path / "class/net" / name, tmp_path / "devices" / bus
        port.mkdir(parents=True), device.mkdir(parents=True)
        (port / "device").symlink_to(device)
        (port / "address").write_text(address), (port / "addr_assign_type").write_text(kind)
        return hardware_id(tmp_path)

    bare, built_in = hardware_id(tmp_path), add_port("eth0", "pci0", "48:b0")
    assert bare != built_in == add_port("modem", "usb1", "00:01") == add_port("random", "pci1", "00:02", kind="1")
    (tmp_path / "firmware/devicetree/base").mkdir(parents=True)
    (tmp_path / "firmware/devicetree/base/serial-number").write_text("1421\0")
    assert built_in != hardware_id(tmp_path) == add_port("eth1", "pci2", "00:03")


def test_two_services_cannot_share_a_folder(tmp_path):
    with opened(tmp_path), pytest.raises(EdgeError, match="another"):
        opened(tmp_path)


def test_a_state_dir_that_is_a_file_is_named(tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(EdgeError, match="state_dir"):
        opened(tmp_path / "state")


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "outbox.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(EdgeError, match="format 99"):
        opened(tmp_path)
