"""The GStreamer pipeline for each kind of source."""

import re

from edge.core.errors import InputError
from edge.sources import nvidia
from edge.sources.credentials import redact, split_login
from edge.sources.gstreamer import GLib, Gst
from edge.sources.samples import FORMATS
from edge.sources.source import Kind, Source
from edge.sources.tuning import tune_decoders

INPUT, OUTPUT = "edge_input", "edge_output"
_CONVERTER = "edge_converter"

# decodebin prefers NVIDIA's decoder where it exists. Asking for video alone leaves the sound undecoded.
_DECODE = 'decodebin caps="video/x-raw(ANY)" expose-all-streams=false'
_HEADS = {
    Kind.VIDEO: f"filesrc name={INPUT} ! {_DECODE}",
    Kind.RTSP: f"rtspsrc name={INPUT} protocols=tcp latency=100 drop-on-latency=true tcp-timeout=5000000"
    f" ! application/x-rtp,media=video ! {_DECODE}",
    Kind.V4L2: f"v4l2src name={INPUT} ! {_DECODE}",
    Kind.CSI: f"nvarguscamerasrc name={INPUT} ! video/x-raw(memory:NVMM),format=NV12",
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
            return {"sensor-id": int(source.text.removeprefix("csi://"))}
    return {}


def build(source: Source) -> Gst.Pipeline:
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
    tune_decoders(pipeline, source.is_recording)
    return pipeline
