import sys

import pytest

from tests.upkeep.jetpack import BSP, Jetson, can_lay_files_over, make_index

INSTALL = "scripts/install --unit loco --mode cab --source csi://0 --gauge 1435 --vehicle-width 3 --mqtt '' --serial ''"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    if sys.version_info[:2] != (3, 10) or sys.base_prefix == "/usr":
        pytest.skip("needs a Python 3.10 that is not the system's")
    if not can_lay_files_over(tmp_path_factory.mktemp("trial")):
        pytest.skip("needs root, namespaces and overlay mounts")
    return make_index(tmp_path_factory.mktemp("index"))


def succeeds(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_stock_jetpack_6_gets_what_it_lacks_and_builds_pycuda(tmp_path, index):
    unit = Jetson(tmp_path, index, "R36")
    assert "Installed" in succeeds(unit.run(INSTALL))
    installed = {path.read_text().strip() for path in (unit.files / "var/installed").iterdir()}
    assert installed == {f"nvidia-l4t-dla-compiler={BSP}", f"nvidia-l4t-gstreamer={BSP}"}
    stand_in = "printf '#!/bin/sh\\necho $(id -un) $CACHE_DIRECTORY $*' >/opt/rail-edge/current/bin/edge-bench"
    assert succeeds(unit.run(f"{stand_in}; rail-edge bench a.onnx")) == "rail-edge /var/cache/rail-edge a.onnx\n"


def test_jetpack_7_installs_from_wheels_and_a_release_that_fails_its_trial_replaces_nothing(tmp_path, index):
    unit = Jetson(tmp_path, index, "R39")
    succeeds(unit.run("scripts/install --make-wheels wheels"))
    from_wheels = f"PIP_FIND_LINKS= {INSTALL} --wheels wheels"
    assert "Installed" in succeeds(unit.run(from_wheels))
    releases = "readlink /opt/rail-edge/current; ls /opt/rail-edge"
    working = succeeds(unit.run(releases))

    (unit.site / "tensorrt.py").write_text("raise ImportError('libnvinfer.so.10: cannot open shared object file')")
    (unit.site / "sitecustomize.py").unlink()
    failed = unit.run(from_wheels)
    assert (failed.returncode, "Installed" in failed.stdout, "Traceback" in failed.stderr) == (1, False, False)
    for words in "TensorRT: libnvinfer.so.10", "python3-libnvinfer", "the hardware decoder", "nvidia-l4t-gstreamer":
        assert words in failed.stderr
    assert succeeds(unit.run(releases)) == working
