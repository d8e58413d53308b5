"""The line ahead as the camera sees it at one moment: where things fall, and how they are lit."""

from dataclasses import dataclass

import numpy as np

from edge.simulator.camera import Camera
from edge.simulator.paint import Colour
from edge.simulator.scenario import Scenario

NEAREST_M = 0.5
_AHEAD_M = np.concatenate([[0], np.geomspace(NEAREST_M, 900, 500)])
# The line is followed until it has turned this far, so that it never comes back towards the camera.
_FARTHEST_TURN = 1.1
_NIGHT_LIGHT = 0.05
_DAYLIGHT_DEPTH_M = 14.0


@dataclass(frozen=True)
class Light:
    gain: np.ndarray
    veil: np.ndarray
    """The haze's colour, to be added after the gain: one row for each gain."""


class RideView:
    def __init__(self, scenario: Scenario, camera: Camera, travelled_m: float, haze: Colour) -> None:
        self.scenario, self.camera, self.travelled_m, self._haze = scenario, camera, travelled_m, haze
        steps, middles = np.diff(_AHEAD_M), (_AHEAD_M[1:] + _AHEAD_M[:-1]) / 2
        bends = np.array(scenario.line.bends)
        turns = np.interp(travelled_m + middles, bends[:, 0], bends[:, 1]) * steps
        heading = np.cumsum(turns)
        followed = np.maximum.accumulate(abs(heading)) < _FARTHEST_TURN
        self.along = travelled_m + _AHEAD_M[1:][followed]
        self._heading = heading[followed]
        self._x = np.cumsum(np.sin(heading - turns / 2) * steps)[followed]
        self._z = np.cumsum(np.cos(heading - turns / 2) * steps)[followed]

    def parallel(self, offset_m: float) -> tuple[np.ndarray, np.ndarray]:
        """The x and z, for each of `along`, of the line that keeps this offset."""
        z = self._z - offset_m * np.sin(self._heading)
        return self._x + offset_m * np.cos(self._heading), np.maximum(z, NEAREST_M / 2)

    def place(self, along_m: float, offset_m: float) -> tuple[float, float]:
        x, z = self.parallel(offset_m)
        return float(np.interp(along_m, self.along, x)), float(np.interp(along_m, self.along, z))

    def across(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At these depths: `along`, the track centre's x, and the metres of offset in a metre of x."""
        along, x, heading = (np.interp(z, self._z, values) for values in (self.along, self._x, self._heading))
        return along, x, np.cos(heading)

    def wall(self, offset_m: float) -> tuple[np.ndarray, np.ndarray]:
        """For each column, the z (infinite if there is none) and `along` at which it first meets this offset."""
        x, z = self.parallel(offset_m)
        inwards = 1 if offset_m < self.camera.offset_m else -1
        reached = np.maximum.accumulate(inwards * self.camera.project(x, 0, z)[0])
        columns = inwards * (np.arange(self.camera.width) + 0.5)
        depth = np.where(columns < reached[-1], np.interp(columns, reached, z), np.inf)
        return depth, np.interp(columns, reached, self.along)

    def light(self, along: np.ndarray) -> Light:
        scenario, tunnel = self.scenario, self.scenario.line.tunnel
        ahead = along - self.travelled_m
        daylight = np.full(along.shape, _NIGHT_LIGHT if scenario.night else 0.8 if scenario.rain else 1.0)
        if tunnel:
            daylight *= np.exp(
                -np.maximum(np.minimum(along - tunnel.start_m, tunnel.end_m - along), 0) / _DAYLIGHT_DEPTH_M
            )
        # The inverse square, as it looks after a camera's gamma and with a beam that is aimed at the distance.
        lamp = (1.0 if self.is_dark else 0.15) / (1 + (ahead / scenario.lamp_reach_m) ** 1.5)
        clearness = np.exp(-ahead / (350 if scenario.rain else 1500))
        veil = np.multiply.outer((1 - clearness) * (0.07 if self.is_dark else daylight), self._haze)
        return Light(np.maximum(daylight, lamp) * clearness, veil)

    @property
    def is_dark(self) -> bool:
        return self.scenario.night or self.is_underground

    @property
    def is_underground(self) -> bool:
        tunnel = self.scenario.line.tunnel
        return tunnel is not None and tunnel.start_m - 2 < self.travelled_m < tunnel.end_m
