import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.sources import read_frames
from edge.sources.buffers import is_scarce
from edge.sources.gstreamer import Gst
from edge.sources.nvidia import FLIP_METHODS

H264 = "x264enc speed-preset=ultrafast pass=quant quantizer=8 bframes=2 key-int-max=10 ! h264parse"


def only_picture(source, **options):
    (frame,) = read_frames(str(source), **options)
    return frame.picture.to_bgr()


@pytest.mark.parametrize(
    "caps",
    [
        *("BGR", "RGB", "BGRx", "RGBA", "ARGB"),
        *(f"{layout},colorimetry=bt709" for layout in ("I420", "YV12", "NV12", "Y42B", "YUY2", "Y444", "I420_10LE")),
        "I420,colorimetry=bt601",
        "I420,colorimetry=bt2020",
        "I420,colorimetry=(string)1:4:0:0",
        "NV12,colorimetry=(string)1:3:5:1",
    ],
)
def test_every_format_gives_the_same_colours_at_an_odd_size(still, scene, caps):
    pixels = scene(161, 119)
    np.testing.assert_allclose(only_picture(f"{still(pixels)} ! video/x-raw,format={caps}"), pixels, atol=6)


@pytest.mark.parametrize(("layout", "depth"), [("gray8", 8), ("gray16-le", 16), ("gray16-be", 16), ("gray16-le", 12)])
def test_grey_streams_of_any_depth(tmp_path, layout, depth):
    grey = np.arange(256).reshape(16, 16)
    dtype = {"gray8": "u1", "gray16-le": "<u2", "gray16-be": ">u2"}[layout]
    np.round(grey / 255 * (2**depth - 1)).astype(dtype).tofile(tmp_path / "raw")
    pipeline = f"filesrc location={tmp_path}/raw ! rawvideoparse width=16 height=16 format={layout}"
    np.testing.assert_array_equal(only_picture(pipeline, bit_depth=depth), np.dstack([grey] * 3))


@pytest.mark.parametrize("colorimetry", ["bt601", "bt709"])
def test_a_videos_own_colorimetry_is_used(still, record, scene, colorimetry):
    path = record(f"{still(scene())} ! video/x-raw,format=I420,colorimetry={colorimetry} ! {H264} ! mp4mux", "a.mp4")
    assert abs(only_picture(path).astype(int) - scene()).mean() < 2


def test_untagged_hd_video_has_the_colours_that_opencv_wrote(tmp_path, scene):
    pixels = scene(1280, 720)
    writer = cv2.VideoWriter(str(tmp_path / "a.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (1280, 720))
    writer.write(pixels)
    writer.release()
    assert abs(only_picture(tmp_path / "a.mp4").astype(int) - pixels).mean() < 3


@pytest.mark.parametrize(("orientation", "method"), [("rotate-0", "none"), *FLIP_METHODS.items()])
def test_a_rotation_tag_is_obeyed_unless_the_pipeline_does_the_turning(still, scene, orientation, method):
    """videoflip's methods have the names of the Jetson scaler's."""
    flip = Gst.ElementFactory.make("videoflip")
    Gst.util_set_object_arg(flip, "method", method)  # GStreamer 1.22.0 ignores it in a pipeline's text.
    turning = f"videoflip video-direction={int(flip.get_property('video-direction'))}"
    tagged = f'{still(scene())} ! video/x-raw,format=BGR ! taginject tags="image-orientation={orientation}"'
    np.testing.assert_array_equal(only_picture(tagged), only_picture(f"{tagged} ! {turning}"))


def test_an_mp4_filmed_on_its_side_comes_upright(filmed_turned, scene):
    assert abs(only_picture(filmed_turned(scene(), 1)).astype(int) - scene()).mean() < 2


@pytest.mark.parametrize("name", ['it\'s "a" ! fakesink name=x %d.MP4', "站台 录像.mp4"])
def test_every_frame_comes_in_order_whatever_the_file_is_called(video, name):
    path = str(video(name, encode=f"{H264} ! mp4mux"))
    frames = list(read_frames(path))
    assert [(frame.index, frame.name) for frame in frames] == [(index, path) for index in range(20)]
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 25)
    assert [frame.time for frame in read_frames(path, fps=2)] == pytest.approx(np.arange(20) / 2)


def test_held_frames_keep_their_pixels_after_the_pipeline_has_gone(video):
    held = [(frame.picture, frame.picture.to_bgr()) for frame in read_frames(str(video()))]
    assert len({pixels.tobytes() for _, pixels in held}) == 20
    for picture, pixels in held:
        np.testing.assert_array_equal(picture.to_bgr(), pixels)


@pytest.mark.parametrize("limit", [0, 4])
def test_buffers_from_a_limited_pool_are_not_borrowed(limit):
    pool = Gst.BufferPool()
    config = pool.get_config()
    Gst.BufferPool.config_set_params(config, None, 64, 0, limit)
    pool.set_config(config)
    pool.set_active(True)
    assert is_scarce(pool.acquire_buffer(None)[1]) == bool(limit)


@pytest.mark.parametrize("muxer", ["mp4mux", "mp4mux faststart=true", "matroskamux", "avimux", "mpegtsmux"])
def test_a_truncated_video_is_an_error(video, muxer):
    path = video(encode=f"{H264} ! {muxer}")
    assert len(list(read_frames(str(path)))) == 20
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 | 1])
    with pytest.raises(InputError, match=r"ride\.mp4: the file is truncated"):
        list(read_frames(str(path)))


@pytest.mark.parametrize("encode", [f"{H264} ! mp4mux faststart=true", f"{H264} ! matroskamux", "jpegenc ! avimux"])
def test_a_video_whose_end_was_never_written_is_an_error(video, encode):
    path = video(frames=50, encode=encode)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    with pytest.raises(InputError, match=r"ride\.mp4: .*after \d+ frames"):
        list(read_frames(str(path)))


def test_frames_lost_in_the_middle_are_reported(video, caplog):
    path = video(frames=50, encode="jpegenc ! avimux")
    data = path.read_bytes()
    tenth = len(data) // 10
    path.write_bytes(data[: 4 * tenth] + bytes(tenth) + data[5 * tenth :])
    assert len(list(read_frames(str(path)))) < 50
    assert "frames are missing" in caplog.text


def test_sound_is_ignored_and_sound_alone_is_refused(record):
    sound = "audiotestsrc num-buffers=90 ! flacenc ! queue"
    both = record(f"{sound} ! mux. videotestsrc num-buffers=5 ! jpegenc ! queue ! matroskamux name=mux", "both.mkv")
    assert len(list(read_frames(str(both)))) == 5
    with pytest.raises(InputError, match="no video"):
        list(read_frames(str(record(f"{sound} ! matroskamux", "sound.mkv"))))


@pytest.mark.parametrize("content", [b"", b"just some words\n" * 40, bytes(range(256)) * 40])
def test_a_file_that_is_no_video_is_refused(tmp_path, content):
    (tmp_path / "odd.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"odd\.mp4"):
        list(read_frames(str(tmp_path / "odd.mp4")))


def test_closing_early_leaves_no_thread_or_descriptor(video):
    path = str(video())

    def resources_after_a_frame():
        frames = read_frames(path)
        next(frames)
        frames.close()
        return threading.active_count(), len(list(Path("/proc/self/fd").iterdir()))

    first = resources_after_a_frame()
    assert all(np.less_equal(resources_after_a_frame(), first).all() for _ in range(10))


def test_gstreamer_loads_only_for_a_stream_stays_out_of_the_results_and_lets_python_exit(tmp_path, scene):
    cv2.imwrite(str(tmp_path / "a.png"), scene())
    script = (
        # Registered first, it runs last, just before the interpreter is finalised.
        "import atexit, sys, threading; atexit.register(lambda: print(threading.active_count()));"
        "from edge.sources import LiveSource, read_frames; list(read_frames(sys.argv[1]));"
        "assert 'gi' not in sys.modules; frames = read_frames('videotestsrc'); frame = next(frames);"
        "LiveSource('videotestsrc', lambda: None).start(); import ctypes; ctypes.CDLL(None).puts(b'a plug-in talks')"
    )
    command = [sys.executable, "-c", script, tmp_path / "a.png"]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"1\n", b"a plug-in talks\n")


def test_real_footage_matches_opencvs_decoder(shared_data):
    path = str(shared_data / "cab/station.mp4")
    frames = read_frames(path)
    picture = next(frames).picture
    frames.close()
    ours = np.empty((360, 640, 3), np.uint8)
    picture.render(picture.whole, ours)
    theirs = cv2.resize(cv2.VideoCapture(path).read()[1], (640, 360))
    assert abs(ours.astype(int) - theirs).mean() < 2
