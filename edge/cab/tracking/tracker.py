"""Follows each hazard near the track from frame to frame, in metres on the ground."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from edge.cab.geometry.ground import STANDSTILL_MPS, UNKNOWN_SPEED_MPS
from edge.cab.tracking.alarm import Alarm
from edge.cab.tracking.zones import Sighting, Zone
from edge.config import CabConfig

# Beside the margin, what is farther off than this cannot be seen to move in before it matters.
WATCHED_M = 6.0
# How far a sighting may lie from the one before: the error of placing it, and a cyclist's speed.
ACROSS_M, ACROSS_MPS, ALONG_SHARE = 0.8, 4.0, 0.2
GATE_SIGMAS = 3
# Any wider, and stray sightings all over the picture would keep an alarm going.
WIDEST_GATE_S = 1.0
# A faint sighting confirms this much as fast as a sure one.
FAINT_WEIGHT = 0.5
# Movement is judged over this long, or over the last three sightings if they take longer.
TREND_S, LEAST_TREND_S, LEAST_SIGHTINGS = 0.8, 0.4, 3
# Slower than a walk, or less than this, is the box's jitter.
MOVING_MPS, MOVED_M = 0.5, 0.4
MOVING_IN_S = 2.0
# In poor light a person is found only now and then, and the frames between are not clear.
SUSPECTED_S = 0.5
# Faint sightings that go on for this long are no passing sleeper.
LASTING_S = 1.0
# What shrinks to this share of its height is going behind something, such as a bonnet.
SUNK = 0.8


@dataclass(frozen=True)
class Step:
    """What is known of the time between one frame and the next."""

    seconds: float
    speed_mps: float | None
    nearest_m: float
    """The ground is out of the picture up to here."""


class Track:
    def __init__(self, sighting: Sighting, config: CabConfig) -> None:
        self.last = sighting
        self.width_m = sighting.width_m
        """At `distance_m`, which may be less than the last box made it seem."""
        self.alarm = Alarm(config.confirm_s, config.release_s)
        self.unseen_s = 0.0
        self.is_moving_in = False
        self.is_too_close = False
        self._config = config
        self._is_believed = False
        self._tallest_m = self._age_s = self._travelled_m = self._without_speed_s = 0.0
        self._past: deque[tuple[float, Sighting]] = deque()

    @property
    def distance_m(self) -> float:
        """When it was last seen, less what the vehicle is known to have travelled since."""
        return max((self.last.distance_m or 0) - self._travelled_m, 0.0)

    @property
    def is_suspected(self) -> bool:
        return self.last.zone is Zone.TRACK and self.unseen_s <= SUSPECTED_S

    @property
    def is_over(self) -> bool:
        return self.unseen_s >= max(self._config.release_s, TREND_S) and self.alarm.zone is Zone.OUTSIDE

    def gate(self, step: Step) -> tuple[float, float, float, float]:
        """Its offset and distance, and how far from each a sighting of it can lie."""
        elapsed_s = min(self.unseen_s + step.seconds, WIDEST_GATE_S)
        closing_mps = UNKNOWN_SPEED_MPS if step.speed_mps is None else step.speed_mps + ACROSS_MPS
        if self.is_too_close:
            # It can only come back at the picture's edge.
            elapsed_s, closing_mps = min(elapsed_s, LEAST_TREND_S), ACROSS_MPS
        across_m = ACROSS_M + self.last.width_m / 2 + ACROSS_MPS * elapsed_s
        along_m = ACROSS_M + ALONG_SHARE * self.distance_m + closing_mps * elapsed_s
        return self.last.offset_m, self.distance_m, across_m, along_m

    def see(self, sighting: Sighting, step: Step, looked_s: float) -> None:
        """`looked_s` have passed since the view that shows it last looked, and it may have been there all that time."""
        counts_s = min(looked_s, self.unseen_s + step.seconds) if self._past else looked_s
        self._age_s += step.seconds
        if sighting.may_be_on_track and self.last.zone is Zone.TRACK:
            sighting.zone = Zone.TRACK
        before_m, self.last, self.is_too_close = self.distance_m, sighting, False
        self.unseen_s = self._travelled_m = self._without_speed_s = 0.0
        self._is_believed |= sighting.is_sure or self._age_s >= LASTING_S
        self._tallest_m = max(self._tallest_m, sighting.height_m)
        self._past.append((self._age_s, sighting))
        while len(self._past) > LEAST_SIGHTINGS and self._age_s - self._past[0][0] > TREND_S:
            self._past.popleft()
        self.width_m, seems_m = sighting.width_m, self.distance_m
        if seems_m > before_m and len(self._past) >= LEAST_SIGHTINGS:
            sighting.distance_m = min(seems_m, self._farthest_m())
            self.width_m *= sighting.distance_m / seems_m
        self.is_moving_in = sighting.zone is not Zone.TRACK and sighting.can_move_in and self._will_enter()
        zone = Zone.MARGIN if self.is_moving_in else sighting.zone
        self.alarm.update(zone, step.seconds, counts_s * (1 if sighting.is_sure else FAINT_WEIGHT))

    def miss(self, step: Step) -> None:
        self._age_s += step.seconds
        self.unseen_s += step.seconds
        if step.speed_mps is None:
            self._without_speed_s += step.seconds
        elif step.speed_mps >= STANDSTILL_MPS:
            self._travelled_m += step.speed_mps * step.seconds
        if self.unseen_s <= max(self._config.release_s, step.seconds) and self.alarm.zone is Zone.TRACK:
            self.is_too_close |= self._is_under_the_picture(step)
        if self.is_too_close:
            # Only passing the place shows that it is empty. Without a speed, time has to stand in.
            # A distance without the feet is a guess, too short for someone who stoops.
            place_m = max(self.last.distance_m or 0, step.nearest_m if self.last.is_cut_below else 0)
            is_ahead = self._travelled_m <= place_m
            self.is_too_close = is_ahead and self._without_speed_s <= self._config.too_close_s
        if not self.is_too_close:
            self.alarm.update(Zone.OUTSIDE, step.seconds, 0)

    def _farthest_m(self) -> float:
        """A box that loses dark legs seems to recede. What really does so also grows narrower."""
        past = [each for _, each in self._past]
        by_width = self.distance_m * median(each.width_m for each in past) / max(self.last.width_m, 1e-6)
        return max(by_width, median(each.distance_m or 0 for each in past))

    def _is_under_the_picture(self, step: Step) -> bool:
        if self.last.zone is not Zone.TRACK or len(self._past) < 2 or not self._is_believed:
            return False
        (first_s, first), (last_s, last) = self._past[0], self._past[-1]
        closing_mps = ((first.distance_m or 0) - (last.distance_m or 0)) / max(last_s - first_s, LEAST_TREND_S)
        expected_m = self.distance_m if step.speed_mps is not None else self.distance_m - closing_mps * self.unseen_s
        # What vanished far ahead did not vanish for being close.
        was_near = (last.distance_m or 0) <= 2 * step.nearest_m + max(closing_mps, 0) * step.seconds
        has_sunk = last.height_m < SUNK * self._tallest_m
        return last.is_cut_below or (was_near and (has_sunk or expected_m <= step.nearest_m))

    def _will_enter(self) -> bool:
        """It has kept coming closer, fast enough to reach the vehicle's envelope soon."""
        first_s, first = self._past[0]
        if len(self._past) < LEAST_SIGHTINGS or self._age_s - first_s < LEAST_TREND_S:
            return False
        inward = -math.copysign(1, self.last.offset_m)
        # A box that only grows or shrinks has not moved.
        sides_m = inward * (self.last.left_m - first.left_m), inward * (self.last.right_m - first.right_m)
        if min(sides_m) <= 0 or fmean(sides_m) < MOVED_M:
            return False
        past, third = list(self._past), len(self._past) // 3
        early, middle, late = (
            (fmean(time for time, _ in part), inward * fmean(each.offset_m for _, each in part))
            for part in (past[:third], past[third:-third], past[-third:])
        )
        speed_mps = min((m1 - m0) / max(s1 - s0, 1e-6) for (s0, m0), (s1, m1) in ((early, middle), (middle, late)))
        gap_m = self.last.clearance_m - self._config.vehicle_width_m / 2
        return speed_mps >= MOVING_MPS and gap_m <= speed_mps * MOVING_IN_S


class Tracker:
    def __init__(self, config: CabConfig) -> None:
        self.tracks: list[Track] = []
        self._config = config

    def update(self, sightings: Sequence[tuple[Sighting, float]], step: Step) -> None:
        """Each sighting comes with the time since its view last looked."""
        watched_m = self._config.vehicle_width_m / 2 + self._config.margin_m + WATCHED_M
        near = [
            (sighting, looked_s)
            for sighting, looked_s in sightings
            if sighting.is_hazard and (sighting.zone or (sighting.can_move_in and sighting.clearance_m <= watched_m))
        ]
        unmatched, new = dict(enumerate(self.tracks)), dict(enumerate(near))
        for old, index in self._pairs([sighting for sighting, _ in near], step):
            sighting, looked_s = new.pop(index)
            unmatched.pop(old).see(sighting, step, looked_s)
        for track in unmatched.values():
            track.miss(step)
        for sighting, looked_s in new.values():
            self.tracks.append(Track(sighting, self._config))
            self.tracks[-1].see(sighting, step, looked_s)
        self.tracks = [track for track in self.tracks if not track.is_over]

    def _pairs(self, sightings: Sequence[Sighting], step: Step) -> list[tuple[int, int]]:
        """Indices of a track and a sighting of its class."""
        if not (self.tracks and sightings):
            return []
        offset, distance, across, along = np.array([track.gate(step) for track in self.tracks], np.float32).T[..., None]
        width = np.array([[track.width_m] for track in self.tracks], np.float32)
        is_cut_below = np.array([[track.last.is_cut_below] for track in self.tracks])
        is_too_close = np.array([[track.is_too_close] for track in self.tracks])
        is_beside = np.array([each.zone is not Zone.TRACK for each in sightings])
        places = [(each.offset_m, each.distance_m, each.width_m) for each in sightings]
        offsets, distances, widths = np.array(places, np.float32).T.copy()
        # A box that has lost its legs seems farther off, and wider by as much.
        if_legless = distances * np.minimum(width / np.maximum(widths, 1e-6), 1)
        # At the picture's edge, a bystander must not be taken for it and end its alarm.
        if_legless = np.where(is_too_close | (is_cut_below & is_beside), distances, if_legless)
        apart = np.minimum(np.abs(distances - distance), np.abs(if_legless - distance))
        mismatch = ((offsets - offset) / across) ** 2 + (apart / along) ** 2
        labels = np.array([hash(each.label) for each in sightings])
        is_possible = (mismatch <= 1) & (labels == np.array([[hash(track.last.label)] for track in self.tracks]))
        is_possible &= ~(is_too_close & is_beside)
        # By likelihood, or the wide gate of a track long unseen would take a fresh track's sighting.
        return _cheapest_pairs(np.where(is_possible, GATE_SIGMAS**2 / 2 * mismatch + np.log(across * along), np.inf))


def _cheapest_pairs(costs: np.ndarray) -> list[tuple[int, int]]:
    """Rows with columns, as if taken in order of cost: in each round, those that are each other's cheapest."""
    pairs: list[tuple[int, int]] = []
    rows, columns = map(np.arange, costs.shape)
    while costs.size:
        each, cheapest = np.arange(len(rows)), costs.argmin(axis=1)
        is_possible = np.isfinite(costs[each, cheapest])
        is_paired = is_possible & (costs.argmin(axis=0)[cheapest] == each)
        pairs += zip(rows[is_paired].tolist(), columns[cheapest[is_paired]].tolist(), strict=True)
        waiting, free = is_possible & ~is_paired, np.delete(np.arange(len(columns)), cheapest[is_paired])
        rows, columns, costs = rows[waiting], columns[free], costs[waiting][:, free]
    return pairs
