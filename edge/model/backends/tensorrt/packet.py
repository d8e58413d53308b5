"""What the GPU needs to fit one view: a colour matrix, where to sample each channel, and the rows that it samples."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from edge.core.picture import AS_STORED, Picture, Planes, Region
from edge.model.fitting import Placement

STORED_BYTES = 6 << 20
"""Enough for what is sampled of a 4K video frame. A view that needs more is scaled by the CPU."""

_TAP = np.dtype([("first", "i4"), ("second", "i4"), ("weight", "f4")])
_MATRIX_BYTES = AS_STORED.nbytes

Shapes = tuple[tuple[int, ...], ...]


class _Part(NamedTuple):
    """Of one plane, and its place in the packet."""

    rows: slice | np.ndarray
    start: int
    shape: tuple[int, ...]


class _Layout(NamedTuple):
    taps: np.ndarray
    parts: list[_Part]
    end: int


def packet_size(height: int, width: int) -> int:
    size = _MATRIX_BYTES + 3 * (height + width) * _TAP.itemsize + max(STORED_BYTES, 3 * height * width)
    return size + -size % 256


def pack(packet: np.ndarray, picture: Picture, placement: Placement, height: int, width: int) -> int:
    """Returns how many of the packet's bytes are in use."""
    target = placement.target
    if planes := picture.planes(placement.source):
        arrays, region = _cut(planes)
        layout = _lay_out(tuple(array.shape for array in arrays), _steps(planes), region, target, height, width)
        if layout.end <= len(packet):
            for array, part in zip(arrays, layout.parts, strict=True):
                np.ndarray(part.shape, np.uint8, packet, part.start)[:] = array[part.rows]
            return _head(packet, planes.matrix, layout)
    shape = (target.height, target.width, 3)
    layout = _lay_out((shape,), ((1, 1),), Region(0, 0, target.width, target.height), target, height, width)
    picture.render(placement.source, np.ndarray(shape, np.uint8, packet, layout.parts[0].start))
    return _head(packet, AS_STORED, layout)


def _head(packet: np.ndarray, matrix: np.ndarray, layout: _Layout) -> int:
    packet[:_MATRIX_BYTES].view(np.float32)[:] = matrix.ravel()
    packet[_MATRIX_BYTES : _MATRIX_BYTES + len(layout.taps)] = layout.taps
    return layout.end


def _steps(planes: Planes) -> Shapes:
    height, width = planes.arrays[0].shape[:2]
    return tuple((1 + (len(array) != height), 1 + (array.shape[1] != width)) for array in planes.arrays)


def _cut(planes: Planes) -> tuple[list[np.ndarray], Region]:
    """From an even corner, so that chroma stays in step and a crop that moves keeps its layout."""
    x0, y0, x1, y1 = planes.region
    left, top = x0 - x0 % 2, y0 - y0 % 2
    arrays = [
        array[top // down : -(-y1 // down), left // across : -(-x1 // across)]
        for array, (down, across) in zip(planes.arrays, _steps(planes), strict=True)
    ]
    return arrays, Region(x0 - left, y0 - top, x1 - left, y1 - top)


@lru_cache(64)
def _lay_out(shapes: Shapes, steps: Shapes, source: Region, target: Region, height: int, width: int) -> _Layout:
    down, down_weights = _samples(source.y0, source.height, target.height)
    across, across_weights = _samples(source.x0, source.width, target.width)
    taps = np.zeros((3, height + width), _TAP)
    taps["weight"] = -1
    row_taps, column_taps = taps[:, target.y0 : target.y1], taps[:, height + target.x0 : height + target.x1]
    row_taps["weight"], column_taps["weight"] = down_weights, across_weights

    parts, channel, end = [], 0, _MATRIX_BYTES + taps.nbytes
    for shape, (step_y, step_x) in zip(shapes, steps, strict=True):
        rows, columns, depth = np.unique(down // step_y), across // step_x, prod(shape[2:])
        row_offsets = end + np.searchsorted(rows, down // step_y) * shape[1] * depth
        for within in range(min(depth, 3)):
            # The channels that follow are overwritten in their turn, unless the picture is grey.
            row_taps["first"][channel:], row_taps["second"][channel:] = row_offsets
            column_taps["first"][channel:], column_taps["second"][channel:] = columns * depth + within
            channel += 1
        parts.append(_Part(_as_slice(rows), end, (len(rows), *shape[1:])))
        end += prod(parts[-1].shape)
    return _Layout(taps.view(np.uint8).ravel(), parts, end)


def _samples(start: int, length: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The two neighbours of each bilinear sample, as OpenCV places them, and the weight of the second."""
    places = np.clip((np.arange(count) + 0.5) * length / count - 0.5, 0, length - 1)
    return start + np.array([np.floor(places), np.ceil(places)], int), places % 1


def _as_slice(rows: np.ndarray) -> slice | np.ndarray:
    """A slice is copied once, where a list of rows is copied twice."""
    steps = np.unique(np.diff(rows))
    return slice(rows[0], rows[-1] + 1, steps[0]) if len(steps) == 1 else rows
