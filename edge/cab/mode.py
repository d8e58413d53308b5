"""Cab mode in the service: the newest frame of each camera that may face the way of travel."""

import math
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, cast

from edge.cab.clips.recorder import ClipRecorder
from edge.cab.clips.writer import ClipWriter
from edge.cab.geometry.mounting_store import MountingStore
from edge.cab.inspector import CabInspector
from edge.cab.lane import open_lane, refuse_wagon_model
from edge.cab.standby import Standby
from edge.cab.status import CabStatus
from edge.config import CameraConfig, Config
from edge.core.errors import EdgeError
from edge.core.picture import Frame
from edge.core.state import State
from edge.model.file import ModelFile
from edge.model.inspector import FrameReport
from edge.model.mode import IDLE_S, Mode, ServiceContext
from edge.model.model_set import ModelSet
from edge.model.runner import Lane, LiveRunner
from edge.sources import LiveSource
from edge.system.frame_stats import FrameStats

# A camera that changes its size has been restarted or set up anew, and the rails have to be found again.
RESIZED_S = 0.5


@dataclass
class _Camera:
    config: CameraConfig
    source: LiveSource
    clips: ClipRecorder | None
    pace: FrameStats = field(default_factory=FrameStats)
    inspector: CabInspector | None = None
    size: tuple[int, int] | None = None
    resized_at: float = -math.inf

    def allow_for_resizing(self, frame: Frame, report: FrameReport) -> FrameReport:
        before, self.size = self.size, (frame.picture.width, frame.picture.height)
        if before not in (None, self.size) and not self.source.is_recording:
            self.resized_at = frame.received
        if report.state >= State.FAULT or frame.received - self.resized_at >= RESIZED_S:
            return report
        record = report.record | {"state": State.FAULT.word, "reason": "resized"}
        return FrameReport(State.FAULT, record, "resized", events=report.events)


class CabMode(Mode):
    board: CabStatus

    def __init__(self, config: Config, host: ServiceContext) -> None:
        self._host = host
        self._new_frame = threading.Event()
        writer = ClipWriter(config.clips, config.state_dir, host.raise_event) if config.clips.quota_mb else None
        self._cameras = {
            camera.name: _Camera(
                camera,
                LiveSource(camera.source, self._new_frame.set, fps=camera.fps, bit_depth=camera.bit_depth),
                ClipRecorder(camera.name, config.clips, writer) if writer else None,
            )
            for camera in config.cameras
        }
        cameras = self._cameras.values()
        self._mountings = MountingStore(
            config.state_dir, lambda: {each.config.name: each.inspector.mounting for each in cameras if each.inspector}
        )
        self._is_settling = False
        self.is_recording = any(each.source.is_recording for each in cameras)
        self.board = CabStatus([(each.config, each.source) for each in cameras], host.raise_event, host.motion)
        self._standbys = {
            each.config.name: Standby(each.config, each.source, self.board, host.motion) for each in cameras
        }
        self.workers = [each for each in (self._mountings, writer, *(each.clips for each in cameras)) if each]

    @staticmethod
    def vet(camera: CameraConfig, models: Sequence[ModelFile]) -> None:
        refuse_wagon_model(camera, models[0])

    def start(self, detectors: ModelSet, stack: ExitStack) -> None:
        self.rebind(detectors)
        for camera in self._cameras.values():
            stack.enter_context(camera.source)

    def settle(self) -> bool:
        self._is_settling = True
        while finished := self._runner.step():
            self._pass_on(*finished)
        self._is_settling = False
        return True

    def rebind(self, detectors: ModelSet) -> None:
        lanes = {}
        for name, camera in self._cameras.items():
            detector = detectors.of(camera.config)
            lane = open_lane(camera.config, detector, None if camera.inspector else self._mountings.recall(name))
            if camera.inspector:
                camera.inspector.use_model(detector.model.classes, detector.model.width, detector.model.height)
                lane = replace(lane, inspector=camera.inspector)
            camera.inspector = cast(CabInspector, lane.inspector)
            lanes[lane] = partial(self._take, name)
        self._runner: LiveRunner[FrameReport] = LiveRunner(dict(lanes))

    def _take(self, name: str) -> Frame | None:
        return None if self._is_settling else self._standbys[name].take()

    def step(self) -> None:
        self._new_frame.clear()
        if finished := self._runner.step():
            self._pass_on(*finished)
        elif not self._new_frame.wait(IDLE_S):
            self.board.assess()
        if stuck := [name for name, camera in self._cameras.items() if camera.source.is_stuck]:
            raise EdgeError(f"the driver of the camera {stuck[0]} has hung")

    def _pass_on(self, lane: Lane[FrameReport], frame: Frame, report: FrameReport) -> None:
        camera = self._cameras[lane.name]
        report = camera.allow_for_resizing(frame, report)
        self.board.post(lane.name, report, frame.received)
        camera.pace.note(frame.received)
        for event in (camera.clips.see(frame, report) if camera.clips else report).events:
            self._host.raise_event(event, lane.name)
        self._host.offer_record(lane.name, report.record, frame.received)

    def camera_health(self, name: str) -> dict[str, Any]:
        camera = self._cameras[name]
        return {
            "problem": camera.source.problem,
            **camera.pace.health(),
            "dropped": camera.source.dropped,
            "geometry": camera.inspector and camera.inspector.geometry_status(),
        }
