from dataclasses import replace
from itertools import islice, pairwise
from random import Random

import cv2
import numpy as np
import pytest

from edge.cab.geometry.corridor import CorridorTracker
from edge.cab.rails import RailFollower, Rails
from edge.cab.rails.fitting import fit
from edge.cab.rails.switches import routes
from edge.cab.rails.view import GreyView
from edge.config import CabConfig
from edge.core.picture import Frame
from edge.sources import read_frames
from edge.sources.files import read_picture
from tests.rails.scoring import span_iou
from tests.rails.sketch import NEAREST, Sketch, turnout


def followed(picture):
    follower = RailFollower()
    return follower.update(picture, 0), follower.branches


@pytest.mark.parametrize("seed", range(16))
def test_both_routes_of_a_facing_switch_are_found(seed):
    random = Random(seed)
    toe, side, lead = random.uniform(2, 16), random.choice([-1, 1]), random.uniform(10, 20)
    sketch, through, branch = turnout(toe, side, lead, level=random.choice([20, 160, 255]), seed=seed)
    rails, (other,) = followed(sketch.picture)
    assert span_iou(rails, through) > 0.9
    assert span_iou(other.rails, branch) > 0.9
    assert NEAREST * 197 / (other.fork_row - 162) == pytest.approx(max(toe, NEAREST), abs=4)


def test_a_three_way_switch_has_two_branches():
    sketch = turnout(8, -1)[0]
    sketch.track(bed=False, curve=0.16, curve_from=1.5)
    rails, branches = followed(sketch.picture)
    assert sorted(np.sign(each.rails.centres[-1] - 320) for each in branches) == [-1, 1]
    assert rails.centres[-1] == pytest.approx(320, abs=2)


def test_the_through_route_stays_the_main_one_though_something_stands_on_it():
    sketch, _, branch = turnout(4)
    sketch.grey[150:213, 303:338] = 60
    rails, (other,) = followed(sketch.picture)
    assert rails.centres[-1] == pytest.approx(320, abs=3)
    assert span_iou(other.rails, branch) > 0.9


def test_a_course_that_has_slipped_onto_a_platforms_edge_is_put_right_and_is_no_switch():
    sketch = Sketch()
    lines = sketch.track()
    sketch.stripe(sketch.columns(-1.5), 240)
    aside = -(np.clip((sketch.spans[0] / sketch.spans - 1.8) / 1.7, 0, 1) ** 2)
    rough = Rails(sketch.rows, sketch.columns(aside - 0.5), sketch.columns(aside + 0.5)).nearest(175)
    view = GreyView(sketch.picture)
    slipped = fit(view, rough)
    # As when earlier frames vouch for it.
    slipped = replace(slipped, lasting_support=np.ones_like(slipped.support))
    assert abs(slipped.rails.centres - 320).max() > 15
    main, branches = routes(view, slipped, None)
    assert abs(main.rails.centres - 320).max() < 4
    assert span_iou(main.rails, lines) > 0.8
    assert branches == ()


def trailing_switch(sketch, ahead):
    sketch.track(np.maximum(28 - ahead, 0) ** 2 / 16**2, bed=False)


def next_tracks(sketch, ahead):
    sketch.track(-2.6)
    sketch.track(2.6)


def switch_on_the_next_track(sketch, ahead):
    sketch.track(2.6)
    sketch.track(2.6, bed=False, curve=0.15, curve_from=1.5)


def guard_rails(sketch, ahead):
    for side in (-1, 1):
        sketch.stripe(sketch.columns(side * np.clip((ahead - 8) / 15, 0, 0.35)), 220)


def platforms(sketch, ahead):
    for side in (-1, 1):
        sketch.stripe(sketch.columns(side * 1.1), 240, width=0.1)


def level_crossing(sketch, ahead):
    sketch.grey[225:262] = 130
    sketch.grey[235:250, np.arange(640) % 12 < 4] = 230
    sketch.track(bed=False)


@pytest.mark.parametrize(
    "scenery", [trailing_switch, next_tracks, switch_on_the_next_track, guard_rails, platforms, level_crossing]
)
def test_what_only_looks_like_a_branch_is_none(scenery):
    sketch = Sketch()
    lines = sketch.track()
    scenery(sketch, NEAREST * sketch.spans[0] / sketch.spans)
    rails, branches = followed(sketch.picture)
    assert span_iou(rails, lines) > 0.9
    assert branches == ()


@pytest.mark.parametrize("diverging", [False, True])
@pytest.mark.parametrize("fps", [15, 2])
def test_a_branch_is_watched_without_a_break_until_a_route_is_taken(fps, diverging):
    follower = RailFollower()
    # At 6 spans a second, which is 32 km/h.
    for index, toe in enumerate(np.arange(18, -17, -6 / fps)):
        sketch, through, branch = turnout(toe, diverging=diverging, seed=index)
        rails = follower.update(sketch.picture, index / fps)
        if toe >= 0:
            assert span_iou(rails, through) > 0.9, toe
            assert [span_iou(each.rails, branch) > 0.8 for each in follower.branches] == [True], toe
        taken = branch if diverging else through
        assert max(span_iou(each, taken) for each in (rails, *(each.rails for each in follower.branches))) > 0.8, toe
        if toe < -12:
            assert span_iou(rails, taken) > 0.9, toe
            assert follower.branches == (), toe


def test_the_corridor_has_the_branch_and_holds_it():
    tracker = CorridorTracker(CabConfig(), None)
    corridor = tracker.update(Frame(turnout(12, -1)[0].picture, 0, 0, 0))
    (branch,) = corridor.branches
    assert (corridor.fork_scale, branch.basis, branch.branches) == (None, "seen", ())
    # The bottom row has 98.5 pixels to a span of 1.505 m.
    toe_scale, frog_scale = (98.5 / 1.505 * NEAREST / spans for spans in (12, 28))
    assert branch.fork_scale == pytest.approx(toe_scale, rel=0.25)
    for scale, aside_m in [(1.5 * toe_scale, 0), (frog_scale, -1.505)]:
        assert (branch.centre_at(scale) - corridor.centre_at(scale)) / scale == pytest.approx(aside_m, abs=0.1)
    (held,) = tracker.update(Frame(Sketch().picture, 1, 0.2, 0)).branches
    assert (held.basis, held.seen_m) == ("held", pytest.approx(branch.seen_m - 6))


def test_a_real_ride_has_one_branch_at_its_facing_switch_and_none_at_its_trailing_one(shared_data):
    follower, counts = RailFollower(), {}
    for frame in islice(read_frames(str(shared_data / "cab/clear.mp4")), 830):
        if not 120 < frame.index < 690:
            follower.update(frame.picture, frame.time)
            counts[frame.index] = len(follower.branches)
    assert {counts[index] for index in range(24, 64)} == {1}
    assert not any(count for index, count in counts.items() if index > 95)
    assert sum(before != after for before, after in pairwise(counts.values())) <= 2


FAINT = pytest.mark.xfail(cv2.__version__.startswith("4."), reason="OpenCV 4 misses this faint branch", strict=False)


@pytest.mark.parametrize(
    ("number", "count"), [pytest.param(189, 1, marks=FAINT), (219, 1), (52, 0), (202, 0), (475, 0), (599, 0)]
)
def test_real_facing_switches_in_snow_have_a_branch_and_bridges_and_trailing_ones_none(shared_data, number, count):
    follower = RailFollower()
    follower.update(read_picture(shared_data / "cab/winter/208.jpg"), 0)
    assert follower.update(read_picture(shared_data / f"cab/winter/{number:03}.jpg"), 1)
    assert len(follower.branches) == count
