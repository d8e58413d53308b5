"""A back end's rewrites must leave the numbers alone."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from edge.config.camera import SHIPPED_NETWORKS
from edge.core.picture import BgrPicture
from edge.model.backends.base import EngineSpec, graph_to_run
from edge.model.backends.onnxruntime import open_session
from edge.model.backends.sparse_boxes import MIN_SCORE, compute_boxes_sparsely
from edge.model.backends.tensorrt.engine_builder import build_plan, error_logger
from edge.model.backends.tensorrt.half import spell_out_layer_norms, to_half
from edge.model.backends.unsigned import use_unsigned_activations
from edge.model.boxes import BoxNetwork
from edge.model.detections import iou
from edge.model.detector import BoxDetector
from edge.model.file import BOXES, PIXELS, SCORES, ModelFile
from edge.model.graph import Graph, tensor_types
from edge.model.known_answers import pixels_of
from edge.model.network_file import TOLERANCE, NetworkFile, relative_error
from tests.blobs import blob_scene, make_blob_model, make_int8_blob_model


@pytest.fixture(scope="module", params=["blobs", "yolo11n"])
def model(request):
    return (
        make_int8_blob_model() if request.param == "blobs" else ModelFile.load(request.getfixturevalue("yolo11n_int8"))
    )


def dense_outputs(graph, model, **inputs):
    graph.set_outputs([BOXES, SCORES])
    pixels = pixels_of(model.metadata.known_answers[0].jpeg)[None]
    return [output[0] for output in open_session(graph.to_model()).run(None, {PIXELS: pixels, **inputs})]


@pytest.mark.parametrize("min_score", [0.001, 0.25])
def test_sparse_boxes_are_the_dense_ones(model, min_score):
    boxes, scores = dense_outputs(graph_to_run(model, "float"), model)
    graph = graph_to_run(model, "float")
    assert compute_boxes_sparsely(graph)
    sparse, _ = dense_outputs(graph, model, **{MIN_SCORE: np.float32([min_score])})
    wanted = np.flatnonzero(scores.max(axis=1) >= max(min_score, np.sort(scores.max(axis=1))[-990]))
    assert len(wanted) > 0
    assert sparse[wanted] == pytest.approx(boxes[wanted], abs=0.01)


def test_unsigned_activations_are_the_same_arithmetic():
    model = make_int8_blob_model()
    graph = graph_to_run(model, "int8")
    use_unsigned_activations(graph, model.metadata.lowest_steps)
    for rewritten, plain in zip(dense_outputs(graph, model), dense_outputs(Graph(model.graph), model), strict=True):
        assert rewritten == pytest.approx(plain, abs=1e-4)


def test_openvino_finds_what_the_reference_finds(model):
    picture = BgrPicture(pixels_of(model.metadata.known_answers[0].jpeg))
    with BoxDetector(model, "openvino", 0.1) as tuned, BoxDetector(model, "onnxruntime-cpu", 0.5) as reference:
        found, expected = tuned.detect(picture), reference.detect(picture)
        assert (tuned.precision, reference.precision) == ("int8", "int8")
    assert len(expected) > 0
    assert iou(expected.boxes, found.boxes).max(axis=1).min() > 0.8


@pytest.mark.parametrize("precision", ["float", "int8"])
def test_the_half_graph_is_valid_decodes_in_single_and_builds(model, precision):
    half = to_half(graph_to_run(model, precision))
    onnx.checker.check_model(half, full_check=True)
    types = tensor_types(half)
    assert {types[conv.output[0]].elem_type for conv in Graph(half).of_type("Conv")} == {TensorProto.FLOAT16}
    assert types[BOXES].elem_type == TensorProto.FLOAT
    batch = {"float": 1, "int8": 4}[precision]
    assert build_plan(pytest.importorskip("tensorrt_rtx"), graph_to_run(model, precision, batch).to_model())


def test_tensorrts_errors_go_to_the_log_and_not_among_the_results(caplog, capfd):
    trt = pytest.importorskip("tensorrt_rtx")
    logger = error_logger(trt)
    builder = trt.Builder(logger)
    assert builder.build_serialized_network(builder.create_network(0), builder.create_builder_config()) is None
    assert "TensorRT: " in caplog.text
    assert capfd.readouterr().out == ""


def test_the_batch_is_symbolic_and_its_pictures_do_not_mix():
    session = open_session(make_blob_model().graph)
    pictures = np.stack([blob_scene(seed)[0] for seed in range(3)])
    (together,) = session.run(None, {PIXELS: pictures})
    for picture, candidates in zip(pictures, together, strict=True):
        assert candidates[:, 4] == pytest.approx(session.run(None, {PIXELS: picture[None]})[0][0, :, 4], abs=1e-6)


def test_spelled_out_layer_norm_is_layer_norm():
    values = np.random.default_rng(0).normal(3, 2, (3, 4, 8)).astype(np.float32)
    graph = Graph(make_blob_model().graph)
    graph.inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 4, 8])]
    graph.set_outputs([graph.add("LayerNormalization", ["x", values[1, 0], values[2, 0]], "y")])
    expected = open_session(graph.to_model()).run(None, {"x": values[:1]})[0]
    spell_out_layer_norms(graph)
    assert not graph.of_type("LayerNormalization")
    assert open_session(graph.to_model()).run(None, {"x": values[:1]})[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore:.*Timing cache operations are no-ops")
@pytest.mark.parametrize("spec", [EngineSpec("int8", is_cut=True), EngineSpec("fp32")], ids=str)
def test_tensorrt_builds_the_steps_down_and_takes_a_timing_cache(int8_model, spec, tmp_path):
    (timings := tmp_path / "timings").touch()
    graph = spec.graph_of(BoxNetwork(int8_model)).to_model()
    assert build_plan(pytest.importorskip("tensorrt_rtx"), graph, spec.precision, timings)
    assert timings.read_bytes()


@pytest.mark.parametrize("role", SHIPPED_NETWORKS)
def test_a_shipped_network_builds_in_tensorrt_and_is_right_in_fp16(role):
    network = NetworkFile.load(SHIPPED_NETWORKS[role])
    assert build_plan(pytest.importorskip("tensorrt_rtx"), network.graph)
    session = open_session(to_half(Graph(network.graph)))
    for answer in network.answers:
        outputs = session.run(None, {each.name: answer[each.name] for each in session.get_inputs()})
        for output, found in zip(session.get_outputs(), outputs, strict=True):
            assert relative_error(found, answer[output.name]) < TOLERANCE / 5
