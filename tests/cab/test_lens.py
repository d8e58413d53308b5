from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from edge.cab.geometry.corridor import Corridor
from edge.cab.geometry.ground import Ground
from edge.cab.geometry.lens import Lens, focal_widths
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.geometry.mounting_store import MountingStore
from edge.cab.geometry.survey import Survey
from edge.config import CabConfig
from edge.core.motion import Motion
from edge.core.picture import BgrPicture, Frame
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride
from tests.cab.pinhole import Pinhole
from tests.cab.test_inspector import Cab, known_rails, person  # noqa: F401

TEXELS_PER_M = 20
BALLAST = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 60, (4096, 256)).astype(np.float32), (0, 0), 2)
SLEEPERS = np.outer(np.sin(np.arange(4096) * 2 * np.pi * 341 / 4096) > 0, np.abs(np.arange(256) - 128) < 25) * 60.0


@cache
def seen_by(degrees, pitch_deg, curvature):
    """The corridor as the default lens makes it out, and each pixel's place on the bed."""
    camera = Pinhole(CabConfig(field_of_view_deg=degrees), 480, 270, pitch_deg=pitch_deg, curvature=curvature)
    rails, focal_px, pitch = camera.rails(300), 480 * focal_widths(degrees), np.radians(pitch_deg)
    xs, ys = np.meshgrid(np.arange(480) - 239.5, np.arange(270) - 134.5)
    reach = 3.1 / np.maximum(ys * np.cos(pitch) + focal_px * np.sin(pitch), 1)
    along = reach * (focal_px * np.cos(pitch) - ys * np.sin(pitch))
    places = np.float32([xs * reach - curvature * along**2 / 2, along]) * TEXELS_PER_M
    return Corridor.along(rails, Ground.under(CameraMounting.showing(rails, 480, 270), CabConfig(), 480, 270)), places


def ride(lens, degrees, speed_mps=9.0, told=None, bed=BALLAST + SLEEPERS, seconds=11, pitch_deg=3, curvature=0):
    """`told` gives the speed that the unit hears at each time. Returns the lens's field of view in each frame."""
    corridor, (across, along) = seen_by(degrees, pitch_deg, curvature)
    bed, values = (bed + 80).clip(0, 255).astype(np.uint8), []
    for index in range(seconds * 10):
        travelled = speed_mps * index / 10 * TEXELS_PER_M % len(bed)
        grey = cv2.remap(bed, across + 128, along + travelled, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        motion = Motion(told(index / 10) if told else abs(speed_mps))
        lens.watch(Frame(BgrPicture(cv2.merge([grey] * 3)), index, index / 10, 0, motion=motion), corridor)
        values.append(lens.degrees)
    return values


@pytest.mark.parametrize(
    ("degrees", "speed_mps", "pitch_deg", "curvature"),
    [(30, 9, 3, 0), (45, 1.2, 8, 0), (70, 18, 0, 1 / 300), (100, 12, 12, -1 / 150)],
)
def test_the_field_of_view_is_learnt_from_the_ground(degrees, speed_mps, pitch_deg, curvature):
    lens = Lens(CabConfig(), None)
    ride(lens, degrees, speed_mps, pitch_deg=pitch_deg, curvature=curvature, seconds=13)
    assert (lens.source, lens.nearest_share) == ("learnt", 1)
    assert focal_widths(lens.degrees) == pytest.approx(focal_widths(degrees), rel=0.04)


@pytest.mark.parametrize(
    "doubt",
    [
        {"told": lambda time: None},
        {"speed_mps": 0, "told": lambda time: 0.1},
        {"speed_mps": 0, "told": lambda time: 9},
        {"speed_mps": -9},
        {"speed_mps": -5.5},
        {"told": lambda time: 9 if time < 5 else 18},
        {"told": lambda time: 0.9},
        {"bed": BALLAST * 0},
        *({"bed": SLEEPERS, "speed_mps": speed_mps} for speed_mps in (5, 7, 9.5, 13, 26)),
    ],
)
def test_in_doubt_it_stays_assumed(doubt):
    lens = Lens(CabConfig(), None)
    ride(lens, 80, **doubt)
    assert (lens.source, lens.degrees) == ("assumed", 60)
    assert lens.nearest_share == pytest.approx(0.484, abs=0.001)


def test_spikes_of_the_speed_do_no_harm():
    values = ride(
        Lens(CabConfig(), None), 80, told=lambda time: 40 if time % 4 < 0.15 or 9 < time < 11 else 9, seconds=14
    )
    assert [each for each in values if each != 60] == pytest.approx([80] * (140 - values.count(60)), abs=2)
    assert values[-1] != 60


def test_a_set_value_is_kept_and_is_a_problem_if_far_out():
    near, far = (Lens(CabConfig(field_of_view_deg=each), None) for each in (70, 50))
    assert [set(ride(lens, 80)) for lens in (near, far)] == [{70}, {50}]
    assert (near.source, near.problem, near.nearest_share) == ("set", None, 1)
    assert "field_of_view_deg is 50" in far.problem
    assert far.nearest_share == pytest.approx(focal_widths(80) / focal_widths(50), rel=0.05)


def mounting_with(degrees):
    cab = Cab()
    for _ in range(6):
        cab.see()
    return cab.inspector.mounting.model_copy(update={"filling_m": focal_widths(degrees) * 1.505})


def test_what_was_learnt_is_stored_and_used_at_once(tmp_path):
    with MountingStore(tmp_path, lambda: {"front": mounting_with(90)}):
        pass
    cab = Cab(mounting=MountingStore(tmp_path, dict).recall("front"))
    report = cab.see(person())
    assert (report.distances, report.distance_m) == ("learnt", 11.5)
    assert cab.inspector.geometry_status()["field_of_view_deg"] == {"value": 90, "source": "learnt"}
    assert cab.inspector.mounting.filling_m == mounting_with(90).filling_m


def test_a_wrong_set_value_raises_one_fault_event_and_leaves_the_state():
    cab = Cab(mounting=mounting_with(90), field_of_view_deg=60)
    assert {(each.state.word, each.distances) for each in (cab.see(), cab.see())} == {("clear", "set")}
    assert [event.type for event in cab.events] == ["fault"]
    assert cab.told("part", "active") == [("field_of_view", True)]


@pytest.mark.parametrize(("degrees", "distance_m"), [(30, 86.2), (100, 19.4)])
def test_an_alarm_and_the_held_sight_carry_on_when_the_value_changes(degrees, distance_m):
    cab = Cab(fps=10, speed_mps=0)
    before = [cab.see(person(0, 40)) for _ in range(5)][-1]
    cab.inspector._survey.lens.filling_m = focal_widths(degrees) * 1.505
    after = [cab.see(rails_m=None), *(cab.see(person(0, 40)) for _ in range(30))]
    assert (before.distances, before.distance_m) == ("assumed", 40)
    assert {(each.state.word, each.urgency, each.distances) for each in after} == {("danger", "notice", "learnt")}
    assert [each.distance_m for each in after] == pytest.approx([distance_m] * 31, abs=0.2)
    assert after[0].sight_m == pytest.approx(before.sight_m * distance_m / 40, rel=0.01)
    assert cab.told("phase") == [("begin",)]


def surveyed(frames, speed_mps):
    survey = Survey(CabConfig())
    for frame in frames:
        frame = replace(frame, motion=Motion(speed_mps))
        survey.lens.watch(frame, survey.update(frame))
    return survey


def test_it_is_learnt_on_a_simulated_ride_with_the_rails_that_are_found(monkeypatch):
    monkeypatch.undo()
    simulated = Ride(0, 640, 360, 10, person=False, scenario=replace(SCENARIOS["long-lens"], seconds=10))
    frames = (Frame(BgrPicture(simulated.frame(index)), index, index / 10, 0) for index in range(len(simulated)))
    status = surveyed(frames, simulated.scenario.speed_mps).status()
    assert status["field_of_view_deg"] == {"value": pytest.approx(30, rel=0.1), "source": "learnt"}
