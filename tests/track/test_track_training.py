import subprocess
import sys
import zipfile

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch")

from edge.cab.track.strip import CELL  # noqa: E402
from edge.config.camera import SHIPPED_NETWORKS  # noqa: E402
from edge.core.errors import InputError  # noqa: E402
from edge.model.network_file import NetworkFile, relative_error  # noqa: E402
from edge.simulator.ride import Ride  # noqa: E402
from export.track.__main__ import main  # noqa: E402
from export.track.paints import Paints  # noqa: E402
from export.track.samples import answered, put, staged, strayed  # noqa: E402
from export.track.scenes import SPAN_M  # noqa: E402
from export.track.sketches import sketched  # noqa: E402
from export.track.things import Sprite  # noqa: E402
from export.track.training import load  # noqa: E402


@pytest.fixture
def furniture(tmp_path):
    with zipfile.ZipFile(tmp_path / "Boxes.sh3f", "w") as library:
        library.writestr("PluginFurnitureCatalog.properties", "icon#1=/box.png\nicon#2=/box.png\n")
        library.writestr("box.png", cv2.imencode(".png", np.full((128, 128, 4), 255, np.uint8))[1].tobytes())
    return tmp_path


@pytest.mark.parametrize("seed", range(5))
def test_a_things_foot_is_marked_where_it_was_put(seed):
    paints = Paints(seed, [np.full((40, 40, 3), 90, np.uint8)])
    stage = staged(sketched(paints), paints)
    put(stage, Sprite(np.full((60, 30, 4), 255, np.uint8), (1.5, 1.5)), 45, 0.7)
    sample = answered(stage, *strayed(stage, stray=False))
    rows, columns = np.nonzero(sample.cells[0])
    assert sample.strip.scales[(rows.max() + 1) * CELL] * SPAN_M == pytest.approx(45, rel=0.25)
    assert sample.strip.offsets_m[int((columns.mean() + 0.5) * CELL)] == pytest.approx(0.7, abs=0.3)


def test_the_shipped_file_can_be_trained_further():
    for answer in NetworkFile.load(SHIPPED_NETWORKS["track"]).answers:
        cells, _ = load(SHIPPED_NETWORKS["track"]).eval()(torch.from_numpy(answer["strip"]))
        assert relative_error(cells.detach().numpy(), answer["cells"]) < 0.01


def test_adapting_to_a_clear_ride_writes_another_network(tmp_path, furniture):
    Ride(5, 640, 360, fps=2, person=False, scenario="straight").write_video(ride := tmp_path / "clear.mp4")
    options = ["--adapt", ride, "-o", output := tmp_path / "mine.onnx", "--minutes", "0.01", "--furniture", furniture]
    done = subprocess.run([sys.executable, "-m", "export.track", *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("clear, as filmed") == 2
    assert NetworkFile.load(output).id != NetworkFile.load(SHIPPED_NETWORKS["track"]).id


def test_a_ride_without_rails_is_refused(tmp_path, furniture):
    cv2.imwrite(str(picture := tmp_path / "wall.png"), np.full((360, 640, 3), 100, np.uint8))
    with pytest.raises(InputError, match="rails are found in 0 frames"):
        main(tmp_path / "mine.onnx", [str(picture)], adapt=True, furniture=furniture)
