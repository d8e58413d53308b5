"""The field of view from a click, and a line-scan camera's exposure and focus."""

import math

import cv2
import numpy as np
import pytest
import tomli
from hypothesis import given
from hypothesis import strategies as st

from edge.cab.geometry.ground import rail_centres_m
from edge.config import CabConfig
from edge.core.errors import InputError
from edge.linescan.parts import Block
from edge.service.display.lines import NewestLines, edge_width_px, exposure_of, lines_picture
from edge.service.display.settings import Feet, field_of_view_deg, proposed_settings
from tests.linescan.trains import strip
from tests.rig import camera_config

WIDTH, HEIGHT = 1920, 1080


@given(st.floats(10, 120), st.floats(1.2, 4.5), st.floats(-0.3, 0.7), st.floats(0.05, 0.9))
def test_feet_at_a_measured_distance_give_the_field_of_view(degrees, height_m, horizon, down):
    config, focal_px = CabConfig(), WIDTH / 2 / math.tan(math.radians(degrees) / 2)
    pitch = math.atan((0.5 - horizon) * HEIGHT / focal_px)

    def ground_at(row, drop_m):
        """Along the ground, and along the camera's axis."""
        along_m = drop_m / math.tan(pitch + math.atan((row - 0.5) * HEIGHT / focal_px))
        return along_m, along_m * math.cos(pitch) + drop_m * math.sin(pitch)

    row = max(horizon, 0) + down * (1 - max(horizon, 0))
    span = rail_centres_m(config) * focal_px / ground_at(1, height_m)[1] / WIDTH
    distance_m = ground_at(row, height_m + config.rail_height_m)[0]
    if distance_m > 8:
        feet = Feet(row=row, distance_m=distance_m, horizon=horizon, span=span, width=WIDTH, height=HEIGHT)
        assert field_of_view_deg(feet, config) == pytest.approx(degrees, rel=0.005, abs=0.11)


@pytest.mark.parametrize(("row", "distance_m"), [(0.3, 20), (0.45, 20), (0.9, 1e5), (0.46, 0.1)])
def test_feet_that_no_lens_explains_are_refused(row, distance_m):
    with pytest.raises(InputError):
        field_of_view_deg(
            Feet(row=row, distance_m=distance_m, horizon=0.45, span=0.14, width=64, height=36), CabConfig()
        )


def test_the_toml_keeps_what_is_set():
    keys = {"harmless": ["鸟", 'a "b"'], "tallest_m": {"fire hydrant": 1.0}, "sight_to_stop": True}
    camera = camera_config(cab=keys | {"masks": [[[0, 1], [0, 0.8], [0.2, 1]]]})
    toml = proposed_settings(camera, {}, None)["toml"]
    assert CabConfig.model_validate(tomli.loads(toml)["camera"]["cab"]) == camera.cab
    assert "masks" not in proposed_settings(camera, {"masks": "[]"}, None)["toml"]


def test_edges_widen_with_blur_and_not_with_speed_or_dim_light():
    sharp, random = strip()[:, 600:1400], np.random.default_rng(0)

    def width(across=0.01, along=0.01, gain=1.0):
        blurred = gain * cv2.GaussianBlur(np.float32(sharp), (0, 0), along, sigmaY=across)
        return edge_width_px([np.clip(blurred + random.normal(0, 1.5, sharp.shape), 0, 255).astype(np.uint8)])

    widths = [width(across) for across in (0.01, 1, 2, 3)]
    assert np.all(np.diff(widths) > 0.8), widths
    assert [width(1, along=3), width(1, gain=0.6)] == pytest.approx([widths[1]] * 2, rel=0.2)
    assert edge_width_px([np.full((192, 64), 128, np.uint8)]) is None


@pytest.mark.parametrize(("gain", "words"), [(0.15, "too dark"), (1, "good"), (3, "too bright")])
def test_the_exposure_is_judged(gain, words):
    assert exposure_of([cv2.convertScaleAbs(strip(), alpha=gain)])["words"] == words


@pytest.mark.parametrize("length", [1, 64, 2000])
def test_only_the_newest_lines_are_kept_and_lost_ones_do_no_harm(length):
    lines = NewestLines()
    assert lines_picture([]) == lines_picture([Block(0, 9, None)]) == {}
    for index in range(4000 // length):
        lines.add(Block(index * length, length, None if index % 5 == 4 else np.full((100, length), 99, np.uint8)))
    assert 400 <= sum(each.length for each in lines.blocks) <= 400 + length
    assert lines_picture(list(lines.blocks))["exposure"]["level"] == 99
