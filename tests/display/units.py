"""A real unit that serves its pages, with cameras whose scenes a test sets."""

import json
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from itertools import count
from types import SimpleNamespace

import numpy as np

from edge.cli.demo.broker import free_port
from tests.blobs import BLUE, make_blob_model
from tests.rig import Locomotive, eventually, motion_line
from tests.service.daemons import PATIENT, daemon
from tests.service.scenes import NetworkCamera, scene

ODD_NAME = "落石<img src=x onerror=alert(1)>"
NOTHING = np.empty(0)


def showing(person=False, rock=False):
    """Every third frame, which is enough."""

    def show(index):
        pixels = scene(index, person)
        if rock:
            pixels[280:304, 280:308] = BLUE
        return NOTHING if index % 3 else pixels

    return show


def get(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=40)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def answer(port, path):
    """None until the unit listens."""
    try:
        return json.loads(get(port, path).body)
    except ConnectionRefusedError:
        return None


def odd_model(folder):
    """Its blue blobs have a name that is no HTML."""
    model = make_blob_model()
    model.metadata.classes = ["person", ODD_NAME]
    model.save(folder / "odd.onnx")
    return folder / "odd.onnx"


@contextmanager
def cab_unit(folder):
    """The front camera has the scenes' lens, and the rear one's is not set."""
    with ExitStack() as stack:
        locomotive, port, metrics_port, numbers = stack.enter_context(Locomotive()), free_port(), free_port(), count()
        cameras = {name: stack.enter_context(NetworkCamera()) for name in ("front", "rear")}
        text = f'unit = "loco"\nstate_dir = "state"\nmetrics.port = {metrics_port}\nclips.quota_mb = 0\n'
        text += f'serial = {{port = "{locomotive.port}", motion_timeout_s = 60}}\n[display]\nport = {port}\n'
        model = odd_model(folder)
        for name, camera in cameras.items():
            camera.show = showing()
            source = camera.source.replace("framerate=30/1", "framerate=10/1")
            text += f'[[camera]]\nname = "{name}"\nmode = "cab"\nsource = "{source}"\nmodel = "{model}"\n'
            text += f'backend = "openvino"\n{PATIENT}\ncab.release_s = 0.1\ncab.frozen_s = 60\ncab.min_sight_m = 5\n'
            text += "cab.field_of_view_deg = 60\n" if name == "front" else 'faces = "reverse"\n'
        (folder / "unit.toml").write_text(text)

        def drive(speed_kmh, direction="F"):
            def is_heard():
                locomotive.write(motion_line(next(numbers), speed_kmh, direction))
                news = answer(port, "/news")
                return news and news["figures"]["speed_kmh"] == speed_kmh and news["camera"] == leading

            leading = "front" if direction == "F" else "rear"
            eventually(is_heard)

        process = stack.enter_context(daemon(folder / "unit.toml"))
        url = f"http://127.0.0.1:{port}/"
        yield SimpleNamespace(process=process, url=url, port=port, metrics_port=metrics_port, drive=drive, **cameras)
