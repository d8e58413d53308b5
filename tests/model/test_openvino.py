import numpy as np
import pytest

from edge.core.picture import BgrPicture
from edge.model.backends import openvino, sealed_files
from edge.model.backends.base import EngineSpec
from edge.model.backends.sparse_boxes import MIN_SCORE
from edge.model.boxes import BoxNetwork
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile
from edge.model.graph import Graph
from tests.blobs import blob_scene, edited


def test_a_real_int8_model_still_has_sparse_boxes_after_the_other_rewrites(yolo11n_int8):
    rewritten = openvino._rewritten(BoxNetwork(ModelFile.load(yolo11n_int8)), EngineSpec("int8"))
    assert MIN_SCORE in [each.name for each in rewritten.graph.input]


@pytest.fixture
def compiles(monkeypatch, blob_model):
    """Opens a detector, sees that it works, and says whether it had to compile."""
    calls, compile_graph = [], openvino.compile_graph
    monkeypatch.setattr(openvino, "WORTH_KEEPING_S", 0)
    monkeypatch.setattr(openvino, "compile_graph", lambda graph: calls.append(1) or compile_graph(graph))

    def open_in(folder, model=None):
        calls.clear()
        pixels, boxes = blob_scene(1)
        with BoxDetector(model or ModelFile.load(blob_model), "openvino", cache_dir=folder) as detector:
            found = detector.detect(BgrPicture(pixels))
        assert found.boxes[np.argsort(found.classes)] == pytest.approx(boxes, abs=1)
        return bool(calls)

    return open_in


def test_a_compiled_model_is_kept_and_made_again_if_damaged(compiles, tmp_path):
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]
    (path,) = tmp_path.rglob("*.compiled")
    whole = path.read_bytes()
    for damaged in (whole[:-1], whole[:-99] + bytes(99)):
        path.write_bytes(damaged)
        assert compiles(tmp_path)
    sealed_files.write_sealed(path, b"what OpenVINO does not accept" * 9)
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_another_model_or_cpu_is_compiled_afresh_and_the_oldest_go(compiles, blob_model, tmp_path, monkeypatch):
    model = ModelFile.load(blob_model)
    other = edited(model, Graph(model.graph).producers()["inner"].input[2], np.float32([-15.49, -15.49]))
    monkeypatch.setattr(sealed_files, "KEPT", 2)
    assert compiles(tmp_path) and compiles(tmp_path, other)
    monkeypatch.setattr(openvino, "_cpu_features", frozenset)
    assert compiles(tmp_path)
    assert len(list((tmp_path / "openvino").iterdir())) == 2


def test_a_cache_that_cannot_be_written_is_no_error(compiles, tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file")
