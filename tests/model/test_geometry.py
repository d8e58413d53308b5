import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.picture import BgrPicture, Region
from edge.model.detections import Detections, iou
from edge.model.fitting import PADDING, fit_into
from edge.model.nms import suppress

sides = st.integers(1, 700)


@given(sides, sides, st.integers(0, 50), st.integers(0, 50), st.sampled_from(["centre", "corner", "stretch"]))
def test_a_fitted_region_maps_back_onto_itself(width, height, left, top, fit):
    source = np.zeros((height + 50, width + 50, 3), np.uint8)
    region = Region(left, top, left + width, top + height)
    source[top : region.y1, left : region.x1] = 255
    pixels = np.full((96, 160, 3), 7, np.uint8)

    placement = fit_into(pixels, BgrPicture(source), region, fit)

    rows, columns = np.nonzero(pixels[..., 0] == 255)
    shown = np.float32([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    assert set(np.unique(pixels)) <= {255, PADDING}
    assert placement.to_source(shown)[0] == pytest.approx(region, abs=0.01)
    assert placement.to_source(np.float32([[-9, -9, 999, 999]]))[0] == pytest.approx(region)


@given(st.integers(0, 10_000), st.integers(0, 60), st.floats(0.1, 0.9))
def test_nms_agrees_with_the_obvious_way(seed, count, max_iou):
    random = np.random.default_rng(seed)
    corners = random.uniform(-150, 60, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(30, 200, (count, 2))])
    found = Detections.from_rows(np.column_stack([boxes, random.uniform(0.01, 1, count), random.integers(0, 3, count)]))
    overlaps, kept = iou(found.boxes, found.boxes), []
    for index in np.argsort(-found.scores):
        if all(overlaps[index, other] <= max_iou or found.classes[index] != found.classes[other] for other in kept):
            kept.append(index)

    assert suppress(found, max_iou).scores.tolist() == found.scores[kept].tolist()
