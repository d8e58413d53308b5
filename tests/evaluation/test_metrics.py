import numpy as np
import pytest

from calibration.agreement import likely_truth
from calibration.datasets.labels import LabelKind, Labels
from calibration.metrics import Scores, Truth, match
from calibration.recall import recall_losses
from edge.model.detections import Detections

NAMES = ["a", "b", "c", "absent"]
BOX = [0, 0, 10, 10]


def scored(labels, found, threshold=0.25):
    pairs = zip(labels, found, strict=True)
    pictures = [match(Detections.from_rows(rows), Truth.from_labels(Labels.from_rows(own))) for own, rows in pairs]
    return Scores(pictures, NAMES, threshold)


def random_boxes(random, count):
    corners = random.uniform(0, 200, (count, 2))
    return np.hstack([corners, corners + random.uniform(30, 120, (count, 2))])


@pytest.mark.parametrize("seed", range(4))
def test_map_is_that_of_pycocotools(seed, pycocotools_map):
    random = np.random.default_rng(seed)
    labels, found = [], []
    for _ in range(25):
        count = random.integers(0, 9)
        kinds = np.where(random.random(count) < 0.15, LabelKind.CROWD, LabelKind.OBJECT)
        labels.append(np.column_stack([random_boxes(random, count), random.integers(0, 3, count), kinds]))
        near = np.repeat(labels[-1], 2, axis=0)
        strays = random.choice([0, 5, 500])
        boxes = np.vstack([near[:, :4] + random.normal(0, 3, (len(near), 4)), random_boxes(random, strays)])
        scores = np.concatenate([random.random(len(near)), random.random(strays) ** 3])
        found.append(np.column_stack([boxes, scores, np.concatenate([near[:, 4], random.integers(0, 4, strays)])]))
    scores = scored(labels, found)
    assert (scores.map, scores.map50) == pytest.approx(pycocotools_map(labels, found), abs=1e-3)


@pytest.mark.parametrize(
    ("second_label", "second_detection", "precision", "recall"),
    [
        ([20, 0, 30, 10, 0, LabelKind.OBJECT], [20, 0, 30, 10, 0.3, 0], 100, 100),
        ([20, 0, 30, 10, 0, LabelKind.OBJECT], [20, 0, 30, 10, 0.2, 0], 100, 50),
        ([20, 0, 30, 10, 0, LabelKind.OBJECT], [*BOX, 0.8, 0], 50, 50),
        ([20, 0, 30, 10, 1, LabelKind.OBJECT], [20, 0, 30, 10, 0.8, 0], 50, 50),
        ([20, 0, 30, 10, 0, LabelKind.DIFFICULT], [20, 0, 30, 10, 0.8, 0], 100, 100),
        ([20, 0, 90, 90, 0, LabelKind.DIFFICULT], [20, 0, 30, 10, 0.8, 0], 50, 100),
        ([20, 0, 90, 90, 0, LabelKind.CROWD], [20, 0, 30, 10, 0.8, 0], 100, 100),
    ],
)
def test_precision_and_recall_at_the_threshold(second_label, second_detection, precision, recall):
    scores = scored([[[*BOX, 0, LabelKind.OBJECT], second_label]], [[[*BOX, 0.9, 0], second_detection]])
    assert (scores.precision, scores.recall) == (precision, recall)


def test_in_a_crowd_recall_counts_every_detection_and_map_the_best_hundred(pycocotools_map):
    boxes = np.arange(300)[:, None] * [20, 0, 20, 0] + BOX
    labels = [np.column_stack([boxes, np.zeros((300, 2))])]
    found = [np.column_stack([boxes, np.linspace(0.9, 0.3, 300), np.zeros(300)])]
    scores = scored(labels, found)
    assert (scores.recall, scores.precision) == (100, 100)
    assert scores.map == pytest.approx(pycocotools_map(labels, found)[0])
    assert scored(labels, [found[0][:150]]).recall == 50


def test_finding_nothing_scores_zero():
    scores = scored([[[*BOX, 0, LabelKind.OBJECT]]], [[]])
    assert (scores.map, scores.precision, scores.recall) == (0, 0, 0)


def losses(classes, float_finds, int8_finds):
    """Each picture has one object."""
    labels = [[[*BOX, label, LabelKind.OBJECT]] for label in classes]
    before, after = (
        scored(labels, [[[*BOX, 0.9 if finds(n) else 0.1, label]] for n, label in enumerate(classes)])
        for finds in (float_finds, int8_finds)
    )
    return recall_losses(before, after)


def test_a_loss_counts_only_as_far_as_chance_cannot_explain_it():
    (both_ways,) = losses([0] * 200, lambda n: n >= 10, lambda n: n < 186)
    (one_way,) = losses([0] * 200, lambda n: True, lambda n: n < 190)
    assert (both_ways.float_recall, both_ways.int8_recall) == (95, 93)
    assert both_ways.lower_bound < 0
    assert 1.5 < one_way.lower_bound < 3


def test_rare_classes_are_pooled():
    common, pool = losses([0] * 100 + [1] * 99 + [2] * 5, lambda n: True, lambda n: n < 150)
    assert (common.name, common.pooled, common.lower_bound) == ("a", False, 0)
    assert pool.pooled and pool.boxes == 104 and pool.lower_bound > 40


def jittered(box_error, score_error):
    return lambda rows, random: rows + random.normal(0, [box_error] * 4 + [score_error, 0], rows.shape)


@pytest.mark.parametrize(
    ("change", "least", "most"),
    [
        (lambda rows, _: rows, 0, 0),
        (jittered(0.5, 0.02), -0.1, 0.4),
        (jittered(4, 0), 2, 100),
        (jittered(0, 0.2), 1, 100),
        (lambda rows, _: rows + np.array([5, 5, 5, 5, 0, 0]), 2, 100),
        (lambda rows, _: rows[1:], 2, 100),
        (lambda rows, _: np.vstack([rows, [0, 500, 50, 550, 0.9, 0], [0, 500, 50, 550, 0.9, 1]]), 2, 100),
    ],
    ids=["same", "wobble", "loose boxes", "noisy scores", "shifted boxes", "misses", "inventions"],
)
def test_without_labels_wobble_costs_little_and_damage_costs_much(change, least, most):
    random, corners = np.random.default_rng(0), np.arange(8)[:, None] * [200, 0]
    before, after = Scores([], NAMES, 0.25), Scores([], NAMES, 0.25)
    for _ in range(80):
        rows = np.column_stack([corners, corners + 100, random.random(8), np.zeros(8)])
        in_float, in_int8 = Detections.from_rows(rows), Detections.from_rows(change(rows, random))
        truth = likely_truth(in_float, in_int8, random)
        before.pictures.append(match(in_float, truth))
        after.pictures.append(match(in_int8, truth))
    assert least <= before.map - after.map <= most
