from itertools import count

import pytest

from edge.cli.detect import WholeFrameInspector
from edge.core.errors import EdgeError, InputError
from edge.core.picture import BgrPicture, Frame
from edge.model.detections import Detections
from edge.model.detector import Detector
from edge.model.file import ModelFile
from edge.model.runner import FRAMES_AHEAD, Lane, LiveRunner, run_frames
from tests.blobs import blob_scene


@pytest.fixture
def detector(blob_model):
    with Detector(ModelFile.load(blob_model), "openvino") as detector:
        yield detector


def lane_of(detector, name="front"):
    return Lane(name, detector, WholeFrameInspector(detector.model.classes))


def frame(seed):
    return Frame(BgrPicture(blob_scene(seed)[0]), seed, 0.0, 0.0)


def is_of_its_own_frame(record):
    boxes = [each["box"] for each in sorted(record["detections"], key=lambda each: each["label"], reverse=True)]
    return boxes == pytest.approx(blob_scene(record["frame"])[1], abs=2)


@pytest.mark.parametrize(("is_recording", "lead"), [(True, FRAMES_AHEAD), (False, 0)])
def test_a_recording_is_read_ahead_and_a_camera_is_not(detector, is_recording, lead):
    read = []
    frames = (read.append(seed) or frame(seed) for seed in range(10))
    results = [(record, read[-1]) for record in run_frames(lane_of(detector), frames, is_recording=is_recording)]
    assert [(record["frame"], newest) for record, newest in results] == [(n, min(n + lead, 9)) for n in range(10)]
    assert all(is_of_its_own_frame(record) for record, _ in results)


def test_the_frames_before_a_damaged_one_get_their_results(detector):
    def frames():
        yield from map(frame, range(3))
        raise InputError("damaged")

    results = run_frames(lane_of(detector), frames(), is_recording=True)
    assert [next(results)["frame"] for _ in range(3)] == [0, 1, 2]
    with pytest.raises(InputError):
        next(results)


def test_busy_cameras_share_a_detector_fairly_and_get_their_own_results(detector):
    seeds = {name: count(100 * name) for name in range(7)}
    runner = LiveRunner({lane_of(detector, name): lambda name=name: frame(next(seeds[name])) for name in seeds})
    finished = [runner.step() for _ in range(21)]
    assert [lane.name for lane, _, _ in finished] == list(range(7)) * 3
    assert all(record["frame"] // 100 == lane.name and is_of_its_own_frame(record) for lane, _, record in finished)


def test_a_live_result_does_not_wait_for_another_frame(detector):
    frames = iter([frame(1)])
    runner = LiveRunner({lane_of(detector): lambda: next(frames, None)})
    assert runner.step()[2]["frame"] == 1
    assert runner.step() is None


def test_detect_passes_off_neither_nan_nor_a_truncated_list_as_an_answer():
    inspector = WholeFrameInspector(["person"])
    assert inspector.inspect(frame(0), [], [Detections.from_rows([], truncated=True)])["truncated"]
    with pytest.raises(EdgeError, match="NaN"):
        inspector.inspect(frame(0), [], [Detections.from_rows([], invalid=True)])
