import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.simulator.train import Train

CALM = {"changing_light": False, "noise": 0, "background": "wall"}


def window(strip, box):
    x0, y0, x1, y1 = np.rint(box).astype(int)
    return strip[y0:y1, x0:x1]


@pytest.mark.parametrize(("grey", "motion", "length"), [(False, "steady", 100), (True, "rollback", 1500)])
def test_blocks_of_any_length_make_up_the_same_strip(grey, motion, length):
    train = Train(1, 3, height=300, grey=grey, motion=motion, objects=1)
    blocks, strip = list(train.blocks(length)), replace(train).strip()
    assert [block.start for block in blocks] == [0, *(block.end for block in blocks[:-1])]
    assert strip.shape == (300, train.lines, 3)[: 2 if grey else 3]
    assert np.array_equal(np.hstack([block.pixels for block in blocks]), strip)


def test_a_long_train_is_drawn_in_little_memory():
    tracemalloc.start()
    block = next(Train(0, 200, height=2048).blocks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert block.pixels.shape == (2048, 256, 3)
    assert peak < 100e6


@pytest.mark.parametrize("view", ["side", "top", "bogies"])
def test_the_background_is_streaks_up_to_the_true_start_and_from_the_true_end(view):
    train = Train(2, 2, view, 128, **CALM)
    strip = train.strip()
    changed = np.flatnonzero((strip != strip[:, :1]).any(axis=(0, 2)))
    assert changed[[0, -1]] == pytest.approx([train.truth.start, train.truth.end], abs=300 / train.mm_per_px)


@pytest.mark.parametrize("motion", ["steady", "varying", "stop"])
def test_a_true_coupler_is_in_the_gap_between_two_bodies(motion):
    train = Train(3, 5, height=128, kinds=["box"], motion=motion, **CALM)
    row = train.strip()[60]
    is_gap = (row == row[0]).all(axis=1)
    assert is_gap[train.truth.couplers].all()
    assert not is_gap[train.truth.axles].any()


@pytest.mark.parametrize("motion", ["steady", "varying", "stop", "rollback"])
def test_the_speeds_add_up_to_each_wagons_length_for_every_camera(motion):
    side = Train(4, 6, motion=motion)
    for train in (side, replace(side, side="right"), replace(side, view="top", height=300)):
        speeds = train.speeds_mps()
        lengths = [speeds[wagon.start : wagon.end].sum() / train.line_rate_hz for wagon in train.truth.wagons]
        assert lengths == pytest.approx([wagon.length_m for wagon in side.truth.wagons], abs=0.05)
        assert np.sign(speeds.min()) == {"stop": 0, "rollback": -1}.get(motion, 1)


@pytest.mark.parametrize("view", ["side", "top"])
@pytest.mark.parametrize("seed", range(3))
def test_the_true_boxes_hold_all_that_objects_add_to_a_strip(seed, view):
    train = Train(seed, 4, view, 256, objects=3, motion="varying", **CALM)
    changed = cv2.absdiff(train.strip(), replace(train, objects=0).strip()).max(axis=2) > 8
    assert train.truth.objects
    for each in train.truth.objects:
        assert window(changed, each.box).mean() > 0.15
    for each in train.truth.objects:
        window(changed, np.maximum(np.add(each.box, (-3, -3, 3, 3)), 0))[:] = False
    assert not changed.any()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_missing_bolt_leaves_a_dark_hole_in_its_true_box(side):
    train = Train(5, 2, "bogies", 320, side, grey=True, missing_bolts=1, lead_m=1, **CALM)
    faulty, sound = train.strip(), replace(train, missing_bolts=0).strip()
    for wagon in train.truth.wagons:
        assert wagon.missing_bolts
        assert [len(group.bolts) for group in wagon.groups] == [4] * len(wagon.axles)
        for bolt in (bolt for group in wagon.groups for bolt in group.bolts):
            middle = np.add(bolt.box, (5, 5, -5, -5))
            is_dark = window(faulty, middle).mean() < 0.4 * window(sound, middle).mean()
            assert is_dark == (bolt.label == "missing")


def test_a_train_is_written_as_a_picture_or_as_blocks_but_never_among_other_files(tmp_path):
    train = Train(6, 2, height=128)
    train.write(tmp_path / "列车.PNG")
    train.write(tmp_path / "blocks", 500)
    blocks = [cv2.imread(str(path)) for path in sorted((tmp_path / "blocks").iterdir())]
    assert np.array_equal(np.hstack(blocks), train.strip())
    assert np.array_equal(cv2.imdecode(np.fromfile(tmp_path / "列车.PNG", np.uint8), cv2.IMREAD_COLOR), train.strip())
    for name, cause in [("blocks", "not empty"), ("a.mp4", "must end in"), ("absent/a.png", "cannot write")]:
        with pytest.raises(InputError, match=cause):
            train.write(tmp_path / name)
    with pytest.raises(InputError, match="too large"):
        Train(wagons=200, height=2048).write(tmp_path / "a.png")


@pytest.mark.parametrize(
    "bad", [{"view": "below"}, {"kinds": []}, {"labels": ["cat"]}, {"wagons": 0}, {"seed": -1}, {"objects": np.nan}]
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Train(**bad)
