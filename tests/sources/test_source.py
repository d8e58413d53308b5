import pytest

from edge.core.errors import InputError
from edge.core.picture import BgrPicture
from edge.sources import LiveSource, pipelines, read_frames
from edge.sources.credentials import redact, split_login
from edge.sources.gstreamer import Gst
from edge.sources.source import Kind, identify
from edge.sources.timeline import Decoded, Timeline

SLICES = 2


@pytest.mark.parametrize(
    ("text", "kind", "is_recording"),
    [
        ("rtsp://127.0.0.1/a!b", Kind.RTSP, False),
        ("/dev/video99", Kind.V4L2, False),
        ("csi://1", Kind.CSI, False),
        ("v4l2src ! videoconvert", Kind.PIPELINE, False),
        ("uridecodebin uri=rtsp://127.0.0.1/a", Kind.PIPELINE, False),
        ("uridecodebin uri=file:///a.mp4", Kind.PIPELINE, True),
        ("videotestsrc", Kind.PIPELINE, True),
        ("multifilesrc location=%d.jpg!jpegdec", Kind.PIPELINE, True),
        ("filesrc location=a.mp4" + " ! queue" * 99, Kind.PIPELINE, True),
    ],
)
def test_kinds(text, kind, is_recording):
    source = identify(text)
    assert (source.kind, source.is_recording) == (kind, is_recording)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("missing.mp4", {}, "missing.mp4: no such file"),
        ("", {}, "empty source"),
        ("EMPTY_FOLDER", {}, "holds no pictures"),
        ("my ride!.mp4", {}, "neither a file nor a pipeline"),
        ("videotestsrc ! nosuchthing", {}, "nosuchthing"),
        ("videotestsrc colour=red", {}, "colour"),
        ("videotestsrc ! fakesink", {}, "ends in raw video"),
        ("gige://camera/stream", {}, "gige://ADDRESS"),
        ("csi://front", {}, "csi://NUMBER"),
        ("csi://0?mode=wide", {}, "mode=NUMBER"),
        ("videotestsrc", {"fps": 0}, "frame rate"),
        ("videotestsrc", {"fps": float("nan")}, "frame rate"),
        ("videotestsrc", {"bit_depth": 7}, "bit depth"),
    ],
)
def test_what_can_never_work_is_refused_at_once(tmp_path, text, options, message):
    text = text.replace("EMPTY_FOLDER", str(tmp_path))
    with pytest.raises(InputError, match=message):
        LiveSource(text, lambda: None, **options)
    with pytest.raises(InputError, match=message):
        next(read_frames(text, **options))


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://admin:secret@127.0.0.1/a",
        "rtsp://admin:se@cr/et secret#@127.0.0.1:554/a",
        "rtsp://127.0.0.1/user=admin&password=secret&channel=1",
        "rtsp://127.0.0.1/user=admin_password=secret_channel=1",
        "rtspsrc location=rtsp://admin:secret@127.0.0.1/a ! decodebin",
        'rtspsrc location=rtsp://127.0.0.1/a user-id=admin user-pw="my secret" ! decodebin',
    ],
)
def test_names_hold_no_credentials(text):
    shown = f"{redact(text)} {identify(text).name} {identify(text)}"
    assert "127.0.0.1" in shown
    assert "secret" not in shown
    assert "admin" not in shown


@pytest.mark.parametrize(
    ("address", "parts"),
    [
        ("rtsp://localhost", ("rtsp://localhost", "", "")),
        ("rtsp://localhost:554/a@b", ("rtsp://localhost:554/a@b", "", "")),
        ("rtsp://me:a%40b@[::1]:554/a", ("rtsp://[::1]:554/a", "me", "a@b")),
        ("rtsp://me:a@b/c:d@localhost/a", ("rtsp://localhost/a", "me", "a@b/c:d")),
    ],
)
def test_split_login(address, parts):
    assert split_login(address) == parts


def test_the_users_text_reaches_the_input_element_as_a_property():
    device = pipelines.build(identify("/dev/video99")).get_by_name(pipelines.INPUT).get_property("device")
    assert device == "/dev/video99"
    assert pipelines.input_properties(identify("csi://2")) == {"sensor-id": 2}


def test_a_cameras_decoder_holds_no_frame_back():
    pipeline, decoder = pipelines.build(identify("rtsp://127.0.0.1/a")), Gst.ElementFactory.make("avdec_h264")
    pipeline.add(decoder)
    assert decoder.get_property("thread-type") == SLICES


def test_the_users_own_decoder_shows_no_smear_and_keeps_the_users_settings():
    decoder = pipelines.build(identify("appsrc ! avdec_h264 name=own max-threads=13")).get_by_name("own")
    assert [decoder.get_property(name) for name in ("output-corrupt", "thread-type", "max-threads")] == [0, SLICES, 13]


def test_time_never_runs_backwards(scene):
    timeline, picture = Timeline(None, is_recording=True), BgrPicture(scene())
    times = [timeline.stamp(Decoded(picture, "", stamp, 0.5)).time for stamp in (7, 8, 2, 2, 4, None, 9)]
    assert times == [0, 1, 1.5, 2, 4, 4.5, 5]
