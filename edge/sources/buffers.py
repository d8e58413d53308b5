"""A GStreamer buffer's bytes as an array. PyGObject would copy them, at 0.4 ms for a 1080p frame."""

import ctypes

import numpy as np

from edge.core.errors import EdgeError
from edge.sources.gstreamer import Gst


class _MapInfo(ctypes.Structure):
    _fields_ = (
        ("memory", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("maxsize", ctypes.c_size_t),
        ("user_data", ctypes.c_void_p * 4),
        ("reserved", ctypes.c_void_p * 4),
    )


_library = ctypes.CDLL("libgstreamer-1.0.so.0")
_library.gst_buffer_map.argtypes = (ctypes.c_void_p, ctypes.POINTER(_MapInfo), ctypes.c_int)
_library.gst_buffer_unmap.argtypes = (ctypes.c_void_p, ctypes.POINTER(_MapInfo))


class _Mapping:
    """Keeps a buffer alive and mapped for as long as any array looks at it."""

    def __init__(self, buffer: Gst.Buffer) -> None:
        self._buffer, self._info, self._unmap = buffer, _MapInfo(), _library.gst_buffer_unmap
        self._pointer = hash(buffer)  # PyGObject hashes a boxed value to its C address.
        if not _library.gst_buffer_map(self._pointer, self._info, int(Gst.MapFlags.READ)):
            raise EdgeError("a frame's memory cannot be read")
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (self._info.size,),
            "data": (self._info.data, True),
        }

    def __del__(self) -> None:
        if self._info.memory:
            self._unmap(self._pointer, self._info)


def bytes_of(buffer: Gst.Buffer, *, copy: bool) -> np.ndarray:
    mapped = np.asarray(_Mapping(buffer))
    return mapped.copy() if copy else mapped


def is_scarce(buffer: Gst.Buffer) -> bool:
    """Drivers and hardware converters own a fixed few buffers, and stop while those are held."""
    return buffer.pool is not None and buffer.pool.get_config().get_value("max-buffers") != 0
