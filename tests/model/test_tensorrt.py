"""The TensorRT back end, on a real GPU where there is one, and always on a simulated one."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cli import app
from edge.config import camera_from_options
from edge.core.errors import EdgeError
from edge.core.picture import BgrPicture, Region
from edge.model.backends.base import GraphRefused
from edge.model.backends.tensorrt.engine_cache import BuildInterrupted
from edge.model.detections import iou
from edge.model.detector import Detector
from edge.model.file import ModelFile
from edge.model.model_set import ModelSet
from tests.blobs import blob_scene, edited, make_nan_model
from tests.model.simulated_gpu import CudaError, Engine, Result

both_engines = pytest.mark.parametrize("batched", [False, True])


def assert_finds_blobs(detector, count=20):
    """In the order of submission, however submitting and collecting take turns."""
    waiting, random = [], np.random.default_rng(0)

    def collect():
        found, boxes = detector.collect(), waiting.pop(0)
        assert sorted(found.classes) == [0, 1]
        assert iou(found.boxes, boxes[found.classes] * 2 + [100, 30, 100, 30]).diagonal().min() > 0.9

    for seed in range(100, 100 + count):
        pixels, boxes = blob_scene(seed)
        larger = np.pad(pixels.repeat(2, 0).repeat(2, 1), ((30, 5), (100, 9), (0, 0)))
        detector.submit(BgrPicture(larger), Region(100, 30, 740, 414))
        waiting.append(boxes)
        while waiting and random.random() < 0.3:
            collect()
    while waiting:
        collect()


@both_engines
def test_int8_runs_as_cuda_graphs_on_pixels_that_the_gpu_scales(gpu, int8_model, batched):
    with Detector(int8_model, "tensorrt", batched=batched) as detector:
        assert (detector.precision, detector.step_down) == ("int8", None)
        assert (detector.backend.batch, detector.backend.scales_on) == (4 if batched else 1, "gpu")
        assert all(lane.graph is not None for lane in detector.backend._lanes)
        assert_finds_blobs(detector, 50)


def test_wrong_int8_steps_down_to_fp16(gpu, int8_model):
    with Detector(edited(int8_model, "cover/q/1", np.float32(1e-4), "cover/dq/1"), "tensorrt") as detector:
        assert detector.precision == "fp16"
        assert "self-test" in detector.step_down
        assert_finds_blobs(detector, 4)


def test_stored_engine_is_reused_and_two_detectors_share_the_gpu(gpu, int8_model, monkeypatch):
    with Detector(int8_model, "tensorrt") as first:
        monkeypatch.setattr("edge.model.backends.tensorrt.backend.build_in_child", pytest.fail)
        with Detector(int8_model, "tensorrt") as second:
            assert_finds_blobs(second, 4)
        assert_finds_blobs(first, 4)


def test_engine_with_wrong_answers_is_refused(gpu, blob_model):
    model = ModelFile.load(blob_model)
    first, second, *_ = model.metadata.known_answers
    mixed = model.metadata.model_copy(
        update={"known_answers": [first.model_copy(update={"jpeg": second.jpeg}), second]}
    )
    with pytest.raises(EdgeError, match="self-test"):
        Detector(replace(model, metadata=mixed), "tensorrt")


def test_nan_scores_are_not_lost_in_the_sort(gpu):
    with Detector(make_nan_model(), "tensorrt") as detector:
        assert detector.detect(BgrPicture(blob_scene(0)[0])).invalid


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("fault", ["no NVRTC", "not loaded", "wrong pixels"])
def test_the_cpu_scales_if_the_kernel_cannot_be_trusted(simulated, int8_model, fault, caplog):
    if fault == "no NVRTC":
        simulated.fitter.compile_for = raising(EdgeError("NVRTC cannot be loaded"))
    elif fault == "not loaded":
        simulated.cuda.module_from_buffer = raising(CudaError("no kernel image"))
    else:
        simulated.fitter.PADDING = 100
    with Detector(int8_model, "tensorrt", batched=True) as detector:
        assert (detector.precision, detector.backend.batch, detector.backend.scales_on) == ("int8", 4, "cpu")
        assert "the CPU scales" in caplog.text
        assert_finds_blobs(detector, 10)


@pytest.mark.parametrize("fault", ["refused", "out of memory", "mixed up"])
def test_views_run_singly_if_batches_fail(simulated, int8_model, fault, caplog):
    def build(graph):
        if fault == "refused" and Engine(graph).get_tensor_shape("pixels")[0] > 1:
            raise GraphRefused("no")
        return graph

    def allocate(shape, kind):
        if fault == "out of memory" and shape[0] > 1:
            raise CudaError("out of memory")
        # Every view of a batch gets the first one's answer.
        array = np.zeros(shape, kind)
        return array.view(FirstForAll) if kind is np.float32 else array

    class FirstForAll(np.ndarray):
        def __iter__(self):
            return iter([np.asarray(self)[0]] * len(self))

    simulated.backend.build_in_child, simulated.cuda.pagelocked_zeros = build, allocate
    with Detector(int8_model, "tensorrt", batched=True) as detector:
        assert (detector.precision, detector.backend.batch) == ("int8", 1)
        assert "tries single views" in caplog.text
        assert_finds_blobs(detector, 4)


def test_it_runs_without_cuda_graphs(simulated, int8_model):
    simulated.driver.cuGraphInstantiate = lambda *_: (Result.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,)
    with Detector(int8_model, "tensorrt") as detector:
        assert all(lane.graph is None for lane in detector.backend._lanes)
        assert_finds_blobs(detector, 4)


def test_a_gpu_that_stops_writing_is_blind(simulated, int8_model):
    with Detector(int8_model, "tensorrt", batched=True) as detector:
        simulated.driver.cuGraphLaunch = lambda *_: (Result.CUDA_SUCCESS,)
        assert all(found.invalid for found in detector.detect_each([BgrPicture(blob_scene(0)[0])] * 9))


@pytest.mark.parametrize(
    ("modes", "batch"), [(["cab"] * 2, 1), (["cab"] * 3, 4), (["linescan"], 4)], ids=["two cabs", "three", "portal"]
)
def test_edge_build_leaves_the_service_nothing_to_build(simulated, blob_model, modes, batch):
    built = CliRunner().invoke(app, ["build", str(blob_model), "--backend", "tensorrt"])
    assert built.stdout.count("passed its self-test") == 2
    simulated.backend.build_in_child = pytest.fail
    cameras = [
        camera_from_options(name=f"c{index}", mode=mode, source=str(blob_model), model=blob_model, backend="tensorrt")
        for index, mode in enumerate(modes)
    ]
    detectors = ModelSet(cameras)
    detectors.open()
    assert {detectors.of(camera).backend.batch for camera in cameras} == {batch}
    detectors.close()


def test_a_model_swap_never_builds_and_keeps_the_old_model(simulated, blob_model):
    camera = camera_from_options(name="c", mode="cab", source=str(blob_model), model=blob_model, backend="tensorrt")
    with closing(ModelSet([camera])) as detectors:
        detectors.open()
        simulated.backend.build_in_child = pytest.fail
        with pytest.raises(EdgeError, match="has not been built"):
            detectors.swap({"c": [make_nan_model()]}, {}, {})
        assert_finds_blobs(detectors.of(camera), 2)


def test_a_batch_build_that_crashed_is_not_tried_at_every_start(simulated, int8_model):
    batches = []

    def build(graph):
        batches.append(Engine(graph).get_tensor_shape("pixels")[0])
        if batches[-1] > 1:
            raise BuildInterrupted("killed")
        return graph

    simulated.backend.build_in_child = build
    for _ in range(2):
        Detector(int8_model, "tensorrt", batched=True).close()
    assert batches == [4, 1]
