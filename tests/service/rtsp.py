"""A real RTSP server on loopback, whose H.264 shows whatever `show` draws."""

import threading
from itertools import count

import cv2
import gi

from edge.cli.demo.broker import free_port
from edge.sources.gstreamer import GLib, Gst
from edge.system.worker import Worker

gi.require_version("GstRtspServer", "1.0")
from gi.repository import GstRtspServer  # noqa: E402

ENCODE = "x264enc tune=zerolatency speed-preset=ultrafast threads=1 key-int-max=10 pass=quant"


class RtspCamera(Worker):
    """It listens from its start. While `show` is None it is silent, with its socket open."""

    def __init__(self, show):
        super().__init__("camera")
        self.show, self.period_s, self.connections = show, 1 / 30, 0
        port = free_port()
        self.source = f"rtsp://127.0.0.1:{port}/cab"
        self._server = GstRtspServer.RTSPServer(address="127.0.0.1", service=str(port))
        self._input = None
        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(
            f"( appsrc name=in is-live=true do-timestamp=true format=time ! {ENCODE}"
            " ! rtph264pay name=pay0 config-interval=-1 )"
        )
        factory.connect("media-configure", self._on_viewer)
        self._server.get_mount_points().add_factory("/cab", factory)

    def _on_viewer(self, _factory, media):
        self._input = media.get_element().get_by_name("in")
        self.connections += 1

    def hang_up(self):
        self._input = None
        self._server.client_filter(lambda *_: GstRtspServer.RTSPFilterResult.REMOVE)

    def run(self):
        loop = GLib.MainLoop(GLib.MainContext())
        listener = loop.get_context().find_source_by_id(self._server.attach(loop.get_context()))
        serving = threading.Thread(target=loop.run)
        serving.start()
        try:
            for index in count():
                if self.stopping.wait(self.period_s):
                    break
                if (show := self.show) and (source := self._input):
                    _push(source, show(index))
        finally:
            self.hang_up()
            listener.destroy()
            while serving.is_alive():
                loop.quit()
                serving.join(0.05)


def _push(source, pixels):
    height, width = pixels.shape[:2]
    caps = Gst.Caps.from_string(f"video/x-raw,format=I420,width={width},height={height},framerate=30/1")
    buffer = Gst.Buffer.new_wrapped(cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420).tobytes())
    source.emit("push-sample", Gst.Sample.new(buffer, caps, None, None))
