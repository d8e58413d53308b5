"""Pixels that are not square, from the file that states them to what each command puts out."""

import threading

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from calibration.datasets.examples import Example
from calibration.datasets.opening import open_dataset
from calibration.datasets.video import read_video
from edge.cab.clips.recorder import shoot
from edge.cab.clips.writer import as_video
from edge.cab.video import AnnotatedVideo
from edge.cli.rails import rails_in
from edge.config import CabConfig, CameraConfig
from edge.core.picture import BgrPicture, Frame, Region, SquarePicture
from edge.linescan.intake import open_scanner
from edge.model.fitting import PADDING, fit_into
from edge.simulator.ride import Ride
from edge.sources import read_frames
from edge.sources.files import read_picture
from edge.sources.orientation import TurnedPicture

H264 = "x264enc speed-preset=ultrafast ! h264parse"


def stating(pixels, aspect):
    picture = BgrPicture(pixels)
    picture.pixel_aspect = aspect
    return picture


def shape_of(source):
    picture = list(read_frames(str(source)))[-1].picture
    return picture.width, picture.height, picture.pixel_aspect


def pattern(ratio):
    return f"videotestsrc num-buffers=2 ! video/x-raw,format=I420,width=64,height=48,pixel-aspect-ratio={ratio}"


def bounds(mask):
    x, y, across, down = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + across, y + down])


@pytest.mark.parametrize(("ratio", "aspect"), [("2/1", 2), ("8/9", 8 / 9)])
@pytest.mark.parametrize(
    "encode", [f"{H264} ! mp4mux", f"{H264} ! mpegtsmux", "jpegenc ! matroskamux", "matroskamux", None]
)
def test_a_stream_has_the_shape_that_it_states(record, encode, ratio, aspect):
    source = record(f"{pattern(ratio)} ! {encode}", "ride.video") if encode else pattern(ratio)
    assert shape_of(source) == (64, 48, pytest.approx(aspect, rel=0.02))  # Matroska states a size in whole pixels.


def test_a_pipeline_can_state_the_shape_that_its_camera_does_not(record):
    path = record(f"{pattern('1/1')} ! {H264} ! mp4mux", "ride.mp4")
    mend = "videoconvert ! capssetter caps=video/x-raw,pixel-aspect-ratio=2/1"
    assert shape_of(f"filesrc location={path} ! decodebin ! {mend}") == (64, 48, 2)


def test_a_shape_that_no_camera_has_is_not_believed(caplog):
    assert shape_of(pattern("500/1")) == (64, 48, 1)
    assert "500:1" in caplog.text


@pytest.mark.parametrize(("turn", "aspect"), [("rotate-90", 0.5), ("rotate-180", 2), ("flip-rotate-270", 0.5)])
def test_a_quarter_turn_swaps_the_shape(scene, turn, aspect):
    assert TurnedPicture(stating(scene(), 2), turn).pixel_aspect == aspect


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
@pytest.mark.parametrize(("dpi", "aspect"), [((100, 200), 2), ((300, 300), 1), ((0, 0), 1)])
def test_a_picture_file_has_the_shape_that_it_states(tmp_path, scene, suffix, dpi, aspect):
    Image.fromarray(scene()).save(path := tmp_path / f"still.{suffix}", dpi=dpi)
    assert shape_of(path) == (160, 120, pytest.approx(aspect, rel=0.001))


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_picture_on_its_side_has_the_upright_shape(tmp_path, scene, suffix):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.fromarray(scene()).save(path := tmp_path / f"still.{suffix}", dpi=(100, 200), exif=exif)
    assert shape_of(path) == (120, 160, 0.5)


@pytest.mark.parametrize("aspect", [1, 2, 10 / 11])
def test_event_pictures_and_clips_keep_the_pixels_and_state_their_shape(tmp_path, scene, aspect):
    picture = stating(scene(), aspect)
    (tmp_path / "event.jpg").write_bytes(picture.to_jpeg())
    (tmp_path / "clip.mkv").write_bytes(as_video([shoot(Frame(picture, each, each, 0)) for each in range(2)], 1))
    for path in tmp_path / "event.jpg", tmp_path / "clip.mkv":
        assert shape_of(path) == (160, 120, pytest.approx(aspect, rel=0.01))
        ffmpeg = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
        assert ffmpeg.get(cv2.CAP_PROP_SAR_NUM) / ffmpeg.get(cv2.CAP_PROP_SAR_DEN) == pytest.approx(aspect, rel=0.01)


def test_calibration_takes_a_videos_frames_with_their_shape(record):
    dataset = read_video(record(f"{pattern('2/1')} ! {H264} ! mp4mux", "ride.mp4"))
    assert [sample.read().pixel_aspect for sample in dataset.evaluation] == [2, 2]


def test_training_sees_a_picture_and_its_labels_in_shape(tmp_path, scene):
    (tmp_path / "one.jpg").write_bytes(stating(scene(100, 100), 2).to_jpeg())
    (tmp_path / "one.txt").write_text("0 0.5 0.5 0.25 0.5")
    (tmp_path / "classes.txt").write_text("person")
    example = Example.read(open_dataset(tmp_path, None).evaluation[0], (64, 64))
    assert (example.pixels.shape, example.labels.boxes.tolist()) == ((32, 64, 3), [[24, 8, 40, 24]])


@pytest.mark.parametrize("seed", range(20))
def test_the_network_sees_a_square_as_a_square_and_its_box_comes_back(seed):
    random = np.random.default_rng(seed)
    across, down = random.integers(20, 60, 2)
    x, y = random.integers(10, 80, 2)
    pixels = np.zeros((150, 150, 3), np.uint8)
    pixels[y : y + down, x : x + across] = 255
    picture, seen = stating(pixels, down / across), np.empty((384, 640, 3), np.uint8)
    placement = fit_into(seen, picture, Region(5, 3, 149, 146), random.choice(["centre", "corner"]))
    box = bounds(seen[..., 0] > PADDING + 13)
    assert box[2] - box[0] == pytest.approx(box[3] - box[1], abs=2)
    np.testing.assert_allclose(placement.to_source(box), [x, y, x + across, y + down], atol=0.6)


@pytest.mark.parametrize("seed", range(30))
def test_any_region_of_a_square_picture_is_the_stored_one_to_the_nearest_pixel(scene, seed):
    random = np.random.default_rng(seed)
    stored = stating(scene(*random.integers(40, 90, 2)), 3 ** random.uniform(-1, 1))
    square = SquarePicture(stored)
    assert square.width / square.height == pytest.approx(stored.width * stored.pixel_aspect / stored.height, rel=0.02)
    assert (square.width >= stored.width, square.height >= stored.height, square.pixel_aspect) == (True, True, 1)
    (x0, x1), (y0, y1) = (sorted(random.choice(side + 1, 2, replace=False)) for side in (square.width, square.height))
    last = Region(square.width - 1, square.height - 1, square.width, square.height)
    for region in Region(x0, y0, x1, y1), Region(0, 0, 1, 1), last:
        planes, out = square.planes(region), np.empty((region.height, region.width, 3), np.uint8)
        square.render(region, out)
        assert planes.arrays[0] is stored.pixels
        np.testing.assert_allclose(planes.region, square.to_stored(region), atol=1)
        np.testing.assert_allclose(square.from_stored(square.to_stored(region)), region)
        assert cv2.absdiff(out, square.to_bgr()[region.y0 : region.y1, region.x0 : region.x1]).max() < 10


@pytest.mark.parametrize("squeeze", [(0.5, 1), (1, 0.5)])
def test_rails_are_given_in_the_sources_pixels_and_drawn_in_shape(tmp_path, squeeze):
    pixels = Ride().frame(0)
    squeezed = cv2.resize(pixels, None, fx=squeeze[0], fy=squeeze[1], interpolation=cv2.INTER_AREA)
    (tmp_path / "plain.jpg").write_bytes(BgrPicture(pixels).to_jpeg())
    (tmp_path / "squeezed.jpg").write_bytes(stating(squeezed, squeeze[1] / squeeze[0]).to_jpeg())
    plain, found = rails_in([tmp_path], tmp_path / "drawn")
    for side in "left", "right":
        (xs, ys), expected = (np.array(found[side]) / squeeze)[:10].T, np.array(plain[side])[::-1]
        np.testing.assert_allclose(xs, np.interp(ys, expected[:, 1], expected[:, 0]), atol=6)
    assert read_picture(tmp_path / "drawn/squeezed.rails.jpg").pixels.shape == pixels.shape


def test_a_video_is_drawn_in_shape(tmp_path):
    person = {"box": [200, 200, 240, 300], "hazard": False}
    record = {"state": "danger", "reason": None, "rails": None, "objects": [person]}
    video = AnnotatedVideo(tmp_path / "drawn.mp4", 10, CabConfig())
    video.add(Frame(stating(np.zeros((360, 320, 3), np.uint8), 2), 0, 0.0, 0.0), record)
    video.close()
    (frame,) = read_frames(str(tmp_path / "drawn.mp4"))
    assert (frame.picture.width, frame.picture.height, frame.picture.pixel_aspect) == (640, 360, 1)
    np.testing.assert_allclose(bounds(frame.picture.to_bgr()[100:330, :, 1] > 128), [400, 100, 480, 200], atol=1)


def test_a_line_scan_strip_has_only_the_scale_of_its_own_settings():
    def lines(ratio):
        camera = CameraConfig(name="side", mode="linescan", source=pattern(ratio), model="-", scan={"lines": "rows"})
        return np.hstack([block.pixels for block in open_scanner(camera).blocks(threading.Event()) if block])

    np.testing.assert_array_equal(lines("2/1"), lines("1/1"))
