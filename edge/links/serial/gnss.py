"""A GNSS receiver, on a serial port of its own."""

from collections.abc import Callable

from edge.config import GnssConfig
from edge.core.events import Event
from edge.links.serial.motion_input import MotionInput
from edge.links.serial.port import PortListener


class GnssLink(PortListener):
    poll_s = 0.05

    def __init__(self, config: GnssConfig, motion_input: MotionInput, raise_event: Callable[[Event], None]) -> None:
        super().__init__("gnss", config.port, config.baud, motion_input, raise_event)
