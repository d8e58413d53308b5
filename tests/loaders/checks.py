"""What every family's network must pass."""

from contextlib import closing

import cv2
import numpy as np
import onnx
import pytest

from calibration.placement import find_groups, insert_quantisers
from edge.core.picture import BgrPicture
from edge.model.backends.base import EngineSpec, graph_to_run
from edge.model.backends.onnxruntime import open_session
from edge.model.backends.openvino import OpenVinoBackend
from edge.model.backends.tensorrt.engine_builder import build_plan
from edge.model.boxes import BoxNetwork, candidates_from, start_picture
from edge.model.file import BOXES, PIXELS, SCORES, Metadata, ModelFile
from edge.model.fitting import fitted
from edge.model.graph import Graph
from export.assembly import assemble
from export.network import OPSET, Colours

BATCH = 4


def patterns(size, count=3):
    """Smooth colours with some grain, blue first."""
    random = np.random.default_rng(0)
    coarse = [cv2.resize(random.integers(0, 200, (5, 7, 3), np.uint8), size[::-1]) for _ in range(count)]
    return np.stack(coarse) + random.integers(0, 56, (count, *size, 3), np.uint8)


def photographs(shared_data, network, count=3):
    paths = sorted((shared_data / "coco/images/val").iterdir())[:count]
    return np.stack([fitted(BgrPicture(cv2.imread(str(path))), *network.size, network.fit) for path in paths])


def planes(pixels, mean=0, deviation=255):
    """What the original framework takes: red first, and normalised."""
    return np.ascontiguousarray(((pixels[..., ::-1] - np.array(mean)) / deviation).transpose(0, 3, 1, 2), np.float32)


def corners_of(boxes):
    return np.concatenate([boxes[..., :2] - boxes[..., 2:4] / 2, boxes[..., :2] + boxes[..., 2:4] / 2], -1)


def assembled(network, colours=None):
    return assemble(network, colours or network.colours or Colours())


def run(network, pixels, colours=None):
    """The boxes and scores inside the assembled graph."""
    graph = Graph(assembled(network, colours))
    graph.set_outputs([BOXES, SCORES])
    return open_session(graph.to_model()).run(None, {PIXELS: pixels})


def assert_matches(network, pixels, boxes, scores, colours=None):
    assert np.ptp(scores, axis=0).max() > 2e-3, "the reference hardly depends on the picture"
    found_boxes, found_scores = run(network, pixels, colours)
    if network.family in ("rt-detr", "d-fine"):  # Their queries come out of a sort, with near ties.
        nearest = np.abs(found_boxes[:, None] - boxes[:, :, None]).max(axis=3).argmin(axis=2)[..., None]
        found_boxes, found_scores = (np.take_along_axis(found, nearest, 1) for found in (found_boxes, found_scores))
    np.testing.assert_allclose(found_scores, scores, atol=2e-4)
    np.testing.assert_allclose(found_boxes, boxes, atol=0.02, rtol=1e-3)


def largest_errors(model, pixels, expected, count):
    """Of score and of box, between the picture's best few of the expected detections and the float model's nearest."""
    (candidates,) = open_session(graph_to_run(model, "float").to_model()).run(None, {PIXELS: pixels})
    errors = []
    for row in expected[:count].to_rows():
        misses = np.abs(candidates[0] - row)
        nearest = misses[(misses * [1, 1, 1, 1, 100, 1e4]).sum(axis=1).argmin()]
        errors.append((nearest[4] + nearest[5], nearest[:4].max()))
    return np.max(errors, axis=0)


def assert_portable(network):
    """It is valid ONNX, and the OpenVINO back end gives for one picture what onnxruntime gives for it in a batch."""
    model, pixels = assembled(network), patterns(network.size)
    onnx.checker.check_model(model, full_check=True)
    assert [entry.version for entry in model.opset_import] == [OPSET]
    (expected,) = open_session(model).run(None, {PIXELS: pixels})
    metadata = Metadata(name="test", family=network.family, classes=["any"] * network.scores_shape[1])
    with closing(OpenVinoBackend(BoxNetwork(ModelFile(model, metadata)), EngineSpec("float"), None)) as backend:
        start_picture(backend, 0, BgrPicture(pixels[2]), 0)
        found = candidates_from(backend.finish(0), 0)
    np.testing.assert_allclose(found.scores, expected[2, :, 4], atol=1e-3)
    assert np.abs(found.boxes[:5] - expected[2, 0, :4]).max(axis=1).min() < 0.1
    assert_slots_agree(model, network.size)


def assert_slots_agree(model, size):
    """With the batch fixed, as for an engine, each picture gets in every slot the answer that it gets alone."""
    pixels = patterns(size, BATCH)
    alone, together = (open_session(with_batch(model, batch).to_model()) for batch in (1, BATCH))
    expected = np.concatenate([alone.run(None, {PIXELS: picture[None]})[0] for picture in pixels])
    assert np.abs(np.diff(expected[..., 4], axis=0)).max(axis=1).min() > 1e-4, "two pictures get the same answer"
    for turn in range(BATCH):
        (found,) = together.run(None, {PIXELS: np.roll(pixels, turn, axis=0)})
        for rows, wanted in zip(found, np.roll(expected, turn, axis=0), strict=True):
            np.testing.assert_allclose(rows[:, 4], wanted[:, 4], atol=2e-5)
            # Near ties may come in either order.
            misses = np.abs(rows - wanted[:20, None]) * [1, 1, 1, 1, 100, 1]
            assert misses.max(axis=2).min(axis=1).max() < 0.05


def with_batch(model, batch):
    graph = Graph(model)
    graph.fix_batch(batch)
    return graph


def assert_tensorrt_builds(network):
    tensorrt = pytest.importorskip("tensorrt_rtx")
    graph = with_batch(assembled(network), BATCH)
    assert build_plan(tensorrt, graph.to_model())
    groups = find_groups(graph)
    assert groups
    insert_quantisers(graph, groups, dict.fromkeys(groups, 0.05))
    onnx.checker.check_model(graph.to_model(), full_check=True)
    assert build_plan(tensorrt, graph.to_model())


def enliven(model, run_model):
    """Freshly initialised detectors answer alike for any picture. This makes each layer pass its input on."""
    import torch

    def standardise(layer, _, output):
        spread = output.std().clamp(min=1e-6)
        for parameter in layer.parameters():
            parameter /= spread
        return output / spread

    torch.manual_seed(0)
    layers = [layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear)]
    layers = [layer for layer in layers if layer.weight.shape[:2] != (1, 16)]  # YOLOv8's fixed ramp.
    hooks = [layer.register_forward_hook(standardise) for layer in layers]
    with torch.no_grad():
        for layer in layers:
            layer.reset_parameters()
        for name, values in model.named_buffers():
            if name.endswith(("running_mean", "running_var")):
                values += torch.rand_like(values) / 4
        run_model(model.eval())
    for hook in hooks:
        hook.remove()
    return model
