"""`python -m benchmarks gpu` from start to end, on the simulated GPU and with a small model in YOLO11n's place."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import psutil

from tests.blobs import blob_scene, make_nan_model
from tests.evaluation import sets
from tests.rig import eventually

# The peer is a stand-in too, since PyTorch takes longer to load than all the rest to run.
PEER = {
    "torch.py": "class cuda:\n    is_available = lambda: True",
    "ultralytics.py": "from unittest.mock import MagicMock\nYOLO = MagicMock()",
}


def test_the_proof_outlives_its_caller_goes_on_after_a_kill_and_is_read_without_a_gpu(
    simulated_in_children, int8_model, tmp_path
):
    kit, nan = tmp_path / "kit", make_nan_model()
    sets.ultralytics(kit / "pictures", {"train": range(1), "val": range(10, 16)})
    nan.metadata.known_answers = int8_model.metadata.known_answers
    for name, model in {"model": int8_model, "small": int8_model, "nan": nan}.items():
        model.save(kit / f"{name}.onnx")
    cv2.imwrite(kit / "frame.jpg", blob_scene(0)[0])
    (kit / "peer").mkdir()
    for name, text in PEER.items():
        (kit / "peer" / name).write_text(text)
    quick = {"RAIL_EDGE_BENCHMARKS_QUICK": "1", "RAIL_EDGE_PEER_PYTHON": sys.executable}
    settings = {"env": os.environ | quick | {"RAIL_EDGE_GPU_KIT": str(kit), "HOME": str(tmp_path)}}
    settings |= {"cwd": Path(__file__).parents[2], "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "benchmarks", "gpu"]

    with subprocess.Popen(command, start_new_session=True, **settings) as first:
        eventually(lambda: list(kit.glob("results/*/log")), 120)
        worker = eventually(
            lambda: [each for each in psutil.Process(first.pid).children(True) if "schedule" in each.cmdline()[-1]]
        )[0]
        os.killpg(first.pid, signal.SIGKILL)
    (done,) = eventually(lambda: list(kit.glob("results/*/int8 accuracy.done")), 120)
    os.killpg(worker.pid, signal.SIGKILL)
    written = done.stat().st_mtime_ns

    page = subprocess.run(command, check=True, **settings).stdout
    assert done.stat().st_mtime_ns == written
    assert "Not run" not in page and "failure" not in page
    order = ["INT8: self-test", "scaling kernel", "4 views at once", "end in FP32", "3x peer", "FP16: mAP", "splitter"]
    places = [page.rindex(words) for words in order]
    assert places == sorted(places)
    assert "| INT8: from onnxruntime's | 0 points |" in page

    settings["env"]["PYTHONPATH"] = ""
    assert subprocess.run(command, check=True, **settings).stdout == page
