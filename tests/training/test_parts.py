import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch

from calibration.datasets import Dataset, Sample
from calibration.datasets.examples import Example
from calibration.datasets.labels import LabelKind, Labels
from edge.model.detections import Detections
from edge.model.nms import remove_repeats
from export.networks.base import Target
from export.networks.building import build
from export.networks.design import Design
from export.networks.rcnn import hardest
from export.networks.yolo_head import Head
from export.training.augment import Augmenter
from export.training.pictures import as_taught, split
from export.training.recipes import RECIPES

pytestmark = pytest.mark.usefixtures("one_thread")


def design(backbone="cspdarknet53", *improvements):
    anchors = RECIPES["bolts"].stock_anchors
    return Design(backbone=backbone, improvements=improvements, classes=["a"], anchors=anchors, width=0.03, depth=0.1)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([(64, 64), (128, 160)]), st.booleans())
def test_a_box_follows_its_object_through_every_variation(seed, size, turns):
    pixels = np.zeros((96, 160, 3), np.uint8)
    pixels[30:50, 90:130] = 255
    example = Example(pixels, Labels.from_rows([[90, 30, 130, 50, 0, 0], [0, 0, 9, 9, 0, 2]]))
    shown, boxes, _ = Augmenter(turns).view(example, size, np.random.default_rng(seed))
    assert shown.shape == (*size, 3) and len(boxes) <= 1
    for x0, y0, x1, y1 in boxes.round().astype(int):
        assert shown[y0 + 1 : y1 - 1, x0 + 1 : x1 - 1].min() > 100
        rows, columns = np.nonzero(shown.min(axis=2) > 0.85 * shown[(y0 + y1) // 2, (x0 + x1) // 2].min())
        assert [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] == pytest.approx(boxes[0], abs=1.6)


def test_neither_a_difficult_object_nor_a_crowd_is_taught_as_background():
    rows = [
        [0, 0, 8, 8, 0, LabelKind.DIFFICULT],
        [10, 10, 30, 30, 0, LabelKind.CROWD],
        [20, 20, 32, 32, 1, LabelKind.OBJECT],
    ]
    taught = as_taught(Example(np.full((32, 32, 3), 255, np.uint8), Labels.from_rows(rows)))
    assert taught.objects[0].tolist() == [rows[0][:4], rows[2][:4]]
    assert (taught.pixels.diagonal()[0] == 255).tolist() == [True] * 10 + [False] * 10 + [True] * 12


@pytest.mark.parametrize(
    ("training", "evaluation", "counts"),
    [(0, 6000, (4000, 2000)), (0, 9000, (7000, 2000)), (50, 10, (40, 10)), (5000, 3000, (2000, 2000))],
)
def test_all_that_is_not_held_out_is_trained_on_and_nothing_that_is(training, evaluation, counts):
    samples = [Sample(str(number), None) for number in range(9000)]
    learnt, held_out = split(Dataset("", samples[:evaluation], samples[:training]))
    assert (len(learnt), len(held_out)) == counts
    assert not {each.name for each in learnt} & {each.name for each in held_out}


def test_a_blacked_out_bolt_is_missing_and_the_others_stay_sound():
    example = Example(np.full((64, 64, 3), 200, np.uint8), Labels.from_rows([[22, 22, 42, 42, 0, 0]]))
    seen = set()
    for seed in range(60):
        shown, (box,), (label,) = Augmenter(missing=1).view(example, (64, 64), np.random.default_rng(seed))
        seen.add((label, shown[int(box[1::2].mean()), int(box[::2].mean())].max() < 80))
    assert seen == {(0, False), (1, True)}
    assert example.labels.classes.tolist() == [0]


@pytest.mark.parametrize(
    ("improvements", "cell", "origin"), [((), [1, 2], [12, 20]), (("corner-centres",), [2, 2], [16, 16])]
)
def test_a_centre_is_measured_from_the_nearest_origin(improvements, cell, origin):
    head = Head(8, torch.tensor([[10.0, 10.0]]), 8, design("cspdarknet53", *improvements))
    cells, exists = head.places_for(torch.tensor([[14.0, 18.0]]), 4, 4)
    assert cells[0, 0].tolist() == cell and exists.all()
    box = head.boxes(torch.zeros(6), cells[0, 0], head.anchors[0])
    assert ((box[:2] + box[2:]) / 2).tolist() == origin


def test_mining_takes_the_batchs_hardest_regions_but_not_their_near_copies():
    rois = [torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 11], [20, 20, 30, 30]]), torch.tensor([[0.0, 0, 10, 10]])]
    losses = [torch.tensor([4.0, 5, 1]), torch.tensor([2.0])]
    assert [each.tolist() for each in hardest(rois, losses, 2)] == [[1], [0]]


@pytest.mark.parametrize("kind", [["cspdarknet53"], ["vgg16"], ["vgg16", "ohem"], ["resnet50"]])
def test_pictures_with_nothing_in_them_teach_the_background(kind):
    network = build(design(*kind))
    losses = network.losses(torch.rand(2, 3, 64, 64), [Target(torch.zeros(0, 4), torch.zeros(0, dtype=int))] * 2)
    sum(losses.values()).backward()
    assert losses["object"] > 0 and losses["box"] == 0
    assert all(each.grad.isfinite().all() for each in network.parameters() if each.grad is not None)


@pytest.mark.parametrize(
    ("kind", "scores"), [("hard", [0.9]), ("decay", [0.9, 0.4]), ("soft", [0.9, 0.485]), ("none", [0.9, 0.8])]
)
def test_each_kind_of_nms(kind, scores):
    found = Detections.from_rows([[0, 0, 30, 10, 0.9, 0], [10, 0, 40, 10, 0.8, 0]])
    assert remove_repeats(found, kind, 0.3, 0.25).scores == pytest.approx(scores, abs=1e-3)
