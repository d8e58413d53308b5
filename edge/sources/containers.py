"""Finds truncated videos, which GStreamer's demuxers play up to the cut and then end as if all were well."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_TRANSPORT_PACKET = 188
"""The bytes in each packet of an MPEG-TS file."""


def is_truncated(path: Path) -> bool:
    """Whether an MP4, Matroska, AVI or MPEG-TS file is shorter than its own structure says."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(3 * _TRANSPORT_PACKET)
        if head[4:8] == b"ftyp":
            return sum(length for _, length in _mp4_boxes(file, size)) > size
        if head.startswith(b"RIFF"):
            return _avi_is_cut(file, size)
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return _matroska_length(head) > size
    return head[::_TRANSPORT_PACKET] == b"GGG" and size % _TRANSPORT_PACKET != 0


def lacks_index(path: Path) -> bool:
    """Whether this is an MP4 that was never finished. GStreamer may then wait for ever, without a word."""
    with path.open("rb") as file:
        kinds = [kind for kind, _ in _mp4_boxes(file, path.stat().st_size)]
    return kinds[:1] == [b"ftyp"] and b"moov" not in kinds


def _mp4_boxes(file: BinaryIO, size: int) -> Iterator[tuple[bytes, int]]:
    start = 0
    while start + 8 <= size:
        file.seek(start)
        box = file.read(16)
        kind, length = box[4:8], int.from_bytes(box[:4], "big")
        if length == 1:
            length = int.from_bytes(box[8:], "big")
        if length < 8 or not kind.replace(b" ", b"").isalnum():  # It runs to the end, or is a camera's own trailer.
            return
        yield kind, length
        start += length


def _avi_is_cut(file: BinaryIO, size: int) -> bool:
    file.seek(4)
    declared = int.from_bytes(file.read(4), "little")
    if declared == 0xFFFFFFFF:  # Written to a pipe, with no length.
        return False
    start = 12
    while start < 8 + declared:
        file.seek(start)
        chunk = file.read(8)
        if not any(chunk):  # Past the end, or in space that was reserved and never written.
            return True
        length = int.from_bytes(chunk[4:], "little")
        start += 8 + length + length % 2
    return 8 + declared > size


def _matroska_length(head: bytes) -> int:
    segment = head.find(b"\x18\x53\x80\x67")
    if not 0 <= segment < len(head) - 4:
        return 0
    start = segment + 4
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[start : start + width], "big") & unknown
    return 0 if length == unknown else start + width + length
