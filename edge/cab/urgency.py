"""How soon the driver has to act on an obstacle."""

from collections import deque
from dataclasses import dataclass
from statistics import median

from edge.cab.geometry.ground import STANDSTILL_MPS
from edge.cab.tracking.placement import Zone
from edge.cab.tracking.track import ALONG_SHARE, Phase, Step, Track
from edge.config import CabConfig
from edge.core.motion import KMH_PER_MPS
from edge.core.state import URGENCIES, Urgency

# A warning comes this long before the brake is due.
WARNING_S = 10.0
# A lower urgency has to hold for this long before it is given.
CALM_S = 3.0
# And it has to hold were the obstacle at this share of its distance, so that a box's jitter does not raise it again.
CALM_SHARE = 0.75
# An obstacle's own approach is judged over this long.
APPROACH_S = 3.0
# It is judged over no less.
LEAST_APPROACH_S = 1.0
# Even close by, a box's lower edge wanders by this much.
WANDER_M = 1.0


def is_coupling(track: Track, speed_mps: float | None, config: CabConfig) -> bool:
    is_slow = speed_mps is not None and speed_mps * KMH_PER_MPS < config.coupling_speed_kmh
    return is_slow and track.label.casefold() in config.rolling_stock


@dataclass(frozen=True)
class Gap:
    time: float
    odometer_m: float
    distance_m: float


class Approach:
    """How fast a hazard comes nearer, over and above the vehicle's own speed."""

    def __init__(self) -> None:
        self._gaps: deque[Gap] = deque()

    def note(self, gap: Gap) -> None:
        self._gaps.append(gap)
        while len(self._gaps) > 3 and gap.time - self._gaps[0].time > APPROACH_S:
            self._gaps.popleft()

    def speed_mps(self, share: float) -> float:
        """If the true distances are this share of those noted."""
        gaps = list(self._gaps)
        if len(gaps) < 3 or gaps[-1].time - gaps[0].time < LEAST_APPROACH_S:
            return 0.0
        third = len(gaps) // 3
        parts = gaps[:third], gaps[third:-third], gaps[-third:]
        early, middle, late = (median(share * each.distance_m + each.odometer_m for each in part) for part in parts)
        # A box that gains its legs leaps nearer once. What really comes keeps coming.
        come_m = min(early - late, 3 * (early - middle), 3 * (middle - late))
        seconds = median(each.time for each in parts[2]) - median(each.time for each in parts[0])
        is_plain = seconds > 0 and come_m > WANDER_M + ALONG_SHARE * share * gaps[-1].distance_m
        return come_m / seconds if is_plain else 0.0


class Urgencies:
    """One for each hazard that has an alarm. It rises at once, and falls only when the lower one has lasted."""

    def __init__(self, config: CabConfig) -> None:
        self._config = config
        self._odometer_m = 0.0
        self._approaches: dict[Track, Approach] = {}
        self._given: dict[Track, Urgency] = {}
        self._calm_s: dict[Track, float] = {}

    def update(self, alarming: list[Track], step: Step, nearest_share: float) -> dict[Track, Urgency]:
        """A true distance may be as little as `nearest_share` of the one that a track has."""
        self._odometer_m += (step.speed_mps or 0) * step.seconds
        self._approaches = {track: self._approaches.get(track) or Approach() for track in alarming}
        given, calm_s = {}, {}
        for track, approach in self._approaches.items():
            if step.speed_mps is None:
                approach = self._approaches[track] = Approach()
            elif track.phase is Phase.SEEN:
                approach.note(Gap(step.views.time, self._odometer_m, track.distance_m))
            # What has been travelled since it was last seen is in true metres already.
            seen_m = track.last.distance_m or 0
            distance_m, oncoming_mps = (
                track.distance_m - (1 - nearest_share) * seen_m,
                approach.speed_mps(nearest_share),
            )
            now, cautious = (
                self._of(track, share * max(distance_m, 0), step.speed_mps, oncoming_mps) for share in (1, CALM_SHARE)
            )
            given[track] = max(self._given.get(track, now), now, key=URGENCIES.index)
            if URGENCIES.index(cautious) < URGENCIES.index(given[track]):
                calm_s[track] = self._calm_s.get(track, 0) + step.seconds
                if calm_s[track] >= CALM_S:
                    given[track], calm_s[track] = cautious, 0
        self._given, self._calm_s = given, calm_s
        return given

    def rescale(self) -> None:
        """Distances from before a change of scale would pass for movement."""
        self._approaches.clear()

    def _of(self, track: Track, distance_m: float, speed_mps: float | None, oncoming_mps: float) -> Urgency:
        if track.alarm.zone is Zone.TRACK:
            return self._on_track(track, distance_m, speed_mps, oncoming_mps)
        # People stand in the margin at every platform.
        is_threat = track.is_moving_in and self._on_track(track, distance_m, speed_mps, oncoming_mps) != "notice"
        return "warning" if is_threat else "notice"

    def _on_track(self, track: Track, distance_m: float, speed_mps: float | None, oncoming_mps: float) -> Urgency:
        config = self._config
        if speed_mps is None:
            return "brake"
        if is_coupling(track, speed_mps, config) and not oncoming_mps:
            return "notice"
        is_moving = speed_mps >= STANDSTILL_MPS
        stopping_s = config.braking_delay_s + speed_mps / config.braking_mps2
        needed_m = config.stopping_distance_m(speed_mps) + oncoming_mps * stopping_s
        if is_moving and distance_m <= needed_m:
            return "brake"
        # Driving up to wagons is a shunter's work.
        if track.label.casefold() in config.rolling_stock and not oncoming_mps:
            return "notice"
        closing_mps = is_moving * speed_mps + oncoming_mps
        is_soon = closing_mps > 0 and distance_m <= needed_m + closing_mps * WARNING_S
        return "warning" if is_soon or track.phase is Phase.TOO_CLOSE else "notice"
