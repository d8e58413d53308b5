"""Works out what kind of thing the text of a SOURCE names."""

import math
import os
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from edge.core.errors import InputError
from edge.sources.credentials import redact
from edge.sources.files import PICTURE_SUFFIXES, check_bit_depth

CSI_ADDRESS = re.compile(r"csi://(?P<camera>[0-9]{1,2})(\?mode=(?P<mode>[0-9]{1,2}))?")
_PIPELINE = re.compile(r"\s*([a-z][\w-]*(\s[^!]*)?!|\w+src(\s|$)|uridecodebin3?\s)")
"""How a GStreamer pipeline begins: with an element and a link, or with a source element."""
_GIGE = re.compile(r"gige://(([a-z0-9-]{1,63}\.)*[a-z0-9-]{1,63})/?", re.IGNORECASE | re.ASCII)
_RECORDED_INPUT = re.compile(
    r"(^|[\s!(])((multi|split)?file|splitmux|imagesequence|videotest|gio)src\b|\buri\s*=\s*[\"']?file:"
)
"""The elements that make a pipeline a recording and not a camera."""


class Kind(Enum):
    PICTURES = auto()
    VIDEO = auto()
    RTSP = auto()
    V4L2 = auto()
    CSI = auto()
    GIGE = auto()
    PIPELINE = auto()


@dataclass(frozen=True)
class Source:
    kind: Kind
    text: str = field(repr=False)
    """As the user gave it, credentials included. Show `name` instead."""
    fps: float | None = None
    bit_depth: int | None = None

    @property
    def name(self) -> str:
        return self.text if self.is_file else redact(self.text)

    @property
    def host(self) -> str:
        """Of a GigE Vision camera."""
        return self.text.split("/")[2]

    @property
    def is_file(self) -> bool:
        return self.kind in (Kind.PICTURES, Kind.VIDEO)

    @property
    def is_recording(self) -> bool:
        return self.is_file or (self.kind is Kind.PIPELINE and bool(_RECORDED_INPUT.search(self.text)))


def identify(text: str, fps: float | None = None, bit_depth: int | None = None) -> Source:
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"the frame rate must be above 0, not {fps}")
    check_bit_depth(bit_depth)
    return Source(_kind_of(text), text, fps, bit_depth)


def _kind_of(text: str) -> Kind:
    # A camera may be plugged in later, so its device need not exist yet.
    if re.fullmatch(r"/dev/(video\d+|v4l/.+)", text):
        return Kind.V4L2
    if os.path.exists(text):  # noqa: PTH110 - Path.exists raises for a pipeline too long to be a file name
        path = Path(text)
        return Kind.PICTURES if path.is_dir() or path.suffix.lower() in PICTURE_SUFFIXES else Kind.VIDEO
    if re.match(r"rtsp[st]?://[^/]", text, re.IGNORECASE):
        return Kind.RTSP
    if text.lower().startswith("csi://"):
        if not CSI_ADDRESS.fullmatch(text):
            raise InputError(f"{redact(text)}: write csi://NUMBER, or csi://NUMBER?mode=NUMBER for a sensor mode")
        return Kind.CSI
    if text.lower().startswith("gige://"):
        if not _GIGE.fullmatch(text):
            raise InputError(f"{redact(text)}: write gige://ADDRESS, with the camera's IPv4 address or host name alone")
        return Kind.GIGE
    if re.match(r"\w+://", text):
        raise InputError(
            f"{redact(text)}: use rtsp://HOST/PATH, gige://ADDRESS, csi://NUMBER, /dev/videoN or a GStreamer pipeline"
        )
    if _PIPELINE.match(text):
        return Kind.PIPELINE
    raise InputError(f"{redact(text) or 'the empty source'}: no such file or folder")
