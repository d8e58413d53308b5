"""Cab mode on simulated rides

Every [scenario](simulator.md#rides) but `stroll` is replayed as a 1080p video at 10 frames/s, with YOLO11n INT8. Gauge,
vehicle width and field of view are set. The speed is unknown, and the mounting has to be learnt anew in each ride.
Cab mode was developed with these rides in view.

A false DANGER has nobody on the track whom the detector has found, allowing for the release time and 0.3 s either way.
Distances are those of every report of a person on the track or in the margin, out to a true 100 m.
"""

from dataclasses import dataclass, field

import numpy as np

from benchmarks.inputs import cached, model, sized
from benchmarks.rows import Row, at_least, exactly
from edge.cab.replay import replay
from edge.config import CabConfig, camera_from_options
from edge.core.motion import Motion
from edge.model.detections import iou
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride

TIMED = False
FPS = 10
MATCHING_IOU = 0.3
FARTHEST_M = 100
# How early DANGER may come for someone who is stepping onto the track, and how long it may outlast its release time.
SLACK_S = 0.3


@dataclass
class Score:
    intruders: int = 0
    alarmed_at_m: list = field(default_factory=list)
    states: list = field(default_factory=list)
    states_in_sight: list = field(default_factory=list)
    """Of the frames with someone on the track within `sight_m`."""
    false_danger: int = 0
    errors: list = field(default_factory=list)
    """Of the distances, as shares; infinite where none was given."""

    def __add__(self, other):
        return Score(**{name: value + getattr(other, name) for name, value in vars(self).items()})


def frame_records(ride, video):
    scenario = ride.scenario
    cab = {
        "gauge_m": scenario.line.gauge_m,
        "vehicle_width_m": scenario.vehicle_width_m,
        "field_of_view_deg": scenario.mounting.field_of_view_deg,
    }
    camera = camera_from_options(name="front", mode="cab", source=str(video), model=model(), cab=cab)
    return [record for record in replay(camera, Motion()) if record["type"] == "frame"]


def reported(person, record):
    """The record's object that is this person, if any."""
    overlaps = iou(np.array([person.box]), np.array([each["box"] for each in record["objects"]]).reshape(-1, 4))[0]
    return record["objects"][overlaps.argmax()] if overlaps.max(initial=0) > MATCHING_IOU else None


def judge(ride, records):
    score, alarmed_at_m, intruders, noticed = Score(), {}, set(), set()
    justified = np.zeros(len(ride), bool)
    early, late = (round(seconds * ride.fps) for seconds in (SLACK_S, CabConfig().release_s + SLACK_S))
    for index, record in zip(range(len(ride)), records, strict=True):
        sight_m, in_sight = record["sight_m"] or 0, False
        for person in ride.truth(index):
            found = reported(person, record)
            if found:
                noticed.add(person.identity)
            if found and person.zone != "outside" and person.distance_m <= FARTHEST_M:
                score.errors.append((found["distance_m"] or np.inf) / person.distance_m - 1)
            if person.zone != "track":
                continue
            intruders.add(person.identity)
            in_sight |= person.visible and person.distance_m <= sight_m
            # An alarm for something else is no better for there being an unnoticed person far away.
            justified[max(index - early, 0) : index + late + 1] |= person.identity in noticed
            if found and found["zone"] == "track" and record["state"] == "danger":
                alarmed_at_m.setdefault(person.identity, person.distance_m)
        score.states.append(record["state"])
        score.states_in_sight += [record["state"]] * in_sight
    score.intruders, score.alarmed_at_m = len(intruders), list(alarmed_at_m.values())
    score.false_danger = int(((np.array(score.states) == "danger") & ~justified).sum())
    return score


def scored(name):
    ride = Ride(list(SCENARIOS).index(name), 1920, 1080, FPS, scenario=name)
    return judge(ride, frame_records(ride, cached(f"rides/{name}.mp4", ride.write_video)))


def run():
    names = sized([name for name, each in SCENARIOS.items() if each.mounting], ["straight", "mine"])
    for line, is_mine in (("Main line", False), ("Mine", True)):
        score = sum((scored(name) for name in names if name.startswith("mine") == is_mine), Score())
        first_m, errors, in_sight = score.alarmed_at_m, np.abs(score.errors), score.states_in_sight
        measure = f"{line}: of {score.intruders} intruders, alarmed (first at a median {np.median(first_m):.0f} m)"
        yield Row(measure, len(first_m), "", exactly(score.intruders))
        measure = f"{line}: CLEAR, of {len(in_sight)} frames with someone on the track within `sight_m`"
        yield Row(measure, in_sight.count("clear"), "frames", exactly(0))
        yield Row(f"{line}: false DANGER", f"{score.false_danger} of {len(score.states)} frames")
        yield Row(
            f"{line}: of {len(errors)} distances, within 10%", int((errors <= 0.1).sum()), "", at_least(len(errors))
        )
        worst = max(score.errors, key=abs)
        yield Row(f"{line}: median and worst error of distance", f"{np.median(score.errors):+.0%}, {worst:+.0%}")
