"""Chooses a CSI camera's sensor mode. Left to itself, Argus takes one of 1080p, which on many sensors is a crop."""

import logging
import re
import subprocess
from functools import cache
from typing import NamedTuple

from edge.core.errors import EdgeError, InputError
from edge.sources.source import CSI_ADDRESS, Source

log = logging.getLogger(__name__)

CAMERA = "nvarguscamerasrc"
"""NVIDIA's element for CSI cameras."""
CAPS = "video/x-raw(memory:NVMM),format=NV12"
"""All that the camera's element can put out."""
DEFAULT_WIDTH = 1920
"""Unless the user names a mode, the camera's hardware scales a wider picture down to this."""
MAX_FPS = 30
"""A faster mode is run at this rate."""
_LISTING_LIMIT_S = 10
"""The longest wait for a camera to list its modes."""
_LISTED_MODE = re.compile(r"GST_ARGUS: (\d+) x (\d+) FR = (\d+[.,]\d+) fps")
"""What the camera's element prints of each mode as it starts."""


class SensorMode(NamedTuple):
    number: int
    width: int
    height: int
    fps: int

    def __str__(self) -> str:
        return f"mode={self.number} ({self.width}x{self.height}, {self.fps} frames/s)"


def sensor_of(source: Source) -> tuple[int, int | None]:
    """The camera's number, and that of the mode if the source names one."""
    address = CSI_ADDRESS.fullmatch(source.text)
    assert address
    return int(address["camera"]), int(address["mode"]) if address["mode"] else None


def choose_mode(source: Source) -> tuple[SensorMode, str]:
    """With the caps to ask for. Only the largest mode is sure to see all that the lens does."""
    camera, number = sensor_of(source)
    modes = list_modes(camera)
    if number is None:
        mode = max(modes, key=lambda each: (each.width * each.height, min(each.fps, MAX_FPS)))
        width = min(mode.width, DEFAULT_WIDTH)
    elif number < len(modes):
        mode, width = modes[number], modes[number].width
    else:
        raise InputError(f"the camera has only {', '.join(map(str, modes))}")
    height = 2 * round(mode.height * width / mode.width / 2)
    return mode, f"{CAPS},width={width},height={height},framerate={min(mode.fps, MAX_FPS)}/1"


@cache
def list_modes(camera: int) -> list[SensorMode]:
    """The element has no property for them and only prints them, so another process takes one frame."""
    any_mode_gives = f"{CAPS},width=640,height=480,framerate=10/1"
    command = ["gst-launch-1.0", CAMERA, f"sensor-id={camera}", "num-buffers=1", "!", any_mode_gives, "!", "fakesink"]
    try:
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_LISTING_LIMIT_S)
    except FileNotFoundError:
        raise EdgeError("CSI cameras need gst-launch-1.0: install gstreamer1.0-tools") from None
    except subprocess.TimeoutExpired:
        raise EdgeError("the camera does not answer: try `systemctl restart nvargus-daemon`") from None
    modes = [
        SensorMode(number, int(width), int(height), round(float(fps.replace(",", "."))))
        for number, (width, height, fps) in enumerate(_LISTED_MODE.findall(run.stdout))
    ]
    if not modes:
        raise EdgeError(f"the camera lists no modes: {' '.join(run.stderr.split())[-200:] or 'no reason is given'}")
    log.info("csi://%d has %s", camera, ", ".join(map(str, modes)))
    return modes
