"""The shipped network on simulated rides with seeds that it has not learnt from."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.cab.geometry.corridor import CorridorTracker
from edge.cab.track import reader
from edge.cab.track.strip import Strip
from edge.config import CabConfig
from edge.config.camera import SHIPPED_NETWORKS
from edge.core.picture import BgrPicture, Frame
from edge.model.executor import Executor
from edge.model.network_file import NetworkFile
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride
from edge.simulator.scenario import Walker


@pytest.fixture(scope="module")
def read():
    with Executor(NetworkFile.load(SHIPPED_NETWORKS["track"]), "openvino") as network:

        def read(pixels, corridor, config=None):
            strip = Strip.along(corridor, config or CabConfig())
            answers = network.run({"strip": strip.tensor(BgrPicture(pixels))})
            return reader.read_track(strip, answers["cells"], answers["rails"])

        yield read


@pytest.fixture(scope="module")
def line():
    ride = Ride(3, person=False, scenario="straight")
    return ride, corridor_of(ride.frame(0), CabConfig())


def corridor_of(pixels, config):
    return CorridorTracker(config, None).update(Frame(BgrPicture(pixels), 0, 0, 0))


def free_m(reading):
    return reading.strip.corridor.ground.distance_of(reading.free_scale) if reading.free_scale else 0


def worst(reading):
    return max((each.score for each in reading.blockages), default=0)


@pytest.mark.parametrize("name", ["station-clear", "curve-clear", "mine-clear"])
def test_a_clear_ride_is_free(read, name):
    plan = SCENARIOS[name]
    config = CabConfig(gauge_m=plan.line.gauge_m, vehicle_width_m=plan.vehicle_width_m)
    ride = Ride(1, fps=0.5, scenario=name)
    for pixels in map(ride.frame, range(len(ride))):
        reading = read(pixels, corridor_of(pixels, config), config)
        in_range = [each for each in reading.blockages if each.scale >= reader.least_scale(reading.strip)]
        assert worst(reading) < reader.PLAIN and all(each.score < reader.LIKELY for each in in_range)
        assert free_m(reading) >= (20 if plan.line.tunnel else 40)


@pytest.mark.parametrize("label", ["person", "dog", "machine", "car"])
@pytest.mark.parametrize(("distance_m", "offset_m"), [(18, 1.1), (45, -0.2)])
def test_a_thing_on_the_track_is_found_and_measured(read, line, label, distance_m, offset_m):
    ride = line[0].with_walkers([Walker(distance_m, (offset_m,), label=label)])
    reading = read(ride.frame(0), line[1])
    nearest = reading.blockages[0]
    assert (reading.limit, free_m(reading)) == ("hidden", pytest.approx(distance_m, rel=0.15))
    assert worst(reading) >= reader.LIKELY
    assert nearest.left_m - 0.7 < offset_m < nearest.right_m + 0.7
    assert reading.plainness_at(ride.truth(0)[0].box) < 0.2


def test_someone_beside_the_line_does_not_end_the_sight(read, line):
    ride = line[0].with_walkers([Walker(20, (2.2,)), Walker(40, (-2.2,))])
    assert read(ride.frame(0), line[1]).limit == "range"


def mud(pixels):
    share = np.clip((np.arange(1280) - 620) / 40, 0, 1)[:, None]
    return (pixels * share + np.array([30, 45, 60]) * (1 - share)).astype(np.uint8)


def starved(pixels):
    small = cv2.resize(pixels, (40, 22), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (1280, 720), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize("spoil", [mud, starved, lambda x: cv2.blur(x, (41, 41)), lambda x: x // 40])
def test_a_spoilt_picture_ends_the_sight_without_an_alarm(read, line, spoil):
    reading = read(spoil(line[0].frame(0)), line[1])
    assert reading.limit == "unreadable"
    assert free_m(reading) < 20
    assert worst(reading) < reader.LIKELY


@pytest.mark.parametrize("aside_m", [0.6, -1.5, 4])
def test_a_corridor_beside_the_rails_is_not_free(read, line, aside_m):
    ride, corridor = line
    reading = read(ride.frame(0), replace(corridor, centres=corridor.centres + aside_m * corridor.scales))
    assert free_m(reading) < 20
    assert not reading.rails_scale or corridor.ground.distance_of(reading.rails_scale) < 20
