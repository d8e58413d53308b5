import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from edge.cli.rails import rails_in
from edge.core.errors import InputError
from tests.rails.sketch import Sketch


@pytest.fixture
def folder(tmp_path):
    sketch = Sketch()
    cv2.imwrite(str(tmp_path / "bare.png"), sketch.picture.pixels)
    sketch.track()
    cv2.imwrite(str(tmp_path / "track.png"), sketch.picture.pixels)
    return tmp_path


def test_the_command_prints_a_record_for_each_picture_and_draws_it(folder):
    command = [sys.executable, "-m", "edge", "rails", folder, "--draw", folder / "drawn"]
    bare, track = map(json.loads, subprocess.run(command, check=True, capture_output=True).stdout.splitlines())
    assert bare == {"source": str(folder / "bare.png"), "left": None, "right": None}
    np.testing.assert_allclose([track["left"][0], track["right"][0]], [[271, 359], [369, 359]], atol=2)
    for name in ("bare", "track"):
        drawn = cv2.imread(str(folder / "drawn" / f"{name}.rails.jpg"))
        assert np.ptp(drawn, axis=2).max() > 100


def test_bad_input_is_named(folder):
    (folder / "empty").mkdir()
    (folder / "track.jpg").write_text("no picture")
    cv2.imwrite(str(folder / "strip.png"), np.zeros((1, 70000), np.uint8))
    for pictures, draw_dir, message in [
        (["strip.png"], folder, "65,500 pixels"),
        (["absent.jpg"], None, "absent.jpg: No such file"),
        (["track.jpg"], None, "track.jpg: not a picture"),
        (["empty"], None, "no pictures"),
        (["track.png", "track.jpg"], folder, "overwrite"),
        (["track.png"], folder / "bare.png", "track.rails.jpg"),
    ]:
        with pytest.raises(InputError, match=message):
            list(rails_in([folder / each for each in pictures], draw_dir))
