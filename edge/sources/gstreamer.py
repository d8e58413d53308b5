"""Loads and starts GStreamer. Only modules that are imported when a stream is opened may import this one."""

import ctypes

from edge.core.errors import EdgeError

# GStreamer brings libunwind, which has libgcc's names for C++ exceptions. If it were loaded first, a runtime
# would mix the two and crash on the first exception that it throws and catches while compiling a graph.
ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)

try:
    import gi

    for _namespace in ("Gst", "GstApp", "GstVideo"):
        gi.require_version(_namespace, "1.0")
    from gi.repository import GLib, Gst, GstApp, GstVideo
except (ImportError, ValueError) as error:
    raise EdgeError(
        f"videos and cameras need GStreamer ({error}): install PyGObject, gir1.2-gst-plugins-base-1.0, "
        "gstreamer1.0-plugins-good, gstreamer1.0-plugins-bad and gstreamer1.0-libav"
    ) from error

# NVIDIA's plug-ins print their progress, which would land among the results. Python does not use C's stdout.
_stdout, _stderr = (ctypes.c_void_p.in_dll(ctypes.CDLL(None), name) for name in ("stdout", "stderr"))
_stdout.value = _stderr.value

Gst.init([])

__all__ = ["GLib", "Gst", "GstApp", "GstVideo", "elements_in", "orientation_at"]


def elements_in(parent: Gst.Bin) -> list[Gst.Element]:
    elements: list[Gst.Element] = []
    parent.iterate_recurse().foreach(elements.append)
    return elements


def orientation_at(pad: Gst.Pad) -> str | None:
    for index in (0, 1):  # The stream's tags and the whole file's.
        if event := pad.get_sticky_event(Gst.EventType.TAG, index):
            found, orientation = event.parse_tag().get_string(Gst.TAG_IMAGE_ORIENTATION)
            if found:
                return orientation
    return None
