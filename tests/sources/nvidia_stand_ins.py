"""GStreamer elements with the caps, properties and quirks of NVIDIA's, which work in ordinary memory."""

from gi.repository import GObject

from edge.sources.gstreamer import Gst, GstVideo

RAW, NVMM = "video/x-raw", "video/x-raw(memory:NVMM)"


def templates(taken, given):
    ends = ("sink", Gst.PadDirection.SINK, taken), ("src", Gst.PadDirection.SRC, given)
    return [
        Gst.PadTemplate.new(name, way, Gst.PadPresence.ALWAYS, Gst.Caps.from_string(caps)) for name, way, caps in ends
    ]


class Relabel(Gst.Element):
    """Renames the memory in the caps, and changes nothing else."""

    def __init__(self, old, new):
        super().__init__()
        self._names = old, new
        self._sink, self._src = (Gst.Pad.new_from_template(each, each.name_template) for each in templates(old, new))
        self._sink.set_chain_function_full(lambda _pad, _parent, buffer: self.push(buffer))
        self._sink.set_event_function_full(self._pass_on)
        self.add_pad(self._sink), self.add_pad(self._src)

    def push(self, buffer):
        return self._src.push(buffer)

    def _pass_on(self, _pad, _parent, event):
        if event.type == Gst.EventType.CAPS:
            event = Gst.Event.new_caps(Gst.Caps.from_string(event.parse_caps().to_string().replace(*self._names)))
        return self._src.push_event(event)


class Surface(Relabel):
    """Takes frames only of the size of its first, until it is stopped."""

    size = None

    def push(self, buffer):
        video = GstVideo.VideoInfo.new_from_caps(self._sink.get_current_caps())
        self.size = self.size or (video.width, video.height)
        return super().push(buffer) if self.size == (video.width, video.height) else Gst.FlowReturn.ERROR

    def do_state_changed(self, _old, new, _pending):
        if new == Gst.State.READY:
            self.size = None


class StandIn(Gst.Bin):
    def wrap(self, first, second):
        self.add(first), self.add(second), first.link(second)
        self.add_pad(Gst.GhostPad.new("sink", first.get_static_pad("sink")))
        self.add_pad(Gst.GhostPad.new("src", second.get_static_pad("src")))


class Scaler(StandIn):
    """States the pixel aspect that it was given, however it turns or crops. It only pretends to crop."""

    METHODS = ("none", "counterclockwise", "rotate-180", "clockwise", "horizontal-flip", "upper-right-diagonal")
    METHODS += ("vertical-flip", "upper-left-diagonal")
    left, right, top, bottom = (GObject.Property(type=int) for _ in range(4))

    def __init__(self):
        super().__init__()
        self._method = "none"
        self.inner = Gst.parse_bin_from_description("videoflip name=flip ! capssetter name=state ! videoconvert", True)
        self.wrap(Surface(NVMM, RAW), self.inner)
        self.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, self._keep_aspect)

    def _keep_aspect(self, _pad, probe):
        if (event := probe.get_event()).type == Gst.EventType.CAPS:
            video = GstVideo.VideoInfo.new_from_caps(event.parse_caps())
            caps = Gst.Caps.from_string(f"{RAW},pixel-aspect-ratio={video.par_n}/{video.par_d}")
            self.inner.get_by_name("state").set_property("caps", caps)
        return Gst.PadProbeReturn.OK

    @GObject.Property(type=str)
    def flip_method(self):
        return str(self.METHODS.index(self._method))

    @flip_method.setter
    def flip_method(self, method):
        self._method = method
        Gst.util_set_object_arg(self.inner.get_by_name("flip"), "method", method)


class Decoder(StandIn):
    disable_dpb = GObject.Property(type=bool, default=False)
    enable_max_performance = GObject.Property(type=bool, default=False)

    def __init__(self):
        super().__init__()
        self.wrap(Gst.ElementFactory.make("avdec_h264"), Relabel(RAW, NVMM))


class Camera(Gst.Bin):
    sensor_id = GObject.Property(type=int)
    sensor_mode = GObject.Property(type=int, default=-1)
    started_with = None

    def __init__(self):
        super().__init__()
        self.inner = Gst.parse_bin_from_description("videotestsrc is-live=true ! capsfilter name=size", True)
        self.add(self.inner), self.add(relabel := Relabel(RAW, NVMM)), self.inner.link(relabel)
        self.add_pad(Gst.GhostPad.new("src", relabel.get_static_pad("src")))

    def do_change_state(self, change):
        if change == Gst.StateChange.READY_TO_PAUSED:
            wanted = self.get_static_pad("src").get_peer().get_parent_element().get_property("caps")
            Camera.started_with = self.sensor_id, self.sensor_mode, GstVideo.VideoInfo.new_from_caps(wanted).fps_n
            raw = Gst.Caps.from_string(wanted.to_string().replace(NVMM, RAW))
            self.inner.get_by_name("size").set_property("caps", raw)
        return Gst.Bin.do_change_state(self, change)


for template in templates("video/x-h264,stream-format=byte-stream,alignment=au; image/jpeg", NVMM):
    Gst.ElementClass.add_pad_template(Decoder, template)


def register(**elements):
    for name, element in elements.items():
        Gst.ElementClass.set_metadata(element, name, "Codec/Decoder/Video", "A stand-in", "rail-edge")
        Gst.Element.register(None, name, Gst.Rank.NONE, element)
