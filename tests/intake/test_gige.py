import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import InputError
from edge.linescan.intake.block_ids import BlockIds
from edge.sources.aravis_pixels import PixelFormat

HERE = Path(__file__).parent
SCENES = re.findall(r"^def (\w+)\(fake\):", (HERE / "gige_scenes.py").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def failures():
    isolated = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a network namespace")
    command = [*isolated, sys.executable, "-m", "tests.intake.gige_scenes", *SCENES]
    run = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.mark.parametrize("scene", SCENES)
def test_with_the_fake_camera(failures, scene):
    assert scene not in failures, failures[scene]


@given(st.sampled_from([1, 65520, 2**32 - 5]), st.lists(st.sampled_from(["whole", "damaged", "absent"]), max_size=40))
def test_every_whole_block_keeps_its_place(first, fates):
    ids, line = BlockIds(10), 0
    for index, fate in enumerate(["whole", *fates]):
        block_id = first + index if first > 65535 else (first + index - 1) % 65535 + 1
        if fate != "absent" and (lost := ids.lost_at(block_id if fate == "whole" else None)):
            assert lost.doubt is None
            line += lost.count
        if fate == "whole":
            assert line == 10 * index
            line += 10


def test_a_lost_first_block_is_noticed_and_an_id_that_goes_back_is_an_unknown_loss():
    ids = BlockIds(10)
    assert ids.lost_at(2).count == 10
    assert ids.lost_at(500).count == 4970
    assert "unknown" in ids.lost_at(1).doubt


def _bit_stream(samples, depth):
    return sum(int(sample) << depth * at for at, sample in enumerate(samples)).to_bytes(
        len(samples) * depth // 8, "little"
    )


@pytest.mark.parametrize(
    ("name", "bit_depth", "encode"),
    [
        ("Mono8", None, lambda grey: grey.tobytes()),
        ("Mono10", None, lambda grey: (grey / 255 * 1023).round().astype("<u2").tobytes()),
        ("Mono16", None, lambda grey: (grey.astype("<u2") * 257).tobytes()),
        ("Mono16", 12, lambda grey: (grey / 255 * 4095).round().astype("<u2").tobytes()),
        ("Mono12Packed", None, lambda grey: np.insert(grey.reshape(-1, 2), 1, 0xFF, axis=1).tobytes()),
        ("Mono10p", None, lambda grey: _bit_stream(grey.ravel().astype(int) * 4 + 3, 10)),
        ("Mono12p", None, lambda grey: _bit_stream(grey.ravel().astype(int) * 16 + 9, 12)),
    ],
)
def test_every_depth_and_packing_gives_the_same_grey(name, bit_depth, encode):
    grey = np.random.default_rng(0).integers(0, 256, (6, 10), np.uint8)
    assert np.array_equal(PixelFormat(name, bit_depth, "camera").unpack(encode(grey), 10, 6), grey)


@pytest.mark.parametrize(
    ("name", "tile"),
    [
        ("BayerRG8", [[200, 100], [100, 30]]),
        ("BayerGR8", [[100, 200], [30, 100]]),
        ("BayerGB8", [[100, 30], [200, 100]]),
        ("BayerBG8", [[30, 100], [100, 200]]),
        ("RGB8Packed", [[200, 100, 30] * 2] * 2),
        ("BGR8", [[30, 100, 200] * 2] * 2),
        ("RGBa8", [[200, 100, 30, 255] * 2] * 2),
    ],
)
def test_colours_come_out_blue_first_and_padding_is_left_out(name, tile):
    padded = np.pad(np.tile(np.uint8(tile), (4, 4)), ((0, 0), (0, 3)))
    pixels = PixelFormat(name, None, "camera").unpack(padded.tobytes(), 8, 8, padding=3)
    assert pixels.shape == (8, 8, 3) and (pixels == (30, 100, 200)).all()


def test_an_unsupported_format_is_refused_by_name():
    with pytest.raises(InputError, match="YUV411Packed pixels are not supported"):
        PixelFormat("YUV411Packed", None, "camera")
