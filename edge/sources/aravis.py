"""One connection to a GigE Vision camera. Only code that opens such a camera may import this module."""

import socket
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import numpy as np

from edge.core.errors import EdgeError
from edge.sources.aravis_pixels import PixelFormat
from edge.sources.packed import as_picture
from edge.sources.source import Source
from edge.sources.timeline import Decoded

try:
    import gi

    gi.require_version("Aravis", "0.8")
    from gi.repository import Aravis, Gio, GLib
except (ImportError, ValueError) as error:
    raise EdgeError(f"GigE Vision cameras need Aravis ({error}): install PyGObject and gir1.2-aravis-0.8") from error

Features = Mapping[str, bool | int | float | str]

SILENCE_LIMIT_S = 5.0
"""A camera that waits for no trigger has failed if it sends nothing for so long."""
_CONTROL_PORT = 3956
"""GigE Vision's UDP port for commands."""
_PRIVILEGE_REGISTER = 0xA00
"""The GigE Vision register that says whether a program controls the camera."""
_POLL_S = 0.5
"""How often a silent camera is asked whether it is still under control."""
_WAIT_US = 100_000
"""The longest single wait for a frame."""
_RESEND_WAIT_US = 100_000
"""How long a frame waits for its lost packets once the next frame has begun."""
_ENDLESS_US = 2**32 - 1
"""Aravis's longest wait for a frame's packets, for a frame whose lines stop with the train."""
_MIN_BUFFERS = 4
"""Frames that can be received while the reader is busy, however large they are."""


class GigeCamera:
    def __init__(self, source: Source, features: Features | None = None) -> None:
        """`features` are set in their order."""
        self._name = source.name
        with self._explained("the camera does not answer"):
            self._device = _connect(source.host)
            self._camera = Aravis.Camera.new_with_device(self._device)
        if not self._device.is_controller():
            raise EdgeError(f"{self._name}: another program controls the camera")
        with self._explained("cannot set the camera up"):
            self._camera.stop_acquisition()  # A program that crashed leaves it running, with its settings locked.
            self._camera.gv_auto_packet_size()
            self._camera.set_acquisition_mode(Aravis.AcquisitionMode.CONTINUOUS)
        for feature, value in (features or {}).items():
            self.set(feature, value)
        self._bit_depth = source.bit_depth

    def set(self, feature: str, value: bool | float | str) -> None:
        node = self._device.get_feature(feature)
        if node is None:
            raise EdgeError(f"{self._name}: the camera has no feature {feature}")
        with self._explained(f"cannot set {feature} to {value}"):
            node.set_value_from_string(str(value).lower() if isinstance(value, bool) else str(value))

    def has(self, feature: str) -> bool:
        return self._device.get_feature(feature) is not None

    def read_integer(self, feature: str) -> int:
        with self._explained(f"cannot read {feature}"):
            return int(self._camera.get_integer(feature))

    def frames(
        self, stop: threading.Event, buffer_bytes: int = 0, silence_limit_s: float = SILENCE_LIMIT_S
    ) -> Generator[tuple[int | None, np.ndarray | None] | None, None, None]:
        """Each frame's id and 8-bit pixels, both None if it is damaged; or None, ten times a second while idle."""
        with self._explained("cannot start the camera"):
            pixel_format = PixelFormat(self._camera.get_pixel_format_as_string(), self._bit_depth, self._name)
            may_idle, payload = self.waits_for_trigger(), self._camera.get_payload()
            buffers = max(_MIN_BUFFERS, buffer_bytes // payload)
            stream = self._camera.create_stream(None, None)
            stream.set_property("socket-buffer", Aravis.GvStreamSocketBuffer.AUTO)
            stream.set_property("frame-retention", _ENDLESS_US)
            for _ in range(buffers):
                stream.push_buffer(Aravis.Buffer.new_allocate(payload))
            self._camera.start_acquisition()
        heard = polled = time.monotonic()
        try:
            while not stop.is_set():
                # A slow or stopped train takes any time to fill a block. Only once the next has begun is it overdue.
                is_overtaken = buffers - sum(stream.get_n_buffers()) > 1
                stream.set_property("frame-retention", _RESEND_WAIT_US if is_overtaken else _ENDLESS_US)
                buffer = stream.timeout_pop_buffer(_WAIT_US)
                now = time.monotonic()
                if buffer:
                    heard = polled = now
                    frame = _unpack(buffer, pixel_format)
                    stream.push_buffer(buffer)
                    yield frame
                    continue
                if now - polled > _POLL_S:
                    self._check_control()
                    polled = now
                if not may_idle and now - heard > silence_limit_s:
                    raise EdgeError(f"{self._name}: the camera answers but sends nothing; check the firewall and MTU")
                yield None
        except GeneratorExit:
            self._halt()
            raise
        self._halt()

    def waits_for_trigger(self) -> bool:
        if not self.has("TriggerSelector"):
            return False
        with self._explained("cannot read its triggers"):
            for trigger in self._camera.dup_available_triggers():
                self._camera.set_string("TriggerSelector", trigger)
                if self._camera.get_string("TriggerMode") == "On":
                    return True
        return False

    def _check_control(self) -> None:
        with self._explained("the camera no longer answers"):
            privilege = self._device.read_register(_PRIVILEGE_REGISTER)
        # A camera that has restarted answers, but has forgotten its settings and where to send.
        if not (privilege & 0b11 and self._device.is_controller()):
            raise EdgeError(f"{self._name}: the camera has restarted, or was cut off")

    def _halt(self) -> None:
        with suppress(GLib.Error):
            self._camera.stop_acquisition()

    @contextmanager
    def _explained(self, failure: str) -> Iterator[None]:
        try:
            yield
        except GLib.Error as error:
            raise EdgeError(f"{self._name}: {failure}: {error.message}") from None
        except OSError as error:
            raise EdgeError(f"{self._name}: {failure}: {error.strerror}") from None


def _connect(host: str) -> Aravis.GvDevice:
    """By address: `Camera.new` broadcasts on every network whenever the camera is away."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
        route.connect((host, _CONTROL_PORT))
        here, there = (Gio.InetAddress.new_from_string(end[0]) for end in (route.getsockname(), route.getpeername()))
    return Aravis.GvDevice.new(here, there)


def _unpack(buffer: Aravis.Buffer, pixel_format: PixelFormat) -> tuple[int | None, np.ndarray | None]:
    # A damaged buffer still holds an earlier frame's rows, and its id too if the first packet is missing.
    if buffer.get_status() != Aravis.BufferStatus.SUCCESS:
        return None, None
    # The Aravis of Ubuntu 22.04 does not tell the padding.
    padding = buffer.get_image_padding()[0] if hasattr(buffer, "get_image_padding") else 0
    pixels = pixel_format.unpack(buffer.get_data(), buffer.get_image_width(), buffer.get_image_height(), padding)
    return (None, None) if pixels is None else (buffer.get_frame_id(), pixels)


def decode_gige(source: Source, stop: threading.Event) -> Generator[Decoded, None, None]:
    """Whole frames, with the camera set as it is. A damaged one is left out, as if it had never come."""
    with closing(GigeCamera(source).frames(stop)) as frames:
        for _, pixels in filter(None, frames):
            if pixels is not None:
                yield Decoded(as_picture(pixels), source.name)
