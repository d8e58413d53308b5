import cv2
import numpy as np
import pytest

from edge.core.picture import BgrPicture, Region
from edge.sources.orientation import TURNS, TurnedPicture
from edge.sources.packed import PackedPicture
from edge.sources.yuv import BT601, BT709, YuvPicture, yuv_to_bgr_matrix


def random_region(random, picture):
    x0, x1 = sorted(random.choice(picture.width + 1, 2, replace=False).tolist())
    y0, y1 = sorted(random.choice(picture.height + 1, 2, replace=False).tolist())
    return Region(x0, y0, x1, y1)


def rendered(picture, region, width, height):
    """Renders into a window of a larger array, as letterboxing does."""
    canvas = np.zeros((height + 4, width + 6, 3), np.uint8)
    picture.render(region, canvas[2:-2, 3:-3])
    window = canvas[2:-2, 3:-3].astype(int)
    assert window.sum() == canvas.sum()
    return window


def yuv_and_reference(random, width, height, steps=(2, 2), paired=False, blur=1):
    """Random planes whose colours never clip, and their slow, obvious conversion."""
    luma = random.integers(80, 170, (height, width), np.uint8)
    pairs = random.integers(104, 152, (-(-height // steps[1]), -(-width // steps[0]), 2), np.uint8)
    pairs = cv2.blur(pairs, (blur, blur))
    matrix = yuv_to_bgr_matrix(BT709, full_range=False)
    spread = pairs.repeat(steps[1], 0).repeat(steps[0], 1)[:height, :width]
    reference = np.dstack([luma, spread, np.ones_like(luma)]) @ matrix.T
    picture = YuvPicture(luma, [pairs] if paired else cv2.split(pairs), matrix)
    return picture, BgrPicture(reference.round().astype(np.uint8))


@pytest.mark.parametrize(
    ("weights", "full_range", "red"),
    [(BT601, False, (81, 90, 240)), (BT709, False, (63, 102, 240)), (BT601, True, (76, 85, 255))],
)
def test_the_matrices_give_the_standards_red(weights, full_range, red):
    np.testing.assert_allclose(yuv_to_bgr_matrix(weights, full_range) @ (*red, 1), (0, 0, 255), atol=1.1)


@pytest.mark.parametrize("seed", range(60))
def test_any_crop_matches_the_converted_frame_even_on_colour_noise(seed):
    random = np.random.default_rng(seed)
    steps = [(2, 2), (2, 1), (1, 1)][seed % 3]
    picture, reference = yuv_and_reference(random, *random.integers(9, 80, 2), steps, paired=seed % 2)
    region = random_region(random, picture)
    scale = random.choice([1, 2, random.uniform(0.6, 3)])
    size = int(np.ceil(region.width * scale)), int(np.ceil(region.height * scale))
    np.testing.assert_allclose(rendered(picture, region, *size), rendered(reference, region, *size), atol=3)


@pytest.mark.parametrize("seed", range(20))
def test_a_much_reduced_region_is_close_to_the_converted_frame(seed):
    random = np.random.default_rng(seed)
    picture, reference = yuv_and_reference(random, 301, 201, paired=seed % 2, blur=5)
    region = Region(*random.integers(0, 50, 2).tolist(), *random.integers(150, 202, 2).tolist())
    size = random.integers(10, 50, 2).tolist()
    assert abs(rendered(picture, region, *size) - rendered(reference, region, *size)).mean() < 1.5


def test_the_short_cut_for_a_third_of_the_size_is_exact():
    picture, reference = yuv_and_reference(np.random.default_rng(0), 1920, 1080)
    whole = picture.whole
    np.testing.assert_allclose(rendered(picture, whole, 640, 360), rendered(reference, whole, 640, 360), atol=1)


@pytest.mark.parametrize("orientation", TURNS)
def test_a_region_of_a_turned_picture_is_that_region_of_the_upright_one(orientation):
    random = np.random.default_rng(1)
    turned = TurnedPicture(BgrPicture(random.integers(0, 256, (31, 50, 3), np.uint8)), orientation)
    upright = BgrPicture(turned.to_bgr())
    for _ in range(20):
        region = random_region(random, turned)
        np.testing.assert_allclose(rendered(turned, region, 17, 23), rendered(upright, region, 17, 23), atol=1)


@pytest.mark.parametrize(
    ("layout", "to_bgr"), [("BGRx", [0, 1, 2]), ("RGBx", [2, 1, 0]), ("RGB", [2, 1, 0]), ("grey", [0, 0, 0])]
)
def test_a_region_of_packed_pixels_is_that_of_the_converted_frame(layout, to_bgr):
    random = np.random.default_rng(2)
    stored = random.integers(0, 256, (31, 50, 3 if layout == "RGB" else 4), np.uint8)
    picture = PackedPicture(stored[..., 0] if layout == "grey" else stored, layout)
    reference = BgrPicture(stored[..., to_bgr])
    for _ in range(20):
        region = random_region(random, picture)
        np.testing.assert_allclose(rendered(picture, region, 17, 23), rendered(reference, region, 17, 23), atol=1)
    (pixels,), _, matrix = picture.planes(picture.whole)
    np.testing.assert_array_equal(
        np.atleast_3d(pixels)[..., :3].repeat(3 if layout == "grey" else 1, 2) @ matrix[:, :3].T, reference.pixels
    )
