"""On a folder with the files that a Jetson has."""

import pytest

from edge.cli.check import jetson
from edge.cli.check.links import check_port
from edge.config import Config

NANO = "15W 25W MAXN_SUPER"
AGX = "MAXN MODE_15W MODE_30W MODE_50W"
RULE = 'ENV{PRODUCT}=="1a86/7523/*", ENV{BRLTTY_BRAILLE_DRIVER}="bm", GOTO="brltty_usb_run"\n'
ADAPTER = {"sys/bus/usb/devices/1-2:1.0/uevent": "DEVTYPE=usb_interface\nPRODUCT=1a86/7523/264\n"}
BRLTTY = {"usr/lib/udev/rules.d/85-brltty.rules": RULE}


@pytest.fixture
def system(tmp_path, monkeypatch):
    def make(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    monkeypatch.setattr(jetson, "ROOT", tmp_path)
    return make


@pytest.mark.parametrize(
    ("names", "in_use", "advised"),
    [(NANO, 0, 1), (NANO, 1, None), (NANO, 2, None), ("15W 7W", 0, None), ("10W 7W_AI", 1, 0), (AGX, 2, 3)],
)
def test_a_power_mode_below_the_modules_highest_budget_is_named(system, names, in_use, advised):
    table = "".join(f"< POWER_MODEL ID={number} NAME={name} >\n" for number, name in enumerate(names.split()))
    table += "# < POWER_MODEL ID=9 NAME=99W >\n"
    system({"etc/nvpmodel.conf": table, "var/lib/nvpmodel/status": f"pmode:{in_use:04} fmode:quiet"})
    (result,) = jetson.check_power_mode()
    assert names.split()[in_use] in result.text
    assert result.status == ("ok" if advised is None else "warning")
    assert advised is None or f"nvpmodel -m {advised}" in result.remedy


def test_another_computer_has_no_power_mode(system):
    assert not list(jetson.check_power_mode())


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        (ADAPTER | BRLTTY, "apt remove brltty"),
        (ADAPTER, "ch341"),
        (ADAPTER | BRLTTY | {"etc/udev/rules.d/85-brltty.rules": f"#{RULE}"}, "ch341"),
        (ADAPTER | BRLTTY | {"sys/bus/usb/devices/1-2:1.0/ttyUSB1/uevent": ""}, "plug the adapter in"),
        (BRLTTY, "plug the adapter in"),
    ],
)
def test_a_missing_port_is_put_down_to_brltty_only_if_that_has_the_adapter(system, tmp_path, files, remedy):
    system(files)
    camera = {"name": "front", "mode": "cab", "source": "csi://0", "model": "model.onnx"}
    config = Config.model_validate(
        {"unit": "u", "state_dir": tmp_path, "camera": [camera], "serial": {"port": tmp_path / "ttyUSB0"}}
    )
    (result,) = check_port(config, "serial")
    assert result.status == "failed"
    assert remedy in result.remedy
