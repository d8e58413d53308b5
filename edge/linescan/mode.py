"""Line-scan mode in the service."""

import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from edge.config import CameraConfig, Config
from edge.config.camera import Role
from edge.core.errors import InputError
from edge.core.events import Event, Fault
from edge.linescan.camera import CameraJudge, open_checks
from edge.linescan.intake import open_scanner
from edge.linescan.parts import Block, Looker
from edge.linescan.receiver import Receiver
from edge.linescan.runner import PortalRunner
from edge.linescan.status import PortalStatus
from edge.linescan.verdicts.held import HeldVerdicts
from edge.linescan.verdicts.results import TrainSummary, WagonSighting
from edge.mode import IDLE_S, Mode, ServiceContext
from edge.model.file import ModelFile
from edge.model.model_set import ModelSet
from edge.system.frame_stats import FrameStats
from edge.system.quota import QuotaFolder

# Where nobody acknowledges, the status must not grow for ever.
MAX_LISTED_TRAINS = 100
# Losses that follow each other sooner than this are one fault.
LOSS_LINGERS_S = 30.0
ACK_POLL_S = 0.25


class PortalMode(Mode):
    status: PortalStatus

    def __init__(self, config: Config, service: ServiceContext) -> None:
        self._service = service
        self._news = threading.Event()
        self._spool_dir = config.state_dir / "spool"
        self._receivers = {
            camera.name: Receiver(
                camera,
                open_scanner(camera, service.motion, service.wheel_pulses()),
                config.portal,
                self._spool_dir,
                self._news.set,
                in_real_time=True,
            )
            for camera in config.cameras
        }
        self.is_recording, *others = {receiver.scanner.is_recording for receiver in self._receivers.values()}
        if others:
            raise InputError("a portal's cameras see the same train, so they are all live or all recordings")
        self._first_camera = config.cameras[0].name
        self._verdicts = HeldVerdicts(config.state_dir)
        self._next_poll = 0.0
        self._pictures = QuotaFolder(config.state_dir / "wagons", config.portal.pictures_mb * 1e6)
        self._frame_stats = {name: FrameStats() for name in self._receivers}
        self._judges: dict[str, CameraJudge] = {}
        self._fault = Fault("verdicts", service.raise_event)
        self._loss = Fault("lines", service.raise_event)
        self.status = PortalStatus(list(self._receivers.values()), self._verdicts, service.raise_event)
        self.workers = []

    @staticmethod
    def vet(camera: CameraConfig, models: Mapping[Role, ModelFile]) -> None:
        open_checks(
            camera,
            {
                role: Looker(each.metadata, each.width, each.height, lambda *_: iter(()))
                for role, each in models.items()
            },
        )

    def start(self, models: ModelSet, stack: ExitStack) -> None:
        self._judges = {
            name: CameraJudge(receiver, models, self._service.note_progress, pictures=True)
            for name, receiver in self._receivers.items()
        }
        self._runner = PortalRunner(list(self._judges.values()), self._verdicts.next_train_id)
        for event in self._verdicts.close_interrupted():
            self._raise(event)
        shutil.rmtree(self._spool_dir, ignore_errors=True)
        stack.callback(shutil.rmtree, self._spool_dir, ignore_errors=True)
        for receiver in self._receivers.values():
            stack.enter_context(receiver.splitting_with(models.executor(receiver.camera, "splitter")))

    def step(self) -> None:
        self._news.clear()
        self._verdicts.expect(self._runner.trains_waiting)
        has_worked = self._runner.step()
        for result in self._runner.due():
            self._pass_on(*result)
        if self._runner.is_idle:
            self.status.trains_closed = sum(receiver.trains_judged for receiver in self._receivers.values())
            for receiver in self._receivers.values():
                if receiver.failure and not self.is_recording:
                    raise receiver.failure
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + ACK_POLL_S
            for event in self._verdicts.poll():
                self._raise(event)
        self._fault.note(self._verdicts.problem)
        self._note_losses()
        self.status.assess()
        if not has_worked:
            self._news.wait(IDLE_S)

    def settle(self) -> bool:
        return self._runner.is_idle

    def rebind(self, models: ModelSet) -> None:
        """Each train asks for its detectors afresh."""

    def _note_losses(self) -> None:
        """Between trains no wagon would tell of them."""
        since = time.monotonic() - LOSS_LINGERS_S
        cameras = [name for name, receiver in self._receivers.items() if receiver.strip.last_loss > since]
        self._loss.note(f"lines were lost from {', '.join(cameras)}" if cameras else None)

    def _pass_on(self, event: Event, train: TrainSummary, sightings: list[WagonSighting]) -> None:
        if event.details.get("phase") == "ended":
            self._verdicts.end(train)
        else:
            self._verdicts.update(train)
        for sighting in sightings:
            event.details["cameras"][sighting.camera]["picture"] = self._keep_picture(train, sighting)
            scanned = None if self.is_recording else sighting.scanned
            self._frame_stats[sighting.camera].note(scanned, sighting.span.end - sighting.span.start)
        self._raise(event, sightings[0].camera if sightings else None)
        self._service.note_progress()

    def _keep_picture(self, train: TrainSummary, sighting: WagonSighting) -> str | None:
        """Its file's name, or None if there is no room."""
        name = f"{train.train_id}-{train.wagons:03d}-{sighting.camera}.jpg"
        with suppress(OSError):
            return self._pictures.put(name, sighting.picture.to_jpeg()).name if sighting.picture else None
        return None

    def _raise(self, event: Event, camera: str | None = None) -> None:
        self._service.raise_event(event, camera or self._first_camera, wait=True)

    def offer_lines(self, name: str, on_block: Callable[[Block], None]) -> None:
        self._receivers[name].on_block = on_block

    def camera_health(self, name: str) -> dict[str, Any]:
        receiver, judge = self._receivers[name], self._judges.get(name)
        return {
            "problem": str(receiver.failure) if receiver.failure else receiver.scanner.problem,
            **self._frame_stats[name].health(),
            "dropped": receiver.strip.lost_lines,
            "scan": {
                "lines": receiver.strip.width,
                "lost_lines": receiver.strip.lost_lines,
                "wagons": judge.wagons if judge else 0,
                "memory_mb": round(receiver.strip.in_memory / 1e6),
                "disk_mb": round(receiver.strip.on_disk / 1e6),
            },
        }

    def health(self) -> dict[str, Any]:
        newest = list(self._verdicts.held.items())[-MAX_LISTED_TRAINS:]
        return {"held_trains": {name: train.verdict for name, train in newest}}
