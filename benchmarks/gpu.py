"""On a GPU

YOLO11n at 384x640 in TensorRT, on the 400 COCO pictures, against onnxruntime on the CPU in the same precision. Times
are from a 1080p BGR frame in host memory to boxes. The peer is Ultralytics' `predict` in FP16 on the same card and
frame. [Back ends](backends.md#the-proof-on-a-gpu) says how to run this on a borrowed machine.
"""

import subprocess
import sys
import time

from benchmarks.gpu_proof import kit, schedule
from benchmarks.inputs import ROOT
from benchmarks.rows import Unavailable

TIMED = True
# A borrowed machine may end any command after ten minutes.
WAIT_S = 540


def has_gpu():
    """Asked of another process, since this one may not have TensorRT."""
    question = "from edge.model.backends.tensorrt.engines import platform; platform()"
    return subprocess.run([sys.executable, "-c", question], cwd=ROOT, capture_output=True).returncode == 0


def run():
    deadline = time.monotonic() + WAIT_S
    if not schedule.is_running() and schedule.steps_left() and has_gpu():
        if not kit.MODEL.exists():
            kit.gather()
        schedule.start_detached()
    while schedule.is_running() and time.monotonic() < deadline:
        time.sleep(0.2)
    yield from schedule.rows()
    if left := schedule.steps_left():
        if schedule.is_running():
            raise Unavailable(f"it goes on in the background, so call it again for: {', '.join(left)}")
        if not has_gpu():
            raise Unavailable("it needs an NVIDIA GPU and TensorRT")
        raise Unavailable(f"these steps failed, and another call tries them again: {', '.join(left)}")
