"""With stand-ins for NVIDIA's elements."""

import os
from contextlib import closing

import pytest

from edge.core.errors import EdgeError
from edge.sources import csi, nvidia, pipelines, read_frames
from edge.sources.gstreamer import Gst
from edge.sources.source import Kind, Source, identify
from tests.sources.nvidia_stand_ins import Camera, Decoder, Scaler, register

register(nvstandindecoder=Decoder, standinscaler=Scaler, standincamera=Camera)

IMX219 = ["3280 x 2464 FR = 21.000000", "3280 x 1848 FR = 28.000001", "1920 x 1080 FR = 29.999999"]
AR0234 = ["960 x 600 FR = 120,000005", "1920 x 1200 FR = 59,999999"]


@pytest.fixture(autouse=True)
def jetson(monkeypatch):
    monkeypatch.setattr(nvidia, "SCALER", "standinscaler")
    monkeypatch.setitem(pipelines._HEADS, Kind.CSI, pipelines._HEADS[Kind.CSI].replace(csi.CAMERA, "standincamera"))
    decoder = Gst.ElementFactory.find("nvstandindecoder")
    decoder.set_rank(1000)
    yield
    decoder.set_rank(Gst.Rank.NONE)


@pytest.mark.parametrize(
    ("kind", "text", "needs_scaler"),
    [
        (Kind.CSI, "csi://0", True),
        (Kind.PIPELINE, "filesrc ! h264parse ! nvv4l2decoder ! appsink drop=1", True),
        (Kind.PIPELINE, "filesrc ! h264parse ! nvv4l2decoder ! queue leaky=2", True),
        (Kind.PIPELINE, "nvarguscamerasrc ! video/x-raw(memory:NVMM),width=1280", True),
        (Kind.PIPELINE, "nvarguscamerasrc ! nvvidconv ! videoconvert ! video/x-raw,format=BGR ! appsink", False),
    ],
)
def test_a_pipeline_that_ends_in_video_memory_gets_the_scaler(kind, text, needs_scaler):
    on_jetson, elsewhere = (pipelines.describe(Source(kind, text), jetson) for jetson in (True, False))
    assert (nvidia.SCALER in on_jetson, nvidia.SCALER in elsewhere) == (needs_scaler, False)
    assert on_jetson.count("appsink") == 1


@pytest.mark.parametrize("quarters", range(4))
def test_frames_from_video_memory_come_as_upright_nv12(filmed_turned, scene, quarters):
    (frame,) = read_frames(str(filmed_turned(scene(), quarters)))
    assert [each.shape for each in frame.picture.planes(frame.picture.whole).arrays] == [(120, 160), (60, 80, 2)]
    assert abs(frame.picture.to_bgr().astype(int) - scene()).mean() < 2


def test_jpeg_is_decoded_in_software_and_does_not_pass_through_the_scaler(record):
    grey = "videotestsrc num-buffers=2 pattern=white ! video/x-raw,format=GRAY8,width=33,height=17"
    frames = list(read_frames(str(record(f"{grey} ! jpegenc ! avimux", "grey.avi"))))
    assert [[each.shape for each in frame.picture.planes(frame.picture.whole).arrays] for frame in frames] == [
        [(17, 33)]
    ] * 2


@pytest.mark.parametrize(("setting", "is_disabled"), [("", False), ("disable-dpb=true", True)])
def test_the_hardware_decoder_keeps_its_reference_frames_unless_told_otherwise(setting, is_disabled):
    decoder = pipelines.build(identify(f"appsrc ! nvstandindecoder name=own {setting}")).get_by_name("own")
    assert (decoder.disable_dpb, decoder.enable_max_performance) == (is_disabled, True)


@pytest.mark.parametrize("source", ["{}", "filesrc location={} ! h264parse ! nvstandindecoder"])
def test_a_stream_that_changes_size_loses_no_frame(record, tmp_path, source):
    sizes = [(160, 120), (320, 240), (64, 48), (160, 120)]
    raw = "videotestsrc num-buffers=5 ! video/x-raw,format=I420,width={},height={}"
    encode = "x264enc speed-preset=ultrafast ! video/x-h264,stream-format=byte-stream"
    parts = [record(f"{raw.format(*size)} ! {encode}", "part.h264").read_bytes() for size in sizes]
    (path := tmp_path / "changing.h264").write_bytes(b"".join(parts))
    pictures = [frame.picture for frame in read_frames(source.format(path))]
    expected = [(*size, 1) for size in sizes for _ in range(5)]
    assert [(each.width, each.height, each.pixel_aspect) for each in pictures] == expected


@pytest.mark.parametrize(
    ("scaler", "aspect"),
    [
        ("", 2),
        ("! standinscaler flip-method=rotate-180", 2),
        ("! standinscaler flip-method=clockwise", 0.5),
        ("! standinscaler left=40 right=120", 1),
    ],
)
def test_pixels_keep_their_true_shape_through_the_scaler(record, scaler, aspect):
    raw = "videotestsrc num-buffers=1 ! video/x-raw,format=I420,width=160,height=120,pixel-aspect-ratio=2/1"
    path = record(f"{raw} ! x264enc speed-preset=ultrafast ! h264parse ! mp4mux", "wide.mp4")
    (frame,) = read_frames(f"filesrc location={path} ! qtdemux ! h264parse ! nvstandindecoder {scaler}")
    assert frame.picture.pixel_aspect == aspect


@pytest.fixture
def sensor(tmp_path, monkeypatch):
    """Makes gst-launch-1.0 print what Argus does for a sensor with these modes."""

    def plug_in(modes):
        lines = "".join(f"GST_ARGUS: {mode} fps Duration = 1 ; Analog Gain range min 1.0\n\n" for mode in modes)
        (program := tmp_path / "gst-launch-1.0").write_text(
            f"#!/bin/sh\necho 'GST_ARGUS: Available Sensor modes :\n{lines}'\necho No cameras available >&2"
        )
        program.chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    csi.list_modes.cache_clear()
    yield plug_in
    csi.list_modes.cache_clear()


@pytest.mark.parametrize(
    ("modes", "source", "mode", "size", "fps"),
    [
        (IMX219, "csi://0", 0, (1920, 1442), 21),
        (IMX219, "csi://0?mode=2", 2, (1920, 1080), 30),
        (IMX219, "csi://1?mode=1", 1, (3280, 1848), 28),
        (AR0234, "csi://0", 1, (1920, 1200), 30),
    ],
)
def test_a_csi_camera_gives_its_whole_view_unless_a_mode_is_named(sensor, modes, source, mode, size, fps):
    sensor(modes)
    with closing(read_frames(source)) as frames:
        picture = next(frames).picture
    assert (picture.width, picture.height, picture.pixel_aspect) == (*size, 1)
    assert Camera.started_with == (int(source[6]), mode, fps)


def test_a_missing_csi_camera_or_mode_is_named_and_is_asked_for_again(sensor):
    sensor([])
    pipelines.build(identify("csi://0"))  # The service starts without it.
    with pytest.raises(EdgeError, match=r"csi://0: .* No cameras available"):
        next(read_frames("csi://0"))
    sensor(IMX219)
    with pytest.raises(EdgeError, match=r"has only mode=0 \(3280x2464, 21 frames/s\), mode=1"):
        next(read_frames("csi://0?mode=3"))
