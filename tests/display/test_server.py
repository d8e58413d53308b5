"""Who is served, and that no viewer can harm another or the alarm."""

import json
import socket
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection

import pytest

from edge.cli.demo.broker import free_port
from edge.config import load_config
from edge.config.upkeep import DisplayConfig
from edge.core.errors import InputError
from edge.core.state import State
from edge.core.status import Assessment, CameraStatus
from edge.links.access import Refusal
from edge.service.display import cab_pictures, server, viewers
from edge.service.display.cab import leading_camera
from tests.display.units import answer, get
from tests.rig import eventually
from tests.service.daemons import running
from tests.service.scenes import scene
from tests.service.test_config import COMPLETE


def login(text):
    return {"Authorization": f"Basic {b64encode(text.encode()).decode()}"}


def test_pictures_are_made_only_for_a_viewer_and_stuck_viewers_hold_up_nobody(rig, monkeypatch):
    port, painters, may_paint = free_port(), [], threading.Event()

    def as_url(_):
        painters.append(threading.current_thread().name)
        may_paint.wait(40)
        return ""

    monkeypatch.setattr(cab_pictures, "as_url", as_url)
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 8)
    with running(rig.configure(top=f"display.port = {port}\n")), ExitStack() as stack:
        stack.callback(may_paint.set)
        rig.locomotive.wait_for("CLEAR")
        driver = stack.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=40)))

        def state():
            driver.request("GET", "/news")
            return json.load(driver.getresponse())["state"]

        assert state() == "clear" and not painters
        for request in (b"GET /picture HTTP/1.1\r\nHost: localhost\r\n\r\n", *[b"GET /ne"] * 12):
            stuck = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            stuck.sendall(request)
            eventually(lambda: painters and state())
        rig.camera.show = lambda index: scene(index, person=True)
        eventually(lambda: state() == "danger")
        rig.locomotive.wait_for("DANGER")
        assert painters == ["pictures_0"] and answer(port, "/news")["name"] == "person"
        eventually(lambda: sum("process_request" in each.name for each in threading.enumerate()) <= 8 + 1)

        assert get(port, "/", Host="unit.example").status == 403
        for path, status in {"/../site.py": 404, "/picture?camera=x": 400, "/settings?masks=[[1": 400}.items():
            assert get(port, path).status == status
        for query in ("masks=[[[0,0],[2,0],[1,1]]]", "masks=7", "feet=7", 'feet={"row":NaN}'):
            assert get(port, f"/settings?{query}").status == 400


def test_with_logins_every_address_needs_one_and_https_is_spoken(rig, tmp_path):
    (tmp_path / "logins").write_text("司机:eight or more\n")
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=unit -keyout - -out -"
    pem = subprocess.run([*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"], capture_output=True).stdout
    (tmp_path / "unit.pem").write_bytes(pem)
    port, context = free_port(), ssl.create_default_context(cafile=tmp_path / "unit.pem")

    def status(path, **headers):
        with closing(HTTPSConnection("127.0.0.1", port, timeout=40, context=context)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status

    keys = f'display = {{port = {port}, logins_file = "logins", https_file = "unit.pem"}}\n'
    with running(rig.configure(top=keys)):
        rig.locomotive.wait_for("CLEAR")
        # One that never begins its handshake.
        with socket.create_connection(("127.0.0.1", port)):
            for path in ("/", "/setup", "/news", "/picture", "/settings", "/driver.js"):
                assert status(path) == status(path, **login("司机:wrong")) == 401
                assert status(path, Host="unit.example", **login("司机:eight or more")) == 200


@pytest.mark.parametrize("key", ["logins_file", "https_file"])
def test_a_file_that_cannot_be_used_is_bad_input(tmp_path, key):
    (tmp_path / "empty").touch()
    for name in ("empty", "absent"):
        with pytest.raises(InputError, match=name):
            server.read_access(DisplayConfig(**{key: tmp_path / name}))


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [('address = "0.0.0.0"', "needs a logins_file"), ("port = 9477", "same port"), ('host = "::"', "unknown key")],
)
def test_a_wrong_section_is_refused(tmp_path, keys, complaint):
    (tmp_path / "unit.toml").write_text(f"{COMPLETE}[display]\n{keys}")
    with pytest.raises(InputError, match=complaint):
        load_config(tmp_path / "unit.toml")


def test_viewers_keep_their_places_and_the_network_cannot_take_the_cabs(monkeypatch):
    places = viewers.Viewers()
    monkeypatch.setattr(viewers, "GONE_S", 1000)
    for name in range(viewers.MAX_VIEWERS):
        places.admit(str(name), "192.0.2.1")
    with pytest.raises(Refusal, match="Too many"):
        places.admit("late", "192.0.2.1")
    places.admit("0", "192.0.2.1")
    places.admit("driver", "127.0.0.1")
    monkeypatch.setattr(viewers, "GONE_S", 0)
    places.admit("late", "192.0.2.1")


CLEAR, FAULT = CameraStatus(State.CLEAR), CameraStatus(State.FAULT)


def danger(urgency, distance_m):
    return CameraStatus(State.DANGER, distance_m=distance_m, urgency=urgency)


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        (CLEAR, CLEAR, "first"),
        (CLEAR, FAULT, "second"),
        (CLEAR, CameraStatus(State.FAULT, active=False), "first"),
        (FAULT, danger("notice", 90), "second"),
        (danger("notice", 20), danger("brake", 90), "second"),
        (danger("brake", 90), danger("brake", 20), "second"),
        (CameraStatus(State.FAULT, active=False), CameraStatus(State.FAULT, active=False), None),
    ],
)
def test_the_camera_that_matters_is_shown(first, second, shown):
    assert leading_camera(Assessment({"first": first, "second": second})) == shown
