"""The GStreamer pipeline for each kind of source, and its decoder's settings."""

import os
import re

from edge.core.errors import InputError
from edge.sources import csi, nvidia
from edge.sources.credentials import redact, split_login
from edge.sources.gstreamer import GLib, Gst, elements_in
from edge.sources.samples import FORMATS
from edge.sources.source import Kind, Source

INPUT = "edge_input"
"""The name of the source element, in every pipeline but the user's own."""
OUTPUT = "edge_output"
"""The name of the appsink."""
_CONVERTER = "edge_converter"
"""The name of the element that follows the decoder."""
_SENSOR_CAPS = "edge_sensor_caps"
"""The name of the filter that sets a CSI camera's size and rate."""
_MAX_THREADS = 8
"""The most threads that one software decoder gets."""

# decodebin prefers NVIDIA's decoder where it exists. Asking for video alone leaves the sound undecoded.
_DECODE = 'decodebin caps="video/x-raw(ANY)" expose-all-streams=false'
_HEADS = {
    Kind.VIDEO: f"filesrc name={INPUT} ! {_DECODE}",
    Kind.RTSP: f"rtspsrc name={INPUT} protocols=tcp latency=100 drop-on-latency=true tcp-timeout=5000000"
    f" ! application/x-rtp,media=video ! {_DECODE}",
    Kind.V4L2: f"v4l2src name={INPUT} ! {_DECODE}",
    Kind.CSI: f'{csi.CAMERA} name={INPUT} ! capsfilter name={_SENSOR_CAPS} caps="{csi.CAPS}"',
}
# videoconvert does nothing to a format that is in the list already.
_TAIL = (
    f"videoconvert name={_CONVERTER} dither=none ! video/x-raw,format={{{','.join(FORMATS)}}}"
    f" ! appsink name={OUTPUT} sync=false max-buffers=2 enable-last-sample=false"
)


def describe(source: Source, jetson: bool) -> str:
    """The pipeline as text. Paths and addresses are not in it: `build` sets them as properties."""
    # Pipelines written for OpenCV end in an appsink of their own.
    head = _HEADS.get(source.kind) or re.sub(r"!\s*appsink\b[^!]*$", "", source.text).strip()
    return f"{nvidia.with_scaler(head) if jetson else head} ! {_TAIL}"


def turns_frames_itself(source: Source, pipeline: Gst.Pipeline) -> bool:
    """Elements that turn frames leave the rotation tag in place, and obeying it would turn them twice."""
    is_asked_for = source.kind is Kind.PIPELINE and re.search(r"videoflip\b|flip-method", source.text)
    return bool(is_asked_for) or nvidia.has_turned_frames(pipeline)


def input_properties(source: Source) -> dict[str, str | int]:
    match source.kind:
        case Kind.VIDEO:
            return {"location": source.text}
        case Kind.RTSP:
            location, user, password = split_login(source.text)
            return {"location": location, "user-id": user, "user-pw": password} if user else {"location": location}
        case Kind.V4L2:
            return {"device": source.text}
        case Kind.CSI:
            return {"sensor-id": csi.sensor_of(source)[0]}
    return {}


def build(source: Source) -> Gst.Pipeline:
    """No camera is contacted yet."""
    jetson = nvidia.is_present()
    try:
        pipeline = Gst.parse_launch_full(describe(source, jetson), None, Gst.ParseFlags.FATAL_ERRORS)
    except GLib.Error as error:
        advice = {
            Kind.PIPELINE: "this is neither a file nor a pipeline that ends in raw video",
            Kind.CSI: "CSI cameras need a Jetson with NVIDIA's GStreamer plug-ins",
        }.get(source.kind, "a GStreamer plug-in is missing")
        raise InputError(f"{source.name}: {advice}: {redact(error.message)}") from None
    for name, value in input_properties(source).items():
        pipeline.get_by_name(INPUT).set_property(name, value)
    if jetson:
        nvidia.follow_decodebins(pipeline, _CONVERTER)
    pipeline.connect("deep-element-added", lambda _pipeline, _parent, element: _set_up(element, source))
    for element in elements_in(pipeline):
        _set_up(element, source)
    return pipeline


def play(pipeline: Gst.Pipeline, source: Source) -> None:
    if source.kind is Kind.CSI:
        mode, caps = csi.choose_mode(source)
        pipeline.get_by_name(INPUT).set_property("sensor-mode", mode.number)
        pipeline.get_by_name(_SENSOR_CAPS).set_property("caps", Gst.Caps.from_string(caps))
    pipeline.set_state(Gst.State.PLAYING)


def _set_up(element: Gst.Element, source: Source) -> None:
    """Properties that the user has changed stay as they are."""
    if nvidia.is_scaler(element):
        nvidia.restart_at_each_new_size(element)
    for name, value in _decoder_settings(element, source.is_recording).items():
        if (known := element.find_property(name)) and element.get_property(name) == known.default_value:
            Gst.util_set_object_arg(element, name, str(value))


def _decoder_settings(element: Gst.Element, is_recording: bool) -> dict[str, object]:
    if element.find_property("enable-max-performance"):  # NVIDIA's decoder.
        # Its disable-dpb would give frames sooner, but works only for streams with one reference frame.
        return {"enable-max-performance": True}
    if not element.find_property("output-corrupt"):  # Only libav's video decoders have it.
        return {}
    # Frame threads cost a fifth more CPU in all, which pays only where cores are spare.
    threads = {"max-threads": min(max(len(os.sched_getaffinity(0)) // 2, 1), _MAX_THREADS)}
    # Each frame thread would hold a camera's frame back, and the grey smear before a key frame would look clear.
    return {**threads, **({"max-errors": 0} if is_recording else {"thread-type": "slice", "output-corrupt": False})}
