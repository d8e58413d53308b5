from random import Random

import numpy as np
import pytest

from edge.cab.rails import find_rails
from edge.core.picture import BgrPicture
from edge.simulator.ride import Ride
from edge.sources.files import list_pictures, read_picture
from tests.rails.scoring import labelled, span_iou, true_lines
from tests.rails.sketch import Sketch


def mounting(seed):
    random = Random(seed)
    size = random.choice([(640, 360), (800, 600), (1280, 720)])
    geometry = (random.uniform(*ends) for ends in ((0.1, 0.55), (0.35, 0.8), (-0.5, 0.5), (-0.05, 0.05)))
    return size, *geometry, random.choice([15, 220]), random.choice([-2.8, 2.8])


# The gap between the two tracks can be followed further than the own track.
TEMPTING_GAP = (1280, 720), 0.125, 0.367, 0.375, -0.008, 15, -2.8


@pytest.mark.parametrize(
    ("size", "horizon", "spread", "offset", "curve", "level", "neighbour"), [*map(mounting, range(25)), TEMPTING_GAP]
)
def test_the_own_track_is_found_from_any_mounting(size, horizon, spread, offset, curve, level, neighbour):
    sketch = Sketch(*size, horizon, spread)
    sketch.track(offset + neighbour, level, curve=curve)
    lines = sketch.track(offset, level, curve=curve)
    rails = find_rails(sketch.picture)
    assert span_iou(rails, lines) > 0.9
    assert rails.rows[0] == pytest.approx(size[1] - 1)
    assert (np.diff(rails.rows) < 0).all()
    assert (rails.left < rails.right).all()
    assert rails.perspective.horizon == pytest.approx(horizon * size[1], abs=0.015 * size[1])


@pytest.mark.parametrize("scenario", ["curve-clear", "station-clear", "night", "mine", "mine-curve"])
def test_simulated_rides(scenario):
    ride = Ride(1, 960, 540, fps=1, scenario=scenario)
    assert span_iou(find_rails(BgrPicture(ride.frame(4))), true_lines(ride, 4, reach=5)) > 0.9


def test_the_rails_end_where_something_hides_them():
    sketch = Sketch()
    sketch.track()
    sketch.grey[:230] = Sketch(seed=1).grey[:230]
    assert find_rails(sketch.picture).rows[-1] == pytest.approx(230, abs=8)


def test_the_rails_end_at_mud_though_they_show_again_beyond_it():
    sketch = Sketch()
    sketch.track()
    sketch.grey[215:250] = Sketch(seed=1).grey[215:250] - 40
    assert find_rails(sketch.picture).rows[-1] == pytest.approx(250, abs=10)


def test_a_cable_between_the_rails_is_no_rail():
    sketch = Sketch()
    lines = sketch.track()
    sketch.stripe(sketch.columns(0), 40, width=0.02)
    assert span_iou(find_rails(sketch.picture), lines) > 0.9


def test_a_long_bonnet_is_no_bar():
    sketch = Sketch()
    lines = sketch.track(0.2)
    sketch.grey[255:] = 40
    assert span_iou(find_rails(sketch.picture), lines) > 0.9


def test_a_low_horizon_is_no_bar():
    sketch = Sketch(horizon=0.74)
    lines = sketch.track()
    assert span_iou(find_rails(sketch.picture), lines) > 0.9


def test_the_sides_of_a_bridge_are_not_taken_for_the_fainter_rails_between_them():
    sketch = Sketch(spread=0.35)
    lines = sketch.track(level=130)
    for side in (-0.9, 0.9):
        sketch.stripe(sketch.columns(side), 255, width=0.09)
    assert span_iou(find_rails(sketch.picture), lines) > 0.9


def test_the_rails_are_continued_under_a_bonnet_and_over_a_crossing():
    sketch = Sketch()
    lines = sketch.track(0.2, curve=0.02)
    sketch.grey[300:], sketch.grey[225:238] = 40, 130
    assert span_iou(find_rails(sketch.picture), lines) > 0.9


@pytest.mark.parametrize("curve", [-0.1, 0.1])
def test_the_through_route_is_taken_though_the_branch_shines_more(curve):
    sketch = Sketch()
    lines = sketch.track(level=140)
    sketch.track(level=255, bed=False, curve=curve, curve_from=1.6)
    assert span_iou(find_rails(sketch.picture), lines) > 0.93


def test_a_neighbouring_track_is_not_the_own():
    sketch = Sketch()
    sketch.track(2.6)
    assert find_rails(sketch.picture) is None


def test_one_rail_is_no_track():
    sketch = Sketch()
    sketch.stripe(sketch.columns(0.5), 220)
    assert find_rails(sketch.picture) is None


@pytest.mark.parametrize("camera_height_m", [1.3, 2.6])
def test_a_lane_of_a_road_is_no_track(camera_height_m):
    sketch = Sketch(spread=3.5 / camera_height_m)
    sketch.track(bed=False)
    assert find_rails(sketch.picture) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2), (48, 48), (360, 640), (1080, 1920)])
@pytest.mark.parametrize("levels", [(0, 1), (255, 256), (0, 256)])
def test_flat_pictures_and_noise_of_any_size_show_no_track(shape, levels):
    assert find_rails(BgrPicture(np.random.default_rng(0).integers(*levels, (*shape, 3), np.uint8))) is None


def test_the_labelled_pictures(shared_data):
    answers = [(find_rails(BgrPicture(pixels)), lines) for pixels, lines in labelled(shared_data)]
    scores = [span_iou(rails, lines) for rails, lines in answers if rails]
    assert sum(scores) / len(answers) >= 0.9
    assert sum(score < 0.5 for score in scores) <= 1


def test_everyday_pictures_show_no_track(shared_data):
    paths = list_pictures(shared_data / "coco/images/train")[:30]
    assert [path.name for path in paths if find_rails(read_picture(path))] == []
