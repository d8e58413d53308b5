import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride
from edge.simulator.scenario import Line, Mounting, Platform, Scenario, Tunnel, Walker


@pytest.fixture
def plain_textures(monkeypatch):
    """Most of a ride's cost is its textures, which geometry does not need."""
    monkeypatch.setattr("edge.simulator.textures._ROWS", 32)


def grey(ride, index):
    return cv2.cvtColor(ride.frame(index), cv2.COLOR_BGR2GRAY)


def random_mounting(random):
    height_m, offset_m, field_of_view, x, y = random.uniform((1.5, -0.6, 35, 0.45, 0.35), (3.5, 0.6, 70, 0.55, 0.5))
    return Mounting(height_m, offset_m, field_of_view, (x, y))


@pytest.mark.parametrize("seed", range(5))
def test_rails_and_people_lie_on_the_curves_circle(seed, plain_textures):
    random = np.random.default_rng(seed)
    radius = random.choice([-1, 1]) * random.uniform(200, 900)
    line = Line(bends=((0, 1 / radius),), rail_height_m=0)
    scenario = Scenario(line, random_mounting(random), (Walker(74, (2.0,)),), speed_mps=14, vibration_deg=0.3)
    ride = Ride(seed, 960, 540, 1, scenario=scenario)
    camera = ride.camera_at(1)

    def on_ground(column, row):
        z = camera.ground_distance(row)
        x = camera.offset_m + (column - camera.vanishing_px) * z / camera.focal_px
        return radius - np.sign(radius) * np.hypot(radius - x, z), abs(radius) * np.arctan(z / abs(radius - x))

    for rail, offset_m in zip(ride.rails(1), (-0.7525, 0.7525), strict=True):
        assert on_ground(*rail.T)[0] == pytest.approx(offset_m, abs=0.02)
    (person,) = ride.truth(1)
    assert (person.offset_m, person.distance_m, person.zone) == (2, 60, "margin")
    offset_m, along_m = on_ground((person.box[0] + person.box[2]) / 2, person.box[3])
    assert (offset_m, along_m) == (pytest.approx(2, abs=0.1), pytest.approx(60, rel=0.01))


@pytest.mark.parametrize("name", ["curve-clear", "station", "tunnel", "night", "rain", "mine-curve"])
def test_the_true_rails_are_where_the_bright_heads_are_drawn(name):
    ride = Ride(1, 960, 540, 1, person=False, scenario=name)
    picture, (left, right) = grey(ride, 5), ride.rails(5)
    assert len(left) > 150
    spans = right[:, 0] - left[:, 0]
    for rail in (left, right):
        misses = []
        for (x, y), span in zip(rail[spans > 30], spans, strict=False):
            first = int(x - span / 8)
            misses.append((first + picture[int(y), first : int(x + span / 8)].argmax() + 0.5 - x) / span)
        assert np.percentile(np.abs(misses), 80) < 0.035


@pytest.mark.parametrize("name", SCENARIOS)
def test_only_clear_scenarios_have_nobody_in_the_way(name, plain_textures):
    ride = Ride(0, 160, 90, 1, scenario=name)
    people = (person for index in reversed(range(len(ride))) for person in ride.truth(index))
    assert any(person.zone == "track" and person.visible for person in people) != name.endswith("-clear")
    assert ride.frame(len(ride) - 1).shape == (90, 160, 3)


def test_someone_who_crosses_passes_through_every_zone(plain_textures):
    ride = Ride(0, 160, 90, 5, scenario="crossing")
    zones = [zone for zone, _ in itertools.groupby(ride.truth(index)[0].zone for index in range(len(ride)))]
    assert zones == ["outside", "margin", "track", "margin", "outside"]


def test_feet_are_on_the_platform_or_below_the_rail_heads(plain_textures):
    walkers = Walker(30, (-3.0,)), Walker(30, (3.0,)), Walker(60, (-3.0,))
    ride = Ride(scenario=Scenario(Line(platform=Platform(-1.7, 10, 50)), Mounting(2.5), walkers))
    people, camera = ride.truth(0), ride.camera
    levels = [2.5 - (each.box[3] - camera.horizon_px) * each.distance_m / camera.focal_px for each in people]
    assert levels == pytest.approx([0.76, -0.15, -0.15], abs=0.03)
    assert [each.on_platform for each in people] == [True, False, False]


def test_a_tunnels_wall_hides_whoever_is_round_the_bend(plain_textures):
    scenario = Scenario(Line(bends=((0, 1 / 100),), tunnel=Tunnel()), Mounting(), (Walker(70, (0.0,)),), speed_mps=10)
    ride, empty = (Ride(0, 320, 180, 1, scenario=scenario, person=person) for person in (True, False))
    for index, visible in ((0, False), (4, True)):
        assert ride.truth(index)[0].visible == visible
        assert (ride.frame(index) != empty.frame(index)).any() == visible
    # The line of sight to the outer rail grazes the inner wall.
    reach_m = math.sqrt(100**2 - 97.1**2) + math.sqrt(100.75**2 - 97.1**2)
    assert ride.camera.ground_distance(ride.rails(0)[0][-1, 1]) == pytest.approx(reach_m, rel=0.2)


def test_a_headlamp_lights_only_what_is_near():
    day, night = (grey(Ride(0, 320, 180, scenario=Scenario(night=night)), 0) for night in (False, True))
    sky, far, near = (night[rows, 140:180].mean() / day[rows, 140:180].mean() for rows in np.s_[:40, 84:87, 130:150])
    assert sky < 0.15 and far < 0.4 and near > 0.7


def test_vibration_has_the_spread_that_was_asked_for(plain_textures):
    ride = Ride(0, 640, 360, 30, scenario=replace(SCENARIOS["mine"], vibration_deg=0.2))
    pitch = np.degrees([ride.camera_at(index).horizon_px / ride.camera.focal_px for index in range(len(ride))])
    assert pitch.std() == pytest.approx(0.2, rel=0.1)


def test_an_unknown_scenario_is_refused():
    with pytest.raises(InputError, match="choose from stroll"):
        Ride(scenario="moon")
