import pytest

from calibration.datasets import open_dataset
from edge.model.detections import areas, iou
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile
from export.job import export_model
from export.options import Options


def assert_finds_a_labelled_person(model, shared_data):
    sample = next(each for each in open_dataset(shared_data / "coco", model.classes).evaluation if "0872" in each.name)
    picture = sample.read()
    labels = sample.labels().in_pixels(picture.width, picture.height)
    with BoxDetector(model, "openvino") as detector:
        found = detector.detect(picture)
        assert detector.step_down is None
    people = found[found.classes == model.classes.index("person")]
    assert iou(people.boxes, labels.boxes)[:, areas(labels.boxes).argmax()].max() > 0.6


def test_the_main_jobs_model_passes_the_gate_mostly_in_int8(yolo11n_int8, shared_data):
    model = ModelFile.load(yolo11n_int8)
    accuracy = model.metadata.accuracy
    assert accuracy.pictures == 400
    assert accuracy.float_map > 28
    assert accuracy.float_map - accuracy.int8_map <= 0.5
    assert len(model.metadata.lowest_steps) > 70
    assert_finds_a_labelled_person(model, shared_data)


def test_an_export_without_data_works_at_another_size(shared_data, tmp_path):
    pytest.importorskip("ultralytics")
    export_model(Options(str(shared_data / "models/yolov8n.pt"), size=(480, 480), output=tmp_path / "model.onnx"))
    model = ModelFile.load(tmp_path / "model.onnx")
    assert (model.height, model.width) == (480, 480)
    assert_finds_a_labelled_person(model, shared_data)
