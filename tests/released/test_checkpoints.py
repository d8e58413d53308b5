"""What `edge-train` wrote."""

import pytest

pytest.importorskip("torch")

from export.training import cli
from export.training.checkpoint import Trained
from tests.training.shapes import CLASSES, run, write_shapes


@pytest.mark.parametrize("recipe", ["intrusion-yolo", "intrusion-rcnn"])
def test_a_checkpoint_gives_every_weight(released, expected, recipe):
    trained = Trained.read(released / f"{recipe}.pt")
    assert (trained.run.plan.recipe, trained.run.design.classes, trained.run.kept.step) == (recipe, CLASSES, 2)
    tensors = trained.network.state_dict().values()
    assert len(tensors) == expected[recipe]["tensors"]
    assert sum(float(each.double().abs().sum()) for each in tensors) == pytest.approx(expected[recipe]["sum"])


def test_a_run_resumes(released, monkeypatch):
    monkeypatch.setattr("export.training.job.draw_curves", lambda rounds: b"")
    options = ["--data", write_shapes(released / "shapes"), "--steps", 3, "-o", released / "intrusion-rcnn.pt"]
    assert run(cli.app, "intrusion-rcnn", "--resume", *options) == 0
    assert [each.step for each in Trained.read(released / "intrusion-rcnn.last.pt").run.rounds] == [2, 3]
