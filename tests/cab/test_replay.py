import cv2
import numpy as np
import pytest

from edge.cab.replay import replay
from edge.config import camera_from_options
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.model.file import ModelFile
from edge.simulator.ride import Ride
from tests.blobs import RED


@pytest.fixture(scope="module")
def camera(blob_model, tmp_path_factory):
    folder, ride = tmp_path_factory.mktemp("ride"), Ride(0, 640, 384, fps=30, person=False)
    for index in range(12):
        pixels = ride.frame(index)
        if index >= 5:
            pixels[216:256, 304:336] = RED
        cv2.imwrite(str(folder / f"{index:02}.png"), pixels)
    return camera_from_options(name="front", mode="cab", source=str(folder), model=blob_model, fps=30.0)


def test_reading_ahead_changes_no_result(camera, monkeypatch):
    ahead = list(replay(camera, Motion()))
    monkeypatch.setattr("edge.model.runner.FRAMES_AHEAD", 0)
    assert list(replay(camera, Motion())) == ahead
    assert (ahead[0]["state"], ahead[-1]["state"]) == ("clear", "danger")


def test_a_model_of_wagons_is_refused(camera, tmp_path):
    model = ModelFile.load(camera.model)
    ModelFile(model.graph, model.metadata.model_copy(update={"view": "wagon"})).save(tmp_path / "wagons.onnx")
    with pytest.raises(InputError, match="looks at wagons"):
        next(replay(camera.model_copy(update={"model": tmp_path / "wagons.onnx"}), Motion()))


def test_the_video_shows_each_frame_with_its_state(camera, tmp_path):
    *_, last = replay(camera, Motion(5.0), tmp_path / "out.mp4")
    assert last["time_to_impact_s"] == pytest.approx(last["distance_m"] / 5, abs=0.1)
    video = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (12, 30)
    strongest = [np.median(video.read()[1][10:36, 8:60], axis=(0, 1)).argmax() for _ in range(12)]
    assert (strongest[0], strongest[-1]) == (1, 2), "green, then red"


@pytest.mark.parametrize("name", ["out.txt", "absent/out.mp4", "ride.mp4"])
def test_a_bad_place_for_the_video_is_refused(camera, tmp_path, name):
    Ride(0, 64, 64, fps=0.1).write_video(tmp_path / "ride.mp4")
    with pytest.raises(InputError, match="the video"):
        next(replay(camera.model_copy(update={"source": str(tmp_path / "ride.mp4")}), Motion(), tmp_path / name))
