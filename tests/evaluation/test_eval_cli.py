import json
import subprocess
import sys

import numpy as np
import pytest

from edge.model.detector import BoxDetector
from edge.model.file import SCORES
from edge.sources.files import read_picture
from tests.evaluation import copies, sets


def edge_eval(*arguments):
    return subprocess.run([sys.executable, "-m", "calibration.eval_cli", *arguments], capture_output=True, text=True)


def test_models_are_listed_side_by_side(blob_model, float_model, blob_data, tmp_path):
    copies.with_scores_halved(float_model, answers_fit=True).save(tmp_path / "halved.onnx")
    done = edge_eval(blob_model, tmp_path / "halved.onnx", "--data", blob_data, "--threshold", "0.55")
    header, first, second, footer = done.stdout.splitlines()
    assert done.returncode == 0 and "Scoring" in done.stderr
    assert " ".join(header.split()) == "model runs in mAP50 mAP50-95 precision recall miss rate frames/s"
    assert first.split()[:3] + first.split()[4:7] == [str(blob_model), "float", "100.00", "100.00", "100.00", "0.00"]
    assert second.split()[1:3] + second.split()[4:7] == ["int8", "100.00", "0.00", "0.00", "100.00"]
    assert footer.startswith("40 pictures, threshold 0.55")


def test_the_figures_agree_with_pycocotools(blob_model, float_model, pycocotools_map, tmp_path):
    random = np.random.default_rng(0)
    content = sets.coco_content(tmp_path, range(30), ids=(0, 1))
    labels = [[] for _ in content["images"]]
    for entry in content["annotations"]:
        x, y, width, height = entry["bbox"] = (entry["bbox"] + random.normal(0, 3, 4)).tolist()
        entry["iscrowd"] = int(random.random() < 0.1)
        labels[entry["image_id"]].append([x, y, x + width, y + height, entry["category_id"], entry["iscrowd"]])
    with BoxDetector(float_model, threshold=0.001) as detector:
        found = [detector.detect(read_picture(path)).to_rows() for path in sorted(tmp_path.glob("*.png"))]
    data = sets.write(tmp_path / "boxes.json", json.dumps(content))
    (record,) = json.loads(edge_eval(blob_model, "--data", data, "--json").stdout)
    assert 10 < record["map50_95"] < 80
    assert (record["map50_95"], record["map50"]) == pytest.approx(pycocotools_map(labels, found), abs=0.1)
    assert record["pictures"] == 30 and record["frames_per_s"] > 0 and list(record["classes"]) == sets.NAMES


@pytest.mark.parametrize(
    ("model", "data", "message"), [("absent.onnx", ".", "cannot read the model"), (None, "images", "needs labels")]
)
def test_bad_input_exits_with_2(blob_model, blob_data, model, data, message):
    done = edge_eval(model or blob_model, "--data", blob_data.parent / data)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_a_model_that_cannot_be_trusted_exits_with_1(float_model, blob_data, tmp_path):
    copies.with_tensor_changed(float_model, SCORES, "Mul", 0).save(tmp_path / "blind.onnx")
    done = edge_eval(tmp_path / "blind.onnx", "--data", blob_data)
    assert (done.returncode, done.stdout) == (1, "")
    assert "self-test" in done.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, calibration.eval_cli; print(*{'numpy', 'onnx', 'cv2'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
