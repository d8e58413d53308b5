"""python -m benchmarks.gpu_proof.kit: gathers all that the proof reads into one folder, to be carried to the GPU.

The folder is RAIL_EDGE_GPU_KIT. The proof adds its engines and results to it.
"""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from benchmarks.inputs import CACHE, data, model

FOLDER = Path(os.environ.get("RAIL_EDGE_GPU_KIT", CACHE / "gpu")).absolute()
MODEL = FOLDER / "model.onnx"
SMALL_MODEL = FOLDER / "small.onnx"
NAN_MODEL = FOLDER / "nan.onnx"
PICTURES = FOLDER / "pictures"
FRAME = FOLDER / "frame.jpg"
PEER = FOLDER / "peer"
PEER_MODEL = PEER / "model.pt"
# A machine that has PyTorch is likely to have all else that these need.
PEER_PACKAGES = "ultralytics", "ultralytics-thop", "ultralytics-platform"


def gather_small_models():
    from tests.blobs import make_int8_blob_model, make_nan_model

    small, nan = make_int8_blob_model(), make_nan_model()
    nan.metadata.known_answers = small.metadata.known_answers  # A file without any does not open.
    FOLDER.mkdir(parents=True, exist_ok=True)
    small.save(SMALL_MODEL)
    nan.save(NAN_MODEL)


def gather():
    gather_small_models()
    for part in ("images/val", "labels/val"):
        shutil.copytree(data("coco") / part, PICTURES / part, copy_function=shutil.copyfile, dirs_exist_ok=True)
    shutil.copyfile(min(data("cab/ride").glob("*.jpg")), FRAME)
    installed = {each.name: each.version for each in metadata.distributions()}
    packages = [f"{name}=={installed[name]}" for name in PEER_PACKAGES if name in installed]
    options = ["--quiet", "--no-deps", "--no-compile", "--upgrade", "--target", PEER]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *packages], check=True)
    shutil.copyfile(data("models/yolo11n.pt"), PEER_MODEL)
    shutil.copyfile(model(), MODEL)  # Last, since it marks the kit as whole.


if __name__ == "__main__":
    gather()
    print(FOLDER)
