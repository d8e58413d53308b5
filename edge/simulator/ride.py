"""A ride through a scenario: its frames, and the truth about each."""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from edge.core.errors import InputError
from edge.simulator.camera import Camera
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.paint import vary
from edge.simulator.person import Looks, Pose
from edge.simulator.placing import Figure, Person, Thing
from edge.simulator.scenario import Scenario, Walker
from edge.simulator.scenery import Scenery
from edge.simulator.sensor import Sensor
from edge.simulator.things import ROCK, THINGS
from edge.simulator.view import RideView

Zone = Literal["track", "margin", "outside"]

_STEP_M = 0.75
_WALKING_MPS = 1.4
_HALF_BODY_M = 0.25
_PASSED_M = 2.0
# The body's sway and bounce, and the shaking of the camera's bracket.
_VIBRATIONS_HZ = np.array([1.1, 2.3, 7.7, 12.9])


@dataclass(frozen=True)
class TrueObject:
    label: str
    box: tuple[float, float, float, float]
    distance_m: float
    """Along the track."""
    offset_m: float
    """From the track centre, positive to the right."""
    zone: Zone
    """The innermost that the body reaches into."""
    on_platform: bool
    visible: bool
    """Whether the middle of the box is in the picture, and behind neither woods nor a tunnel's wall."""
    identity: int
    """The place in the scenario's `walkers`."""


class Ride:
    """`fps` sets how finely the scenario is sampled, and the seed how it looks. `person=False` leaves it empty."""

    def __init__(
        self,
        seed: int = 0,
        width: int = 1280,
        height: int = 720,
        fps: float = 10.0,
        *,
        person: bool = True,
        scenario: Scenario | str = "stroll",
    ) -> None:
        if seed < 0 or min(width, height) < 32 or not 0 < fps < math.inf:
            raise InputError("a ride needs a seed of 0 or more, at least 32x32 pixels and a frame rate above 0")
        if isinstance(scenario, str):
            if scenario not in SCENARIOS:
                raise InputError(f"there is no scenario {scenario!r}; choose from {', '.join(SCENARIOS)}")
            scenario = SCENARIOS[scenario]
        self.seed, self.width, self.height, self.fps, self.scenario = seed, width, height, fps, scenario
        self.camera = scenario.mounting.camera(width, height) if scenario.mounting else Camera.in_cab(width, height)
        random = np.random.default_rng(seed)
        self._haze = vary(random, (232, 220, 205), (215, 212, 208))
        self._phases = random.uniform(0, 2 * np.pi, (2, len(_VIBRATIONS_HZ)))
        self._scenery = Scenery(random, scenario, self.camera, self._haze)
        self._walkers = [_dressed(each, random) for each in scenario.walkers if person]

    def with_walkers(self, walkers: Iterable[Walker]) -> "Ride":
        """The same ride with these instead, at no cost for its scenery. Each one's looks follow from its place."""
        ride = copy.copy(self)
        ride._sensor = self._sensor
        ride._walkers = [
            _dressed(each, np.random.default_rng([self.seed, 3, round(abs(each.along_m) * 1e6)])) for each in walkers
        ]
        return ride

    def __len__(self) -> int:
        return math.ceil(self.scenario.seconds * self.fps)

    def frame(self, index: int) -> np.ndarray:
        view = self._view(index)
        people = [(walker.along_m, person) for _, walker, person in self._people(view, self._time(index))]
        random = np.random.default_rng([self.seed, 1, index])
        return self._sensor.expose(self._scenery.draw(view, people), view, random)

    def camera_at(self, index: int) -> Camera:
        """`camera`, as vibration has turned it in this frame."""
        waves = np.sin(2 * np.pi * _VIBRATIONS_HZ * self._time(index) + self._phases).sum(axis=1)
        spread_px = math.radians(self.scenario.vibration_deg) * self.camera.focal_px
        pitch, yaw = (waves * spread_px * math.sqrt(2 / len(_VIBRATIONS_HZ))).tolist()
        return replace(self.camera, horizon_px=self.camera.horizon_px + pitch, turn_px=self.camera.turn_px + yaw / 2)

    def rails(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The middles of the left and right rail heads as rows of (x, y), one for each row of pixels.

        They run from the bottom until one leaves the picture or is hidden, or to 300 m, however dark it is there.
        """
        view, offset_m = self._view(index), self.scenario.line.rail_offset_m
        rows = np.arange(self.height - 0.5, view.camera.horizon_px, -1)
        z = view.camera.ground_distance(rows)
        rails = [view.parallel(side * offset_m) for side in (-1, 1)]
        columns = np.array([view.camera.project(np.interp(z, depths, x), 0, z)[0] for x, depths in rails])
        open_to = self._scenery.open_depth(view)[np.clip(columns, 0, self.width - 1).astype(int)]
        seen = ((columns >= 0) & (columns < self.width) & (z < np.minimum(open_to, 300))).all(axis=0)
        seen &= ~np.maximum.accumulate(np.maximum.accumulate(seen) & ~seen)
        return np.column_stack([columns[0], rows])[seen], np.column_stack([columns[1], rows])[seen]

    def truth(self, index: int) -> list[TrueObject]:
        """Everyone who is still ahead."""
        view, time, objects = self._view(index), self._time(index), []
        open_to, focal_px = self._scenery.open_depth(view), view.camera.focal_px
        for identity, walker, person in self._people(view, time):
            x0, y0, x1, y1 = box = person.box(view.camera)
            column, offset_m = (x0 + x1) / 2, _offset(walker, time)
            in_picture = 0 <= column < self.width and 0 <= (y0 + y1) / 2 < self.height
            half_m = _HALF_BODY_M if walker.label == "person" else (x1 - x0) / 2 * person.distance_m / focal_px
            clearance_m = abs(offset_m) - half_m - self.scenario.vehicle_width_m / 2
            objects.append(
                TrueObject(
                    label=walker.label,
                    box=box,
                    distance_m=walker.along_m - view.travelled_m,
                    offset_m=offset_m,
                    zone=_zone(clearance_m, self.scenario.margin_m),
                    on_platform=person.level_m > 0,
                    visible=in_picture and bool(person.distance_m < open_to[int(column)]),
                    identity=identity,
                )
            )
        return objects

    def write_video(self, path: Path | str, fps: float | None = None) -> None:
        """Write every frame. An `fps` below the ride's own gives slow motion."""
        # MPEG-4 cannot state a rate with many decimals, and it is the one encoder in every OpenCV wheel.
        rate = round(self.fps if fps is None else fps, 2)
        if not rate > 0:
            raise InputError(f"a video's frame rate must be at least 0.01, not {fps}")
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, (self.width, self.height))
        if not writer.isOpened():
            raise InputError(f"{path}: cannot write a video there")
        try:
            for index in range(len(self)):
                writer.write(self.frame(index))
        finally:
            writer.release()

    def _time(self, index: int) -> float:
        if not 0 <= index < len(self):
            raise IndexError(f"frame {index} of a ride of {len(self)}")
        return index / self.fps

    @cached_property
    def _sensor(self) -> Sensor:
        return Sensor(np.random.default_rng([self.seed, 2]), self.camera)

    def _view(self, index: int) -> RideView:
        return RideView(self.scenario, self.camera_at(index), self._time(index) * self.scenario.speed_mps, self._haze)

    def _people(self, view: RideView, time: float) -> list[tuple[int, Walker, Figure]]:
        people: list[tuple[int, Walker, Figure]] = []
        for identity, (walker, looks, facing) in enumerate(self._walkers):
            if not view.travelled_m + _PASSED_M < walker.along_m < view.along[-1]:
                continue
            before, offset_m, after = (_offset(walker, time + shift) for shift in (-0.2, 0, 0.2))
            # From -1 to 1, as the person turns from the train and starts to walk left or right.
            walking = min(max((after - before) / 0.4 / _WALKING_MPS, -1), 1)
            swing = walking * math.sin(math.pi * offset_m / _STEP_M)
            # Rounded, so that the same few drawings serve again.
            pose = Pose(round(walking + 0.5 * facing * (1 - abs(walking)), 1), round(swing * 4) / 4)
            x, z = view.place(walker.along_m, offset_m)
            place = x, z, self.scenario.line.level_m(walker.along_m, offset_m)
            if walker.label == "person":
                people.append((identity, walker, Person(looks, pose, *place)))
            else:
                people.append((identity, walker, Thing(walker.label, round(abs(facing) * 2**31), *place)))
        return people


def _dressed(walker: Walker, random: np.random.Generator) -> tuple[Walker, Looks, float]:
    """With a number from -1 to 1, which turns a person and picks another thing's looks."""
    if walker.label not in ("person", *THINGS, ROCK):
        raise InputError(f"a ride cannot show a {walker.label!r}; choose from person, {', '.join(THINGS)}, {ROCK}")
    return walker, Looks.random(random), random.uniform(-1, 1)


def _zone(clearance_m: float, margin_m: float) -> Zone:
    return "track" if clearance_m < 0 else "margin" if clearance_m < margin_m else "outside"


def _offset(walker: Walker, time: float) -> float:
    return float(np.interp(time, walker.times_s, walker.offsets_m))
