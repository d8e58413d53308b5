"""Judges the track ahead from a camera in the cab."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge.cab.geometry.corridor import Corridor, CorridorTracker
from edge.cab.geometry.ground import Ground
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.report import FrameReport
from edge.cab.track.blindness import Blindness
from edge.cab.track.freezing import STILL
from edge.cab.track.visibility import visible_scale
from edge.cab.tracking.obstacles import ObstacleLog, time_to_impact_s
from edge.cab.tracking.tracker import Step, Track, Tracker
from edge.cab.tracking.zones import Sighting, Zone, place
from edge.cab.views import Views
from edge.config import CabConfig
from edge.core.events import Event
from edge.core.motion import KMH_PER_MPS
from edge.core.picture import Frame, Region
from edge.core.state import State
from edge.model.detections import Detections

# A source with frames this far apart has time for every view, and cannot wait for a crop's turn.
SLOW_PERIOD_S = 0.095
# A longer wait for a frame is a gap in the evidence, not time in which the track was seen to be empty.
LONGEST_STEP_S = 1.0
SETTINGS = "gauge_m", "field_of_view_deg", "vehicle_width_m", "margin_m"


@dataclass(frozen=True)
class Look:
    """What is known of a frame before the detector answers."""

    corridor: Corridor
    far_scale: float
    """Where the rails, the detector's range or the light end, whichever is first."""
    blind: str | None
    step_s: float
    turns: int
    """A crop is looked at in one of this many frames."""


class CabInspector:
    """Does no I/O and reads no clock, so a recording always replays to the same results."""

    def __init__(
        self,
        config: CabConfig,
        classes: Sequence[str],
        model_width: int,
        model_height: int,
        mounting: CameraMounting | None = None,
    ) -> None:
        self._config = config
        self.use_model(classes, model_width, model_height)
        self._blindness = Blindness(config.frozen_s)
        self._keeper = CorridorTracker(config, mounting)
        self._tracker = Tracker(config)
        self._obstacles = ObstacleLog()
        self._looks: deque[Look] = deque()
        self._corridor: Corridor | None = None
        self._index, self._time, self._turn = 0, -math.inf, 0
        self._invalid_for = self._truncated_for = 0

    def use_model(self, classes: Sequence[str], width: int, height: int) -> None:
        """With no frame in flight. Tracks and their alarms carry on."""
        self._classes = classes
        self._views = Views(self._config, width, height)

    @property
    def mounting(self) -> CameraMounting | None:
        """What has been learnt, to be given to the next inspector of this camera."""
        return self._keeper.calibration.learnt

    def geometry_status(self) -> dict[str, dict[str, Any]]:
        """Each value, and whether it is set, learnt or assumed. Any thread may ask."""
        config, corridor, learnt = self._config, self._corridor, self.mounting
        status = {
            key: {"value": getattr(config, key), "source": "set" if key in config.model_fields_set else "assumed"}
            for key in SETTINGS
        }
        size = (corridor.ground.width, corridor.ground.height) if corridor else (16, 9)
        ground = Ground.under(learnt or self._keeper.calibration.best_guess, config, *size)
        mounting = {
            "camera_height_m": ground.camera_height_m,
            "camera_offset_m": ground.camera_offset_m,
            "horizon": ground.horizon / ground.height,
        }
        source = "learnt" if learnt else "assumed"
        return status | {key: {"value": round(value, 2), "source": source} for key, value in mounting.items()}

    def early_views(self, frame: Frame) -> list[Region]:
        """Where the detector can look before this frame's rails are known."""
        whole, last = frame.picture.whole, self._corridor
        self._step_s = frame.time - self._time
        # By the source's own rate: a unit that drops frames for want of time must not be given more views.
        is_slow = self._step_s >= SLOW_PERIOD_S * max(frame.index - self._index, 1)
        self._index, self._time = frame.index, frame.time
        self._turns = 1
        self._wants_all_views = last is None or is_slow or (last.ground.width, last.ground.height) != whole[2:]
        if last and not self._wants_all_views and (crops := self._views.crops(last)):
            self._turns, self._turn = len(crops), self._turn + 1
            return [whole, crops[self._turn % self._turns]]
        return [whole]

    def follow_track(self, frame: Frame) -> list[Region]:
        """Returns the views that had to wait for the rails. It may be a few frames ahead of `inspect`."""
        self._corridor = self._keeper.update(frame)
        far_scale = max(self._corridor.seen_scale, self._views.least_scale())
        if self._corridor.basis != "assumed":
            far_scale = visible_scale(frame.picture, self._corridor, self._config.vehicle_width_m, far_scale)
        blind = self._blindness.check(frame)
        self._looks.append(Look(self._corridor, far_scale, blind, min(self._step_s, LONGEST_STEP_S), self._turns))
        return self._views.crops(self._corridor) if self._wants_all_views else []

    def inspect(self, frame: Frame, regions: Sequence[Region], found: Sequence[Detections]) -> FrameReport:
        look, config, speed_mps = self._looks.popleft(), self._config, frame.motion.speed_mps
        merged, in_whole = self._views.merge(regions, found)
        # A crop that failed vouches for nothing until its next turn.
        self._invalid_for = look.turns if merged.invalid else max(self._invalid_for - 1, 0)
        self._truncated_for = look.turns if merged.truncated else max(self._truncated_for - 1, 0)
        blind = "invalid_output" if self._invalid_for else look.blind
        if blind not in (None, STILL):
            # The tracker is not told, because time spent blind does not show that an obstacle has gone.
            return _report(frame, State.FAULT, blind)

        corridor, range_scale = look.corridor, self._views.least_scale()
        sightings = [place(each, corridor, config, range_scale) for each in merged.to_records(self._classes)]
        looked_s = [look.step_s * (1 if is_in_whole else look.turns) for is_in_whole in in_whole.tolist()]
        step = Step(look.step_s, speed_mps, corridor.ground.nearest_m)
        self._tracker.update(list(zip(sightings, looked_s, strict=True)), step)
        alarming = [track for track in self._tracker.tracks if track.alarm.zone]

        sight_m = max(min(corridor.seen_m, corridor.ground.distance_of(look.far_scale)), 0.0)
        stopping_m = None if speed_mps is None else config.stopping_distance_m(speed_mps)
        on_track = [track for track in alarming if track.alarm.zone is Zone.TRACK]
        dangers = [track for track in on_track if not self._is_coupling(track, speed_mps)]
        reasons = {"too_close": all(track.is_too_close for track in dangers)} if dangers else {
            "coupling": bool(on_track),
            "unconfirmed": any(track.is_suspected for track in self._tracker.tracks),
            "moving_in": any(track.is_moving_in for track in alarming),
            "in_margin": bool(alarming),
            "too_many_objects": self._truncated_for > 0,
            STILL: blind == STILL,
            "no_rails": corridor.basis == "assumed",
            "no_speed": config.sight_to_stop and stopping_m is None,
            "short_sight": sight_m < max(config.min_sight_m, (stopping_m or 0) if config.sight_to_stop else 0),
        }  # fmt: skip
        reason = next((name for name, holds in reasons.items() if holds), None)
        circumstances = {
            "corridor": corridor.basis,
            "sight_m": round(sight_m, 1),
            "stopping_distance_m": None if stopping_m is None else round(stopping_m, 1),
        }
        distance_m = min((round(track.distance_m, 1) for track in dangers or on_track or alarming), default=None)
        return _report(
            frame,
            State.DANGER if dangers else State.CAUTION if reason else State.CLEAR,
            reason,
            sightings,
            self._obstacles.update(frame, alarming, circumstances),
            **circumstances,
            distance_m=distance_m,
            time_to_impact_s=time_to_impact_s(distance_m, speed_mps),
            rails=corridor.rails(config, look.far_scale),
        )

    def _is_coupling(self, track: Track, speed_mps: float | None) -> bool:
        is_slow = speed_mps is not None and speed_mps * KMH_PER_MPS < self._config.coupling_speed_kmh
        return is_slow and track.last.kind in self._config.rolling_stock


def _report(
    frame: Frame,
    state: State,
    reason: str | None,
    sightings: Sequence[Sighting] = (),
    events: Sequence[Event] = (),
    **known: Any,
) -> FrameReport:
    record: dict[str, Any] = {"type": "frame", "frame": frame.index, "state": state.word, "reason": reason}
    record |= dict.fromkeys(("distance_m", "time_to_impact_s", "sight_m", "stopping_distance_m", "corridor", "rails"))
    record |= known | {"objects": [each.to_record() for each in sightings]}
    return FrameReport(state, record, reason, record["distance_m"], record["sight_m"], events)
