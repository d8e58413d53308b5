from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cab.drawing import draw
from edge.cab.geometry.ground import rail_centres_m
from edge.cab.lettering import Lettering, overlap, writable
from edge.cab.overlay import LEAST_ZOOM, corridor_outline, inset_px, region_to_enlarge
from edge.config import CabConfig
from edge.core.picture import Region

RAILS = {"left": [[200, 360], [315, 120]], "right": [[440, 360], [325, 120]]}


def seen(label, box, zone="track"):
    return {"label": label, "box": box, "zone": zone, "hazard": True, "distance_m": 40.0}


def drawn(*objects, config=None, **fields):
    pixels = np.full((360, 640, 3), 90, np.uint8)
    record = {"state": "danger", "reason": None, "rails": RAILS, "corridor": "seen", "objects": objects}
    draw(pixels, record | fields, config or CabConfig(), ["1:05.0"])
    return pixels


@pytest.fixture
def written(monkeypatch):
    texts, put_text = [], cv2.putText
    monkeypatch.setattr(cv2, "putText", lambda pixels, text, *rest: texts.append(text) or put_text(pixels, text, *rest))
    return texts


@pytest.mark.parametrize("top", [10, 160])
def test_neither_the_tint_nor_the_rails_nor_the_banner_cover_a_hazard(top):
    pixels = drawn(seen("person", [280, top, 340, 240]))
    assert (pixels[top:240, 280:340] == 90).all()
    assert (pixels[280, 320] != 90).any()


def test_it_has_plain_words_the_time_and_one_name_for_an_obstacle(written):
    rider = seen("bicycle", [300, 190, 330, 220], "margin"), seen("person", [305, 170, 325, 205], "margin")
    drawn(*rider, state="caution", reason="moving_in", distance_m=40.0, distances="assumed", urgency="warning")
    assert written[:3] == ["1:05.0", "CAUTION", "Person, 40 m assumed"]
    assert written[3:] == ["Moving towards the track", "Prepare to stop", "person 40 m assumed"]


@pytest.mark.parametrize("name", ["行人", "человек", "\U0010fffd"])
def test_a_name_is_in_its_own_script_or_else_a_plain_obstacle(name):
    pixels, plain, marks = (drawn(seen(each, [300, 170, 320, 220])) for each in (name, "obstacle", "?" * len(name)))
    assert np.array_equal(pixels, plain) != writable(name)
    assert not np.array_equal(pixels, marks)


def test_the_corridor_is_as_wide_as_the_vehicle():
    config = CabConfig(vehicle_width_m=3.0, margin_m=0.5)
    for with_margin, width_m in ((False, 3), (True, 4)):
        near_left, *_, near_right = corridor_outline(RAILS, config, with_margin=with_margin)
        assert near_left + near_right == pytest.approx([640, 720])
        assert (near_right - near_left)[0] == pytest.approx(240 * width_m / rail_centres_m(config))


@given(st.integers(16, 4000), st.integers(16, 4000), st.lists(st.floats(0, 1), min_size=2, max_size=2), st.floats(0, 1))
def test_a_small_hazard_is_enlarged_whole_and_a_large_one_is_not(width, height, place, size):
    whole, side = Region(0, 0, width, height), size * min(width, height)
    x, y = place[0] * (width - side), place[1] * (height - side)
    region = region_to_enlarge((x, y, x + side, y + side), whole)
    assert region or size > 0.15
    if region:
        assert region.width == region.height <= inset_px(whole) / LEAST_ZOOM + 0.5
        assert 0 <= region.x0 <= x + 1 and x + side - 1 <= region.x1 <= width
        assert 0 <= region.y0 <= y + 1 and y + side - 1 <= region.y1 <= height


def test_a_mask_is_shaded():
    pixels = drawn(config=CabConfig(masks=[[[0.8, 0.5], [1.0, 0.5], [1.0, 0.9]]]))
    assert pixels[200, 630].max() < 70 and (pixels[160, 630] == 90).all()


@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 330), st.integers(1, 90), st.integers(1, 90))))
def test_labels_cover_neither_each_other_nor_a_hazard(places):
    boxes = [Region(x, y, x + across, y + down) for x, y, across, down in places]
    lettering = Lettering(np.zeros((360, 640, 3), np.uint8), 0.4, boxes)
    for box in boxes:
        lettering.label("person 40 m", box, (0, 0, 255), (255, 255, 255))
    assert not any(overlap(*pair) for pair in combinations(lettering.taken, 2))
    assert not any(overlap(label, box) for label in lettering.taken for box in boxes)
    assert len(lettering.taken) >= min(len(boxes), 3)
