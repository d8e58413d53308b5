import json
import re
import signal
import subprocess
import sys

import cv2
import pytest

from edge import cli
from edge.cli.demo import models
from edge.core.version import __version__
from tests.service.scenes import NetworkCamera, write_pictures

EDGE = [sys.executable, "-m", "edge"]


@pytest.fixture
def edge(monkeypatch, capsys):
    def edge(*arguments):
        monkeypatch.setattr(sys, "argv", ["edge", *map(str, arguments)])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code, *capsys.readouterr()

    return edge


@pytest.fixture
def ride(tmp_path):
    return write_pictures(tmp_path / "ride", [False, True, False, False])


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_help_loads_no_heavy_library():
    check = "import sys, edge.cli; print({'numpy', 'cv2', 'pydantic', 'onnx', 'gi'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"


def test_the_version_is_printed(edge):
    assert edge("--version")[:2] == (0, f"rail-edge {__version__}\n")


def test_build_says_what_it_did(edge, blob_model):
    status, out, _ = edge("build", blob_model, "--backend", "openvino")
    assert status == 0 and "passed its self-test on openvino in float" in out


def test_detect_prints_a_json_line_for_each_frame_of_each_source(edge, blob_model, ride):
    status, out, _ = edge("detect", blob_model, ride, ride / "001.png")
    found = records(out)
    assert status == 0
    assert [(each["source"][-7:], each["frame"], len(each["detections"])) for each in found] == [
        ("000.png", 0, 0),
        ("001.png", 1, 1),
        ("002.png", 2, 0),
        ("003.png", 3, 0),
        ("001.png", 0, 1),
    ]
    assert found[1]["detections"][0]["label"] == "person"
    assert found[1]["detections"][0]["box"] == pytest.approx([304, 200, 336, 240], abs=3)


def test_a_terminal_gets_words(edge, blob_model, ride, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "001.png frame 1: 1 person\n" in edge("detect", blob_model, ride)[1]
    out = edge("replay", "--mode", "cab", "--model", blob_model, ride)[1]
    person = r"person \(track, \d+ m assumed"
    assert re.search(rf"0:01.0 frame 1: DANGER brake, {person}\).*\n  obstacle 1 begin: {person}, brake\)\n", out)


def test_replay_takes_options_or_a_configuration(edge, blob_model, ride, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unit.toml").write_text(
        f'unit = "u"\nstate_dir = "state"\n[[camera]]\nname = "front"\nmode = "cab"\nsource = "csi://0"\n'
        f'model = "{blob_model}"\ncab.min_sight_m = 1000'
    )

    def states(*options):
        return [each["state"] for each in records(edge("replay", *options, "ride")[1]) if each["type"] == "frame"]

    assert states("--mode", "cab", "--model", blob_model, "--fps", 1) == ["clear", "danger", "danger", "clear"]
    assert states("--config", "unit.toml", "--fps", 1) == ["caution", "danger", "danger", "caution"]
    assert "danger" not in states("--config", "unit.toml", "--fps", 30)
    first = records(edge("replay", "--config", "unit.toml", "--speed", 36, "ride")[1])[0]
    assert first["stopping_distance_m"] == 130
    assert not (tmp_path / "state").exists()
    assert "no camera is named" in edge("replay", "--config", "unit.toml", "--camera", "rear", "ride")[2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("detect MODEL absent.jpg", "absent.jpg: no such file"),
        ("detect absent.onnx RIDE", "cannot read the model"),
        ("detect MODEL RIDE --threshold 7", "threshold"),
        ("replay RIDE", "give --mode and --model"),
        ("replay --mode cab --model MODEL --fps 0 RIDE", "fps: should be greater than 0"),
        ("run absent.toml", "cannot read absent.toml"),
        ("run MODEL", "not UTF-8"),
        ("demo --model MODEL --source absent.mp4", "absent.mp4: no such file"),
    ],
)
def test_bad_input_is_one_message_and_status_2(edge, blob_model, ride, command, message):
    status, out, error = edge(*({"MODEL": blob_model, "RIDE": ride}.get(word, word) for word in command.split()))
    assert (status, out) == (2, "")
    assert message in error


@pytest.mark.parametrize("end", [lambda process: process.stdout.close(), lambda process: process.send_signal(2)])
def test_a_closed_pipe_and_ctrl_c_are_quiet(blob_model, end):
    with NetworkCamera() as camera:
        # Tests that were started in the background of a script would hand down an ignored Ctrl-C.
        command = ["env", "--default-signal=INT", *EDGE, "detect", blob_model, camera.source]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert json.loads(process.stdout.readline())["detections"] == []
            end(process)
            assert process.stderr.read().strip() == b""


def test_the_demo_shows_both_links_and_leaves_a_video(edge, blob_model, tmp_path):
    ride = write_pictures(tmp_path / "ride", [False, True, True])
    status, out, _ = edge("demo", "--model", blob_model, "--source", ride, "-o", tmp_path / "out")
    assert status == 0
    assert ",DANGER," in out and "rail/demo/event/obstacle" in out
    assert "The driver's page is at http://127.0.0.1:" in out
    video = cv2.VideoCapture(str(tmp_path / "out" / "annotated.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) >= 2
    video.read()
    blue, green, red = video.read()[1][-10, 320].astype(int)
    assert red > max(blue, green) + 20, "the corridor is drawn in red"


def test_the_demo_exports_a_checkpoint_once_and_again_when_it_changes(tmp_path, monkeypatch):
    exported = []
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".cache/rail-edge").mkdir(parents=True)
    monkeypatch.setattr(models, "_export", lambda _, path: exported.append(path) or path.touch())
    checkpoint = tmp_path / "best.pt"
    for name in ("facebook/detr-resnet-50", str(checkpoint)) * 2:
        assert models.model_file_for(name).exists()
    checkpoint.touch()
    assert models.model_file_for(str(checkpoint)) == exported[2] != exported[1]
