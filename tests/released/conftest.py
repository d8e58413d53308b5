"""Files that release 0.1.0 wrote, which every later release must open. Never make them again with newer code.

`tar tf 0.1.0.tar.xz` lists them. `expected.json` holds what that release read from them.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

HARDWARE = "0123456789abcdef"


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-xf", Path(__file__).with_name("0.1.0.tar.xz"), "-C", folder], check=True)
    return folder


@pytest.fixture
def released(unpacked, tmp_path, monkeypatch):
    """A copy to change, on what passes for the unit that wrote it."""
    monkeypatch.setattr("edge.links.outbox.hardware_id", lambda: HARDWARE)
    monkeypatch.setattr("edge.cab.geometry.mounting_store.hardware_id", lambda: HARDWARE)
    return shutil.copytree(unpacked, tmp_path / "released")


@pytest.fixture(scope="session")
def expected(unpacked):
    return json.loads((unpacked / "expected.json").read_text())
