"""The field of view, by which every distance scales: set, learnt from how fast the ground moves, or assumed."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import harmonic_mean, median

from edge.cab.geometry.corridor import Corridor
from edge.cab.geometry.ground import Ground, rail_centres_m
from edge.cab.geometry.ground_flow import BedPatch
from edge.config import CabConfig
from edge.core.picture import Frame
from edge.core.state import Provenance

# No wider lens is fitted to look along a track.
WIDEST_DEG = 100.0
# A result outside these tells of a wrong speed or frame rate.
BELIEVED_DEG = 8.0, 125.0
# A set value that is out by more than this share is a fault.
WRONG = 0.25
# The fault ends within this share.
RIGHT = 0.2
# A slower speed is too coarsely measured.
LEAST_MPS = 0.5
# A speed that varies by more than this factor between two frames is a wrong reading, or sliding wheels.
STEADY = 1.25
# The travel between the two frames of a pair, as shares of the ground's width at the picture's lower edge.
# Short ones suit wide lenses. A false match at the sleepers' pitch gives another result for each.
TRAVELS = 0.15, 0.3, 0.22, 0.4
# Over less, the error of a frame's time would count for too much.
SHORTEST_PAIR_S = 0.095
LONGEST_PAIR_S = 8.0
PAIR_EVERY_S = 0.29
# Once the lens is known, it only has to be kept an eye on.
SETTLED_PAIR_EVERY_S = 1.0
# The newest this many measurements are weighed.
MEASUREMENTS = 60
LEAST_MEASUREMENTS = 15
# Those that agree must be spread over this long, so that a speed that is wrong for a while is not believed.
LEAST_S = 8.0
# They agree if they are within this share of the median. A recording whose rate was converted scatters so far.
AGREEING = 0.25
# This share of them must.
MAJORITY = 0.7
# The earlier and the later half of them must give the same result, to within this share.
DRIFT = 0.08
# A smaller change is not worth shifting every distance for.
LEAST_CHANGE = 0.02


def focal_widths(field_of_view_deg: float) -> float:
    """The focal length, in picture widths."""
    return 0.5 / math.tan(math.radians(field_of_view_deg) / 2)


def degrees_of(focal: float) -> float:
    return math.degrees(2 * math.atan2(0.5, focal))


@dataclass
class FramePair:
    """It has its first frame, and waits until the vehicle has travelled far enough for the second."""

    first: BedPatch
    began: float
    size: tuple[int, int]
    wanted_m: float
    slowest_mps: float
    fastest_mps: float
    travelled_m: float = 0.0


class Lens:
    def __init__(self, config: CabConfig, filling_m: float | None) -> None:
        self._config, self._span_m = config, rail_centres_m(config)
        self._is_set = "field_of_view_deg" in config.model_fields_set
        self._travels = cycle(TRAVELS)
        self._measured: deque[tuple[float, float]] = deque(maxlen=MEASUREMENTS)
        self._pairs: list[FramePair] = []
        self._time = self._paired_at = -math.inf
        self._is_settled = False
        self.filling_m = filling_m
        """What has been learnt, as `CameraMounting` keeps it."""
        self.problem: str | None = None
        self._check_setting()

    @property
    def learnt_deg(self) -> float | None:
        return self.filling_m and degrees_of(self.filling_m / self._span_m)

    @property
    def degrees(self) -> float:
        """The field of view in use."""
        return self._config.field_of_view_deg if self._is_set else self.learnt_deg or self._config.field_of_view_deg

    @property
    def source(self) -> Provenance:
        return "set" if self._is_set else "learnt" if self.filling_m else "assumed"

    @property
    def nearest_share(self) -> float:
        """A true distance may be as little as this share of the one that is given."""
        widest = WIDEST_DEG if self.source == "assumed" else self.learnt_deg if self.problem else None
        return min(focal_widths(widest) / focal_widths(self.degrees), 1) if widest else 1.0

    def watch(self, frame: Frame, corridor: Corridor) -> None:
        size, speed_mps = (corridor.ground.width, corridor.ground.height), frame.motion.speed_mps or 0
        step_m, self._time = speed_mps * (frame.time - self._time), frame.time
        # At a walking pace, several wait at once.
        waiting, self._pairs = self._pairs, []
        if speed_mps < LEAST_MPS:
            return
        for pair in waiting:
            pair.travelled_m += step_m
            pair.slowest_mps, pair.fastest_mps = min(pair.slowest_mps, speed_mps), max(pair.fastest_mps, speed_mps)
            age_s = frame.time - pair.began
            if pair.size != size or age_s > LONGEST_PAIR_S or pair.fastest_mps > STEADY * pair.slowest_mps:
                continue
            # It ends with the frame that comes nearest to the wanted travel.
            if pair.travelled_m + step_m / 2 < pair.wanted_m or age_s < SHORTEST_PAIR_S:
                self._pairs.append(pair)
            else:
                self._end_pair(pair, frame, corridor)
        if frame.time - self._paired_at >= (SETTLED_PAIR_EVERY_S if self._is_settled else PAIR_EVERY_S):
            self._begin_pair(frame, corridor, speed_mps)

    def _begin_pair(self, frame: Frame, corridor: Corridor, speed_mps: float) -> None:
        ground = corridor.ground
        if first := BedPatch.cut(frame.picture, corridor, self._span_m, ground.near_scale):
            wanted_m = next(self._travels) * ground.width / ground.near_scale
            size = ground.width, ground.height
            self._pairs.append(FramePair(first, frame.time, size, wanted_m, speed_mps, speed_mps))
            self._paired_at = frame.time

    def _end_pair(self, pair: FramePair, frame: Frame, corridor: Corridor) -> None:
        second = BedPatch.cut(frame.picture, corridor, self._span_m, pair.first.near_scale)
        if second and (shift := pair.first.shift_to(second)):
            self._note(frame.time, self._focal_of(pair.travelled_m / shift, corridor.ground))

    def _focal_of(self, slant_px: float, ground: Ground) -> float:
        """In picture widths. `slant_px` reaches from the lens to the horizon, and is negative while reversing."""
        # The scale is measured on the rail heads, and the bed lies a little lower.
        slant_px *= ground.camera_height_m / (ground.camera_height_m + self._config.rail_height_m)
        return math.sqrt(max(max(slant_px, 0) ** 2 - (ground.height / 2 - ground.horizon) ** 2, 0)) / ground.width

    def _note(self, time: float, focal: float) -> None:
        self._measured.append((time, focal))
        agreed = _agreed_focal(self._measured)
        self._is_settled = agreed is not None
        if agreed and abs((self.filling_m or 0) / (agreed * self._span_m) - 1) > LEAST_CHANGE:
            self.filling_m = agreed * self._span_m
            self._check_setting()

    def _check_setting(self) -> None:
        given, learnt = self._config.field_of_view_deg, self.learnt_deg
        if not (self._is_set and learnt) or abs(given / learnt - 1) <= RIGHT:
            self.problem = None
        elif abs(given / learnt - 1) > WRONG and not self.problem:
            self.problem = f"field_of_view_deg is {given:g}, but the ground's movement shows about {learnt:.0f}"


def _agreed_focal(measured: Sequence[tuple[float, float]]) -> float | None:
    """Of times and focal lengths. A wrong one would overstate the sight, so any doubt gives None."""
    middle = median(focal for _, focal in measured)
    agreeing = [(time, focal) for time, focal in measured if abs(focal - middle) < AGREEING * middle]
    if len(agreeing) < max(LEAST_MEASUREMENTS, MAJORITY * len(measured)) or agreeing[-1][0] - agreeing[0][0] < LEAST_S:
        return None
    focals, half = [focal for _, focal in agreeing], len(agreeing) // 2
    # Harmonic, since it is the shifts that scatter evenly.
    focal, earlier, later = (harmonic_mean(each) for each in (focals, focals[:half], focals[half:]))
    is_believed = abs(later / earlier - 1) <= DRIFT and BELIEVED_DEG[0] <= degrees_of(focal) <= BELIEVED_DEG[1]
    return focal if is_believed else None
