"""A portal's status: its cameras' signs of life, the train under inspection, and the verdicts that hold."""

import time
from collections.abc import Callable, Sequence

from edge.core.events import Event
from edge.core.state import State
from edge.core.status import Assessment, CameraStatus, UnitStatus
from edge.linescan.receiver import Receiver
from edge.linescan.verdicts.held import HeldVerdicts


class PortalStatus(UnitStatus):
    def __init__(
        self, receivers: Sequence[Receiver], verdicts: HeldVerdicts, raise_event: Callable[[Event, str | None], None]
    ) -> None:
        super().__init__(raise_event)
        self.trains_closed = 0
        """The sum of the cameras' trains that have a verdict. It is raised only once that verdict holds."""
        self._receivers = receivers
        self._verdicts = verdicts

    def _survey(self) -> Assessment:
        # In this order, since a receiver counts its train before it settles past the vehicle.
        is_inspecting = any(receiver.sees_vehicle for receiver in self._receivers)
        is_inspecting |= sum(receiver.trains for receiver in self._receivers) > self.trains_closed
        held = {train.verdict for train in self._verdicts.held.values()}
        trains = CameraStatus(State.CAUTION, "inspecting") if is_inspecting else None
        if "fail" in held:
            trains = CameraStatus(State.DANGER, "train_failed", urgency="warning")
        elif held:
            trains = CameraStatus(State.FAULT, "train_incomplete")
        return Assessment(
            {receiver.camera.name: self._judge(receiver, is_inspecting) for receiver in self._receivers}, trains
        )

    def _judge(self, receiver: Receiver, is_inspecting: bool) -> CameraStatus:
        if self._closed:
            return CameraStatus(State.FAULT, "stopping")
        if receiver.ended:
            # A recording's last wagons are judged after its end.
            is_owed = receiver.trains and is_inspecting and not receiver.failure
            return CameraStatus(State.CAUTION, "inspecting") if is_owed else CameraStatus(State.FAULT, "ended")
        if receiver.heard is None:
            return CameraStatus(State.FAULT, "starting")
        age_s = time.monotonic() - receiver.heard
        if receiver.scanner.problem or receiver.scanner.is_overdue or age_s > receiver.camera.max_age_s:
            return CameraStatus(State.FAULT, "no_frames", age_s=age_s)
        return (
            CameraStatus(State.FAULT, "silent", age_s=age_s)
            if receiver.is_silent
            else CameraStatus(State.CLEAR, age_s=age_s)
        )
