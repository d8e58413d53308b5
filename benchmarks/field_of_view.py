"""Learning the field of view

Each simulated ride lasts 30 s, at 640x360 and 10 frames/s, with the true speed and gauge and no remembered mounting.
The last has a painted bonnet and handrail, which are masked. The learning was developed with five of these scenarios
and `clear.mp4` in view. That clip's speed and lens are not known, so it is given steady speeds from 13 s on, where the
train has stopped gaining speed. The focal length should then be the same for each m/s.
"""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from benchmarks.inputs import data, sized
from benchmarks.rows import Row, at_most
from edge.cab.geometry.lens import Lens, focal_widths
from edge.cab.geometry.survey import Survey
from edge.config import CabConfig
from edge.core.motion import Motion
from edge.core.picture import BgrPicture, Frame
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride
from edge.simulator.scenario import Mounting
from edge.sources import read_frames

TIMED = False
SIZE = 640, 360
FPS = 10
SECONDS = 30
BONNET = [[[0.38, 0.8], [0.62, 0.8], [0.72, 1], [0.28, 1]], [[0.3, 0.72], [0.7, 0.72], [0.7, 0.735], [0.3, 0.735]]]
RIDES = [
    ("long-lens", 30, []),
    ("station-clear", 35, []),
    ("night", 40, []),
    ("stroll", 45, []),
    ("tunnel", 50, []),
    ("rain", 55, []),
    ("mine-clear", 70, []),
    ("crossing", 75, []),
    ("mine-curve", 80, []),
    ("curve", 90, []),
    ("curve-clear", 100, []),
    ("straight", 100, []),
    ("straight", 45, BONNET),
]
STEADY_FROM_FRAME = 320
SPEEDS_MPS = 17, 25, 34


def learnt(name, degrees, masks):
    """The field of view at the ride's end, and when one was first learnt."""
    scenario = SCENARIOS[name]
    mounting = replace(scenario.mounting or Mounting(), field_of_view_deg=degrees)
    scenario = replace(scenario, mounting=mounting, seconds=SECONDS)
    ride = Ride(degrees, *SIZE, FPS, person=False, scenario=scenario)
    survey = Survey(CabConfig(gauge_m=scenario.line.gauge_m, masks=masks))
    first_s = None
    for index in range(len(ride)):
        pixels = cv2.fillPoly(ride.frame(index), [np.int32(np.multiply(each, SIZE)) for each in masks], (0, 210, 240))
        frame = Frame(BgrPicture(pixels), index, index / FPS, 0, motion=Motion(scenario.speed_mps))
        survey.lens.watch(frame, survey.update(frame))
        first_s = first_s or (survey.lens.learnt_deg and frame.time)
    return survey.lens.learnt_deg, first_s


def learnt_from_clip():
    survey, lenses = Survey(CabConfig()), {speed_mps: Lens(CabConfig(), None) for speed_mps in SPEEDS_MPS}
    for frame in islice(read_frames(str(data("cab/clear.mp4"))), STEADY_FROM_FRAME, None):
        corridor = survey.update(frame)
        for speed_mps, lens in lenses.items():
            lens.watch(replace(frame, motion=Motion(speed_mps)), corridor)
    return {speed_mps: lens.learnt_deg for speed_mps, lens in lenses.items()}


def run():
    for name, degrees, masks in sized(RIDES, RIDES[:1]):
        result, first_s = learnt(name, degrees, masks)
        measure = f"`{name}`{' behind a bonnet' if masks else ''}, {degrees}°: "
        measure += f"the error of {result:.1f}°, first learnt after {first_s:.0f} s" if result else "not learnt"
        yield Row(measure, 100 * abs((result or 0) / degrees - 1), "%", at_most(10))
    for speed_mps, result in learnt_from_clip().items():
        outcome = f"{result:.0f}°, {focal_widths(result) / speed_mps:.4f} widths for each m/s" if result else "assumed"
        yield Row(f"`clear.mp4` at {speed_mps} m/s", outcome)
