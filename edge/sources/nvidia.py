"""Takes frames out of a Jetson's video memory, as upright NV12, with its hardware scaler."""

import re
from enum import IntEnum
from fractions import Fraction

from edge.sources.gstreamer import Gst, GstVideo, elements_in, orientation_at

SCALER = "nvvidconv"
"""NVIDIA's element for the hardware scaler."""
_TURNER = "edge_turner"
"""The name of a scaler that obeys a video's rotation tag."""
_MEMORY = "memory:NVMM"
"""What the caps of frames in video memory say."""
# The scaler converts to limited-range BT.601 and drops the colorimetry, which is how an untagged stream is read.
_OUTPUT = "capsfilter caps=video/x-raw,format=NV12"
# For each rotation tag, the scaler's flip-method.
FLIP_METHODS = {
    "rotate-90": "clockwise",
    "rotate-180": "rotate-180",
    "rotate-270": "counterclockwise",
    "flip-rotate-0": "horizontal-flip",
    "flip-rotate-90": "upper-left-diagonal",
    "flip-rotate-180": "vertical-flip",
    "flip-rotate-270": "upper-right-diagonal",
}


class _Autoplug(IntEnum):
    TRY = 0
    SKIP = 2


def is_present() -> bool:
    return Gst.ElementFactory.find(SCALER) is not None


def with_scaler(head: str) -> str:
    """The start of a pipeline, with the scaler after it if it is sure to end in video memory."""
    last = re.sub(r"(!\s*queue\b[^!]*)*$", "", head).rpartition("!")[2].strip()
    return f"{head} ! {SCALER} ! {_OUTPUT}" if last.startswith("nv") or _MEMORY in last else head


def follow_decodebins(pipeline: Gst.Pipeline, converter: str) -> None:
    """What a decodebin gives is known only as it plays. The scaler would refuse or spoil some software formats."""
    for element in pipeline.children:
        kind = element.get_factory().get_name()
        if "decodebin" in kind:
            element.connect("pad-added", _link_through_scaler, converter)
        if kind.endswith("decodebin"):
            element.connect("autoplug-select", _choose_decoder)


def has_turned_frames(pipeline: Gst.Pipeline) -> bool:
    return pipeline.get_by_name(_TURNER) is not None


def is_scaler(element: Gst.Element) -> bool:
    return (factory := element.get_factory()) is not None and factory.get_name() == SCALER


def restart_at_each_new_size(scaler: Gst.Element) -> None:
    """It keeps a surface of its first frame's size until it stops, which would spoil frames of another size."""
    size = None

    def on_event(sink: Gst.Pad, probe: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        nonlocal size
        if (event := probe.get_event()).type == Gst.EventType.CAPS:
            video = GstVideo.VideoInfo.new_from_caps(event.parse_caps())
            if size not in (None, (video.width, video.height)):
                sink.get_peer().add_probe(Gst.PadProbeType.BUFFER, _restart_next_element)
            size = video.width, video.height
        return Gst.PadProbeReturn.OK

    scaler.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, on_event)


def _restart_next_element(pad: Gst.Pad, _probe: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
    sink = pad.get_peer()
    element = sink.get_parent_element()
    pad.unlink(sink)
    element.set_state(Gst.State.READY)
    element.sync_state_with_parent()
    # Linking sends the caps and the segment again, ahead of the frame.
    pad.link_full(sink, Gst.PadLinkCheck.NOTHING)
    return Gst.PadProbeReturn.REMOVE


def aspect_correction(pipeline: Gst.Pipeline) -> float:
    """The true pixel aspect over the stated one. A scaler states it as if it had neither cropped nor turned."""
    correction = Fraction(1)
    for scaler in filter(is_scaler, elements_in(pipeline)):
        caps = [scaler.get_static_pad(name).get_current_caps() for name in ("sink", "src")]
        if None in caps:  # It is restarting, and the caps that follow are corrected in their turn.
            continue
        taken, given = map(GstVideo.VideoInfo.new_from_caps, caps)
        left, right, top, bottom = scaler.get_properties("left", "right", "top", "bottom")
        width, height = (right or taken.width) - left, (bottom or taken.height) - top
        shape = Fraction(width * taken.par_n, height * taken.par_d)
        if int(scaler.get_property("flip-method")) % 2:  # The odd methods swap width and height.
            shape = 1 / shape
        correction *= shape / Fraction(given.width * given.par_n, given.height * given.par_d)
    return float(correction)


def _choose_decoder(_decodebin: Gst.Bin, _pad: Gst.Pad, caps: Gst.Caps, factory: Gst.ElementFactory) -> int:
    # nvv4l2decoder claims JPEG, but opens its JPEG unit only when a pipeline says `mjpeg=true`.
    is_unfit = caps.to_string().startswith("image/jpeg") and factory.get_name().startswith("nv")
    return int(_Autoplug.SKIP if is_unfit else _Autoplug.TRY)


def _link_through_scaler(decodebin: Gst.Bin, pad: Gst.Pad, converter: str) -> None:
    pipeline = decodebin.get_parent()
    target = pipeline.get_by_name(converter).get_static_pad("sink")
    if target.is_linked() or _MEMORY not in (pad.get_current_caps() or pad.query_caps(None)).to_string():
        return
    # The tag has reached the decoder by now, but leaves it only after the scaler has settled its size.
    tags = (orientation_at(each) for element in elements_in(decodebin) for each in element.sinkpads)
    method = FLIP_METHODS.get(next(filter(None, tags), ""))
    turning = f"name={_TURNER} flip-method={method}" if method else ""
    scaler = Gst.parse_bin_from_description(f"{SCALER} {turning} ! {_OUTPUT}", True)
    pipeline.add(scaler)
    scaler.get_static_pad("src").link(target)
    scaler.sync_state_with_parent()
    pad.link(scaler.get_static_pad("sink"))
