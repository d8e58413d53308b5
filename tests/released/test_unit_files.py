"""What a unit keeps: its models and its state folder."""

import json

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cab.geometry.mounting_store import MountingStore
from edge.cli import app
from edge.config import camera_from_options
from edge.linescan.verdicts.held import HeldVerdicts
from edge.model.file import ModelFile
from edge.model.updates.last_good import LastGood
from tests.blobs import blob_scene
from tests.links.helpers import STATE, add_losses, opened, unsent_bodies, unsent_pictures


@pytest.mark.parametrize("precision", ["float", "int8"])
def test_a_model_file_keeps_its_id_and_finds_the_same(released, expected, precision):
    model = ModelFile.load(path := released / f"blobs.{precision}.onnx")
    assert (model.id, model.metadata.precision) == (expected["model_ids"][precision], precision)
    assert (model.classes, model.height, model.width) == (["person", "car"], 192, 320)
    pixels, boxes = blob_scene(50)
    cv2.imwrite(picture := str(released / "scene.png"), pixels)
    result = CliRunner().invoke(app, ["detect", str(path), picture, "--backend", "openvino"], catch_exceptions=False)
    found = sorted(json.loads(result.stdout)["detections"], key=lambda each: each["label"], reverse=True)
    assert [each["label"] for each in found] == ["person", "car"]
    np.testing.assert_allclose([each["box"] for each in found], boxes, atol=2)


def test_the_outbox_carries_on_its_stream(released, expected):
    with opened(released / "state") as outbox:
        assert unsent_bodies(outbox) == expected["unsent"]
        pictures = [(each.seq, each.payload) for each in unsent_pictures(outbox)]
        assert pictures == [(2, (released / "picture.jpg").read_bytes())]
        assert (outbox.stream, outbox.add(STATE), add_losses(outbox)) == (expected["stream"], 4, [])


def test_the_spare_and_the_mark_stand_in_for_a_lost_outbox(released, expected):
    for name in ("outbox.sqlite", "outbox.sqlite-journal"):
        (released / "state" / name).unlink()
    with opened(released / "state") as outbox:
        assert unsent_bodies(outbox) == expected["unsent"]
        assert sum(loss["images"] for loss in add_losses(outbox)) == 1


def test_the_mounting_is_recalled(released):
    mounting = MountingStore(released / "state", dict).recall("front")
    assert (mounting.horizon, mounting.heading, mounting.span, mounting.offset) == (0.41, 0.52, 0.18, -0.03)


def test_verdicts_hold_at_each_stage(released):
    verdicts = HeldVerdicts(released / "portal-state")
    failed = verdicts.held["20270102-131005-0a1b"]
    assert (failed.verdict, failed.wagons, failed.failed, failed.incomplete) == ("fail", 12, [3], [7])
    assert (failed.direction, failed.count_is_sure) == ("forward", True)
    events = [*verdicts.close_interrupted(), *verdicts.poll()]
    assert [[each.details[key] for key in ("train_id", "phase", "verdict", "wagons")] for each in events] == [
        ["20270102-151005-4e5f", "ended", "incomplete", 2],
        ["20270102-141005-2c3d", "acknowledged", "incomplete", 8],
    ]
    assert sorted(verdicts.held) == ["20270102-131005-0a1b", "20270102-151005-4e5f"]


BOLTS = {"groups_model": "gone-groups.onnx", "bolts_model": "gone-bolts.onnx"}


@pytest.mark.parametrize(
    ("folder", "camera", "models"),
    [
        ("state", {"name": "front", "mode": "cab", "model": "gone.onnx"}, ["int8"]),
        ("portal-state", {"name": "side", "model": "gone.onnx", "bolts": BOLTS}, ["float", "int8", "small"]),
        ("portal-state", {"name": "low", "bolts": BOLTS}, ["small", "int8", "small"]),
    ],
)
def test_the_last_good_models_are_found_by_their_names(released, expected, folder, camera, models):
    camera = camera_from_options(**{"mode": "linescan", "source": "unused"} | camera)
    roles = zip(("detector", "groups", "bolts"), models, strict=False)
    wanted = {role: expected["model_ids"][model] for role, model in roles}
    recalled = LastGood(released / folder, [camera]).recall()[camera.name]
    assert {role: each.id for role, each in recalled.items()} == wanted
