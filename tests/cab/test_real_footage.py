from edge.cab.pipeline import CabPipeline
from edge.model.model_set import ModelSet
from edge.model.runner import run_frames
from edge.sources import read_frames
from tests.rig import camera_config


def states(model, video, is_wanted):
    frames = (frame for frame in read_frames(str(video)) if is_wanted(frame.index))
    camera = camera_config().model_copy(update={"model": model})
    with ModelSet([camera]) as models:
        reports = run_frames(CabPipeline.of(camera, models), frames, is_recording=True)
        return {report.record["frame"]: report.record["state"] for _, report in reports}


def test_the_station_is_clear_until_the_crossing_is_used(yolo11n_int8, shared_data):
    seen = states(yolo11n_int8, shared_data / "cab/station.mp4", lambda index: index % 15 == 2)
    # A caption covers the track in the first frames.
    assert {seen[2], seen[17]} <= {"clear", "caution"}
    assert {seen[index] for index in range(32, 255, 15)} == {"clear"}  # Then a far cyclist crosses.
    car, pedestrian, cyclists = 332, 452, 572
    assert seen[car] == seen[pedestrian] == seen[cyclists] == "danger"


def test_scenery_that_the_model_takes_for_a_train_gives_no_danger(yolo11n_int8, shared_data):
    seen = states(yolo11n_int8, shared_data / "cab/clear.mp4", lambda index: 40 <= index < 115 or 415 <= index < 440)
    assert "clear" in seen.values()
    assert set(seen.values()) <= {"clear", "caution"}
