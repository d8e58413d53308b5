import json
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import edge
from edge.cab.replay import replay
from edge.config import camera_from_options
from edge.core.motion import Motion
from tests.blobs import blob_scene, make_nan_model
from tests.linescan.trains import strip
from tests.service.scenes import scene

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python.md").read_text(), re.DOTALL)
RIDE = [scene(index, person=index > 5) for index in range(14)]


@pytest.fixture
def folder(tmp_path, monkeypatch, blob_model):
    """With the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(blob_model.read_bytes())
    cv2.imwrite("street.jpg", blob_scene(0)[0])
    cv2.imwrite("train.png", strip(2))
    video = cv2.VideoWriter("ride.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 10, RIDE[0].shape[1::-1])
    for pixels in RIDE:
        video.write(pixels)
    video.release()
    return tmp_path


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda code: re.search(r"edge\.(\w+)\(", code)[1])
def test_the_manuals_examples_find_the_person(folder, example, capsys):
    exec(example, {})
    assert "person" in capsys.readouterr().out


def test_importing_changes_nothing_in_the_process():
    program = """
import logging, os, signal, threading
def state():
    loggers = logging.root, logging.getLogger("edge")
    handlers = [(list(each.handlers), each.level) for each in loggers]
    return dict(os.environ), threading.active_count(), handlers, signal.getsignal(signal.SIGINT)
import cv2  # It sets variables of its own for Qt.
before = state()
from edge import *
assert state() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True, env={"PYTHONPATH": str(Path(edge.__file__).parents[1])})


def test_a_cab_gives_what_replay_gives_although_its_array_is_reused(blob_model, tmp_path):
    for index, pixels in enumerate(RIDE):
        cv2.imwrite(tmp_path / f"{index:02}.png", pixels)
    camera = camera_from_options(name="c", mode="cab", source=str(tmp_path), model=blob_model, fps=25)
    records, array = [], np.empty_like(RIDE[0])
    with edge.Cab(blob_model) as cab:
        for index, pixels in enumerate(RIDE):
            array[:] = pixels
            verdict = cab.inspect(array, time_s=np.float64(index / 25), speed_mps=8)
            records += [verdict.record, *verdict.events]
    assert json.loads(json.dumps(records)) == json.loads(json.dumps(list(replay(camera, Motion(8.0)))))
    assert (verdict.state, verdict.objects[0].zone, verdict.distance_m) == (
        "danger",
        "track",
        verdict.record["distance_m"],
    )


@pytest.fixture(scope="module")
def cab(blob_model):
    with edge.Cab(str(blob_model)) as cab:
        cab.inspect(RIDE[0], time_s=5)
        yield cab


@pytest.mark.parametrize(
    ("image", "keys", "words"),
    [
        (RIDE[0] / 255, {}, "dtype should be uint8, not float64"),
        (RIDE[0].transpose(2, 0, 1), {}, "shape should be"),
        (RIDE[0][None], {}, "shape should be"),
        (RIDE[0][:0], {}, "sides of 1 to"),
        (None, {}, "cv2.imread"),
        ("ride.jpg", {}, "numpy array, not str"),
        (RIDE[0], {"time_s": 4.9}, "goes backwards"),
        (RIDE[0], {"time_s": float("nan")}, "number of seconds"),
        (RIDE[0], {"speed_mps": -1}, "speed_mps should be"),
        (RIDE[0], {"speed_mps": float("nan")}, "speed_mps should be"),
    ],
)
def test_a_wrong_argument_is_named_and_harms_nothing(cab, image, keys, words):
    with pytest.raises(edge.InputError, match=words):
        cab.inspect(image, **{"time_s": 6} | keys)
    assert cab.inspect(RIDE[1], time_s=5).state in ("clear", "caution")


@pytest.mark.parametrize(
    ("keys", "words"), [({"gage_m": 1}, "gauge_m"), ({"gauge_m": 1435}, "gauge_m"), ({"backend": "gpu"}, "backend")]
)
def test_a_wrong_setting_is_named(blob_model, keys, words):
    with pytest.raises(edge.InputError, match=words):
        edge.Cab(blob_model, **keys)


def test_a_detector_takes_any_layout_and_refuses_after_closing(blob_model):
    pixels, boxes = blob_scene(3)
    layouts = [
        pixels,
        np.asfortranarray(pixels),
        pixels[..., ::-1].copy()[..., ::-1],
        cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA),
    ]
    with edge.Detector(blob_model) as detector:
        for found in detector.detect_each(layouts):
            by_label = {each.label: each.box for each in found}
            assert [by_label["person"], by_label["car"]] == pytest.approx(boxes, abs=1)
        assert detector.detect(pixels[..., 0]) == []
    with pytest.raises(edge.EdgeError, match="closed"):
        detector.detect(pixels)
    with pytest.raises(edge.InputError, match="backend"):
        edge.Detector(blob_model, backend="gpu")


def test_a_detector_keeps_each_pictures_boxes_apart_when_calls_interleave(blob_model):
    pictures = [blob_scene(seed)[0] for seed in range(9)]
    with edge.Detector(blob_model) as detector:
        alone = [detector.detect(each) for each in pictures]
        assert len(set(map(str, alone))) == len(pictures)
        nested = [(found, detector.detect(pictures[0])) for found in detector.detect_each(pictures)]
        assert nested == [(found, alone[0]) for found in alone]
        both = zip(detector.detect_each(pictures), detector.detect_each(pictures[::-1]), strict=True)
        assert list(both) == list(zip(alone, alone[::-1], strict=True))
        with pytest.raises(edge.InputError, match="numpy array"):
            list(detector.detect_each([pictures[1], None]))
        assert list(detector.detect_each(np.stack(pictures))) == alone
        for not_several in (pictures[0], None):
            with pytest.raises(edge.InputError, match="iterable of images"):
                detector.detect_each(not_several)
        unread, half_read = detector.detect_each(pictures), detector.detect_each(pictures)
        next(half_read)
    for results in (unread, half_read):
        with pytest.raises(edge.EdgeError, match="closed"):
            list(results)


@pytest.mark.parametrize(("keys", "words"), [({"model": None}, "path"), ({"threshold": "0.4"}, "threshold")])
def test_a_detector_names_an_argument_of_the_wrong_type(blob_model, keys, words):
    with pytest.raises(edge.InputError, match=words):
        edge.Detector(**{"model": blob_model} | keys)


def test_nan_is_never_an_empty_list(monkeypatch):
    monkeypatch.setattr("edge.model.file.ModelFile.load", lambda path: make_nan_model())
    with edge.Detector("any") as detector, pytest.raises(edge.EdgeError, match="NaN"):
        detector.detect(blob_scene(0)[0])
