from dataclasses import replace

import numpy as np
import pytest

from edge.config.linescan import BoltsConfig
from edge.core.errors import InputError
from edge.linescan.inspection import BoltCascade
from edge.linescan.parts import Looker, Outcome, Span
from edge.model.detections import Detections
from edge.model.detector import BoxDetector
from edge.model.file import ModelFile
from tests.inspection.patches import BLUE, GREEN, RED, boxes_in, paint, painted, patch_looker

WAGON = Span(500, 4500)
AXLES = (800, 1260, 3500, 3900)
FOUR = (RED,) * 4


def bolt_box(x, index):
    left, top = x + 20 + index % 2 * 60, 420 + index // 2 * 60
    return [left, top, left + 20, top + 20]


def wagon(groups):
    """Green plates, each with red bolts and blue holes. The next wagon's first plate has no bolts."""
    strip = painted(5000, 600, [[x, 400, x + 120, 520] for x in [*groups, 4600]], GREEN)
    for x, colours in groups.items():
        for index, colour in enumerate(colours):
            paint(strip, [bolt_box(x, index)], colour)
    return strip


def only_plates():
    looker = patch_looker(("normal", "missing", "cover"), 200, 150)

    def look(picture, regions):
        return (found[found.classes == 2] for found in looker.look(picture, regions))

    return replace(looker, look=look, model=looker.model.model_copy(update={"classes": ["coupler", "cap", "cover"]}))


@pytest.fixture(scope="module")
def bolts(blob_model):
    with BoxDetector(ModelFile.load(blob_model), "openvino") as detector:
        model = detector.model
        yield Looker(model.metadata.model_copy(update={"classes": ["normal", "missing"]}), 320, 192, detector.look)


def judge(groups, bolts, plates=None, **settings):
    config = BoltsConfig(groups_model="groups.onnx", bolts_model="bolts.onnx", **settings)
    return BoltCascade(config, plates or only_plates(), bolts).outcome(wagon(groups), WAGON)


def sound(axles=AXLES):
    return dict.fromkeys(axles, FOUR)


@pytest.mark.parametrize("shift", range(0, 400, 50))
def test_a_sound_wagon_passes_wherever_the_views_cut_its_groups(bolts, shift):
    assert judge(sound([x + shift for x in AXLES]), bolts) == Outcome("bolts")


def test_a_missing_bolt_is_placed_in_the_strip(bolts):
    outcome = judge(sound() | {3500: (RED, RED, BLUE, RED)}, bolts)
    assert [finding.label for finding in outcome.findings] == ["missing"]
    assert np.allclose(boxes_in(outcome), [bolt_box(3500, 2)], atol=4)


@pytest.mark.parametrize(
    ("groups", "expected", "failing"),
    [
        (sound() | {800: FOUR[:3]}, None, 1),
        (sound() | {800: FOUR[:3], 3500: FOUR[:3]}, None, 2),
        (dict.fromkeys(AXLES, ()), None, 4),
        (dict.fromkeys(AXLES, FOUR[:3]), 4, 4),
        (sound() | {800: FOUR[:3]}, 3, 0),
        (sound(), {"Cover": 6, "cap": 3}, 4),
    ],
)
def test_a_group_with_fewer_bolts_than_expected_fails(bolts, groups, expected, failing):
    outcome = judge(groups, bolts, bolts_per_group=expected)
    assert [finding.label for finding in outcome.findings] == ["too few bolts"] * failing


def test_a_neighbouring_group_s_bolts_are_not_counted(bolts):
    outcome = judge(sound((800, 3500, 3900)) | {930: FOUR[:3]}, bolts, bolts_per_group=4)
    assert np.allclose(boxes_in(outcome), [[930, 400, 1050, 520]], atol=5)


@pytest.mark.parametrize(
    ("axles", "expected", "too_few"),
    [
        ((), None, True),
        ((800, 3900), None, True),
        ((800, 3900), 2, False),
        ((700, 1000, 1300, 3500, 3900), None, True),
        ((*AXLES, 2400), None, False),
        (AXLES, 6, True),
    ],
)
def test_a_wagon_with_too_few_groups_is_not_passed(bolts, axles, expected, too_few):
    outcome = judge(sound(axles), bolts, groups_per_wagon=expected)
    assert outcome == Outcome("bolts", doubts=("too_few_groups",) * too_few)


def altered(looker, change):
    return replace(looker, look=lambda picture, regions: map(change, looker.look(picture, regions)))


@pytest.mark.parametrize(("share", "missing"), [(0.7, 16), (0.3, 0)])
def test_a_bolt_with_two_names_counts_once_and_the_defect_has_the_benefit(bolts, share, missing):
    def twice(found):
        return Detections.join([found, replace(found, scores=found.scores * share, classes=found.classes + 1)])

    assert len(judge(sound(), altered(bolts, twice), bolts_per_group=4).findings) == missing
    assert len(judge(sound(), altered(bolts, twice), bolts_per_group=5).findings) == missing + 4


def test_a_blind_stage_is_a_doubt_and_no_finding(bolts):
    def blind(found):
        return replace(found[:0], invalid=True)

    assert judge(sound(), altered(bolts, blind)) == Outcome("bolts", doubts=("model_invalid",))
    assert "model_invalid" in judge(sound(), bolts, altered(only_plates(), blind)).doubts


@pytest.mark.parametrize(("counts", "message"), [({"covr": 4}, "did you mean 'cover'"), ({"cover": 4}, "for cap")])
def test_counts_must_name_the_model_s_groups(bolts, counts, message):
    with pytest.raises(InputError, match=message):
        judge({}, bolts, bolts_per_group=counts)
