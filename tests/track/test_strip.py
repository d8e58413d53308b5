import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cab.geometry.corridor import Corridor
from edge.cab.track.strip import CHANNELS, COLUMNS, ROWS, SPAN, Strip
from edge.config import CabConfig
from edge.core.picture import BgrPicture
from edge.sources.yuv import BT601, YuvPicture, yuv_to_bgr_matrix
from tests.cab.pinhole import Pinhole


def strip_of(camera, far_m=150):
    return Strip.along(camera.corridor(far_m), camera.config)


def with_rails(camera):
    pixels, rails = np.full((camera.height, camera.width, 3), (60, 90, 120), np.uint8), camera.rails(400)
    half = (rails.right - rails.left) * 0.03
    for xs in (rails.left, rails.right):
        outline = np.vstack([np.column_stack([xs - half, rails.rows]), np.column_stack([xs + half, rails.rows])[::-1]])
        cv2.fillPoly(pixels, [((outline - 0.5) * 16).astype(np.int32)], (250, 250, 250), cv2.LINE_AA, 4)
    return pixels


@pytest.mark.parametrize("height", [360, 1080, 2160])
@pytest.mark.parametrize("height_m", [0.9, 2.7, 8.3])
def test_rails_come_out_straight_from_any_camera(height, height_m):
    camera = Pinhole(width=height * 16 // 9, height=height, height_m=height_m, offset_m=0.4, curvature=1 / 900)
    strip = strip_of(camera)
    rows = (strip.rows[1:] > camera.project(0, 0, 45)[1]) & (strip.rows[1:] < camera.rails(400).rows[0])
    grey = strip.cut(BgrPicture(with_rails(camera)))[rows & strip.inside.all(1), :, 0]
    assert len(grey) > 10
    assert np.abs(grey[:, : COLUMNS // 2].argmax(1) + 0.5 - (COLUMNS - SPAN) / 2).max() <= 1.5
    assert np.abs(grey[:, COLUMNS // 2 :].argmax(1) + 0.5 - SPAN / 2).max() <= 1.5


@given(st.floats(0.9, 4), st.floats(-1, 1), st.floats(0, 8), st.floats(30, 150), st.data())
def test_a_pixel_maps_to_the_picture_and_back(height_m, offset_m, pitch_deg, far_m, data):
    strip = strip_of(Pinhole(height_m=height_m, offset_m=offset_m, pitch_deg=pitch_deg), far_m)
    row, column = data.draw(st.integers(strip.far_row, ROWS - 1)), data.draw(st.integers(0, COLUMNS - 1))
    place = strip.place_of(*(float(each[row, column]) for each in strip.places))
    assert place == (pytest.approx((column + 0.5, row + 0.5), abs=0.1) if strip.inside[row, column] else None)


def test_pixels_are_square_from_the_lower_edge_to_where_the_corridor_is_trusted():
    camera = Pinhole()
    strip = strip_of(camera, 40)
    assert np.diff(strip.rows) == pytest.approx(strip.scales[1:] * strip.span_m / SPAN, rel=0.03)
    assert strip.rows[-1] == pytest.approx(camera.height)
    assert strip.far_scale == pytest.approx(strip.corridor.trusted_scale)


@pytest.mark.parametrize(
    ("gauge_m", "width_m", "covered"),
    [(1.435, 3.2, True), (1.0, 2.65, True), (1.0, 3.2, True), (0.6, 3.2, True), (0.3, 3.2, False)],
)
def test_the_strip_says_whether_it_covers_the_vehicle(gauge_m, width_m, covered):
    strip = strip_of(Pinhole(CabConfig(gauge_m=gauge_m, vehicle_width_m=width_m)))
    assert strip.covers_width == covered
    assert strip.offsets_m[(COLUMNS + SPAN) // 2] == pytest.approx(strip.span_m / 2)


def test_fine_grain_near_the_camera_does_not_alias():
    grain = np.random.default_rng(0).integers(0, 256, (1080, 1920, 1), np.uint8).repeat(3, 2)
    assert strip_of(Pinhole()).cut(BgrPicture(grain))[-20:].std() < grain.std() / 4


def test_nv12_gives_the_same_as_bgr():
    camera = Pinhole(curvature=1 / 500)
    pixels, strip = with_rails(camera), strip_of(camera)
    planes = cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420)
    chroma = cv2.merge(list(planes[1080:].reshape(2, 540, 960)))
    tensor = strip.tensor(YuvPicture(planes[:1080], [chroma], yuv_to_bgr_matrix(BT601, False)))
    assert tensor.shape == (1, CHANNELS, ROWS, COLUMNS)
    assert np.abs(tensor.astype(int) - strip.tensor(BgrPicture(pixels))).mean() < 1.5


@pytest.mark.parametrize("centre", [-5000.0, 0.0, 9000.0])
def test_what_lies_outside_the_picture_is_marked(centre):
    corridor = Corridor("held", Pinhole().corridor().ground, np.array([1.0, 200]), np.full(2, centre), 8, 0)
    strip = Strip.along(corridor, CabConfig())
    tensor = strip.tensor(BgrPicture(np.full((1080, 1920, 3), 100, np.uint8)))[0]
    assert strip.inside[-1].sum() == (COLUMNS // 2 if centre == 0 else 0)
    assert np.array_equal(tensor[-1] > 0, strip.inside)
