import itertools

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.simulator.camera import Camera
from edge.simulator.ride import Ride
from edge.simulator.scenes import scene
from edge.sources import read_frames


@pytest.mark.parametrize("seed", range(20))
def test_a_ground_points_row_gives_its_distance_back(seed):
    random = np.random.default_rng(seed)
    camera = Camera.in_cab(*random.integers(200, 2000, 2), random.uniform(20, 90))
    distance = random.uniform(3, 500)
    _, row = camera.project(random.uniform(-9, 9), 0, distance)
    assert camera.ground_distance(row) == pytest.approx(distance)


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (801, 601)])
def test_the_drawn_rails_run_to_the_vanishing_point(width, height):
    brightness = Ride(0, width, height, person=False).frame(0)[..., 0]
    for row in (height - 1, int(0.75 * height)):
        half_span = 0.07 * width * (row / height - 0.45) / 0.55
        left, right = np.array_split(brightness[row], 2)
        assert left.argmax() == pytest.approx(width / 2 - half_span, abs=0.005 * width)
        assert len(left) + right.argmax() == pytest.approx(width / 2 + half_span, abs=0.005 * width)


@pytest.mark.parametrize("seed", range(3))
def test_the_true_box_is_where_the_person_is_drawn(seed):
    ride = Ride(seed, 640, 360)
    empty = ride.with_walkers([])
    index = int(np.random.default_rng(seed).integers(len(ride)))
    (truth,) = ride.truth(index)
    x0, y0, x1, y1 = truth.box
    changed = cv2.absdiff(ride.frame(index), empty.frame(index)).max(axis=2) > 12
    rows, columns = np.nonzero(changed)
    assert (rows.min(), rows.max() + 1) == pytest.approx((y0, y1), abs=2.5)
    # The shadow makes the change wider than the person, by up to a third of their height.
    assert (columns.min(), columns.max() + 1) == pytest.approx((x0, x1), abs=(y1 - y0) / 3)
    assert ride.camera.ground_distance(y1) == pytest.approx(truth.distance_m, rel=0.02)
    metres_per_pixel = truth.distance_m / ride.camera.focal_px
    assert 1.6 < (y1 - y0) * metres_per_pixel < 1.92
    assert ((x0 + x1) / 2 - 320) * metres_per_pixel == pytest.approx(truth.offset_m, abs=0.15)
    assert empty.truth(index) == []


def test_the_person_waits_crosses_and_leaves_in_full_view():
    ride = Ride(fps=3)
    story = [ride.truth(index)[0] for index in range(len(ride))]
    assert [on_track for on_track, _ in itertools.groupby(each.zone == "track" for each in story)] == [
        False,
        True,
        False,
    ]
    assert min(abs(story[0].offset_m), abs(story[-1].offset_m)) > 4
    assert (np.diff([each.distance_m for each in story]) < 0).all()
    assert all(0 < x0 < x1 < 1280 and 0 < y0 < y1 < 720 for x0, y0, x1, y1 in (each.box for each in story))


def test_a_seed_fixes_every_frame_and_no_two_are_alike():
    ride = Ride(3, 160, 90)
    later, earlier = ride.frame(8), ride.frame(7)
    np.testing.assert_array_equal(Ride(3, 160, 90).frame(7), earlier)
    assert (later[:10] != earlier[:10]).mean() > 0.5
    assert cv2.absdiff(Ride(4, 160, 90).frame(7), earlier).mean() > 5


def test_a_slowed_video_holds_every_frame(tmp_path):
    ride = Ride(0, 320, 180, fps=0.5)
    ride.write_video(tmp_path / "ride.mp4", fps=1 / 3)
    frames = list(read_frames(str(tmp_path / "ride.mp4")))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) * 3, rel=0.02)
    assert cv2.absdiff(frames[3].picture.to_bgr(), ride.frame(3)).mean() < 6


def test_bad_requests_are_refused(tmp_path):
    with pytest.raises(InputError, match="frame rate"):
        Ride(fps=0)
    ride = Ride(0, 64, 64)
    with pytest.raises(IndexError):
        ride.frame(len(ride))
    with pytest.raises(InputError, match="cannot write"):
        ride.write_video(tmp_path / "missing" / "ride.mp4")


@pytest.mark.parametrize(("width", "height"), [(320, 192), (97, 161), (32, 32)])
def test_scenes_are_seeded_and_varied(width, height):
    first, again, other = (scene(seed, width, height) for seed in (0, 0, 1))
    assert (first.shape, first.dtype) == ((height, width, 3), np.uint8)
    np.testing.assert_array_equal(first, again)
    assert cv2.absdiff(first, other).mean() > 10
