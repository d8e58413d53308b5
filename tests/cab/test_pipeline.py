"""Real pixels through both networks. The detector knows only red and blue blobs, so it is blind to all of these."""

import cv2
import numpy as np
import pytest

import edge
from edge.cab.pipeline import CabPipeline
from edge.cab.replay import replay
from edge.config import camera_from_options
from edge.config.camera import SHIPPED_NETWORKS
from edge.core.motion import Motion
from edge.core.picture import BgrPicture, Frame
from edge.model.model_set import ModelSet
from edge.simulator.ride import Ride


@pytest.fixture(scope="module")
def track():
    return Ride(3, 1280, 720, person=False).frame(0)


@pytest.fixture(scope="module")
def judge(blob_model):
    camera = camera_from_options(name="c", mode="cab", source="none", model=blob_model, cab={"min_person_px": 30})
    with ModelSet([camera]) as models:
        yield lambda pixels: CabPipeline.of(camera, models).inspect(Frame(BgrPicture(pixels), 0, 0.0, 0.0))


def place_at(report, point):
    """The middle of the track at one of the record's points, and the pixels to a metre there."""
    (left, row), (right, _) = (report.record["rails"][side][point] for side in ("left", "right"))
    return round((left + right) / 2), round(row), (right - left) / 1.505


def with_crate(pixels, x, y, scale):
    pixels, half, height = pixels.copy(), round(0.7 * scale), round(1.2 * scale)
    planks = np.random.default_rng(0).integers(-25, 25, (6, 1, 1)) + np.array([[[70, 150, 170]]])
    pixels[y - height : y, x - half : x + half] = cv2.resize(planks.astype(np.uint8), (2 * half, height))
    return pixels


def test_a_crate_that_the_detector_does_not_know_is_a_danger_on_the_track_and_none_beside_it(judge, track):
    empty = judge(track)
    x, y, scale = place_at(empty, 4)
    report = judge(with_crate(track, x, y, scale))
    (found,) = report.record["objects"]
    assert (empty.state.word, report.state.word, found["label"]) == ("clear", "danger", "obstacle")
    assert report.distance_m == pytest.approx(1280 / 2 / np.tan(np.radians(30)) / scale, rel=0.15)
    assert report.sight_m <= report.distance_m and found["box"][0] < x < found["box"][2]
    assert judge(with_crate(track, round(x + 3.5 * scale), y, scale)).state.word == "clear"


def test_a_blurred_picture_has_less_sight(judge, track):
    assert judge(cv2.GaussianBlur(track, (0, 0), 5)).sight_m < judge(track).sight_m / 2


def test_a_stream_with_wide_pixels_is_judged_as_the_square_one_with_boxes_in_its_own_pixels(
    blob_model, judge, track, tmp_path
):
    x, y, scale = place_at(judge(track), 3)
    scene = with_crate(track, x, y, scale)
    cv2.imwrite(tmp_path / "narrow.png", cv2.resize(scene, (640, 720), interpolation=cv2.INTER_AREA))
    pipeline = f"filesrc location={tmp_path}/narrow.png ! pngdec ! videoconvert ! imagefreeze num-buffers=1"
    source = f"{pipeline} ! capssetter caps=video/x-raw,pixel-aspect-ratio=2/1"
    records = replay(camera_from_options(name="c", mode="cab", source=source, model=blob_model), Motion())
    frame, event, square = next(records), next(records), judge(scene)
    records.close()
    assert (frame["state"], frame["distance_m"]) == ("danger", pytest.approx(square.distance_m, rel=0.1))
    assert (
        frame["objects"][0]["box"][0] < x / 2 < frame["objects"][0]["box"][2] and event["objects"] == frame["objects"]
    )
    assert frame["rails"]["left"][0][0] == pytest.approx(square.record["rails"]["left"][0][0] / 2, rel=0.05)


def test_nan_from_the_track_network_is_a_fault(blob_model, track, monkeypatch):
    with edge.Cab(blob_model) as cab:
        network = cab._pipeline._track_network
        run = network.run
        monkeypatch.setattr(network, "run", lambda inputs: {name: each * np.nan for name, each in run(inputs).items()})
        verdict = cab.inspect(track, time_s=0)
    assert (verdict.state, verdict.reason) == ("fault", "invalid_output")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"harmless": ["Person", "car"]}, "every class of blobs is harmless"),
        ({"track_model": SHIPPED_NETWORKS["splitter"]}, "no track network"),
        ({"track_model": "absent.onnx"}, "absent.onnx"),
    ],
)
def test_networks_that_could_find_no_hazard_are_refused(blob_model, settings, words):
    with pytest.raises(edge.InputError, match=words):
        edge.Cab(blob_model, **settings)
