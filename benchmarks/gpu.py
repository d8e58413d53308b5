"""On a GPU

YOLO11n at 384x640 in TensorRT, on the 400 COCO pictures, against onnxruntime on the CPU in the same precision. Times
are from a 1080p BGR frame in host memory to boxes. The peer is Ultralytics' `predict` in FP16 on the same card and
frame. [Back ends](backends.md#the-proof-on-a-gpu) says how to run this on a borrowed machine.
"""

import os
import subprocess
import sys
import time

from benchmarks.gpu_proof import kit, schedule
from benchmarks.inputs import ROOT
from benchmarks.rows import Unavailable

TIMED = True
# A borrowed machine may end any command after ten minutes.
WAIT_S = float(os.environ.get("RAIL_EDGE_GPU_WAIT_S", 540))


def what_lacks():
    """Why no engine can be built here, or "". Asked of another process, since this one may not have TensorRT."""
    question = "from edge.model.backends.tensorrt.engines import platform; platform()"
    answer = subprocess.run([sys.executable, "-c", question], cwd=ROOT, capture_output=True, text=True)
    return (answer.stderr.splitlines() or ["it crashed"])[-1] if answer.returncode else ""


def run():
    deadline = time.monotonic() + WAIT_S
    lack = what_lacks() if schedule.steps_left() else ""
    if not lack and not kit.MODEL.exists():
        kit.gather()
    if not lack and schedule.steps_left():
        if not schedule.is_running():
            schedule.start_detached()
        wait(deadline)
    yield from schedule.rows()
    if left := schedule.steps_left():
        if schedule.is_running():
            raise Unavailable(f"it goes on in the background, so call it again for: {', '.join(left)}")
        if lack:
            print(lack, file=sys.stderr)
            raise Unavailable("it needs an NVIDIA GPU and TensorRT")
        raise Unavailable(f"these steps failed, and another call tries them again: {', '.join(left)}")


def wait(deadline):
    """A failure ends the wait, so that it can be mended while the build goes on."""
    folder = schedule.results()
    known = schedule.failures(folder)
    while time.monotonic() < deadline and schedule.failures(folder) <= known:
        if not schedule.is_running():
            if (folder / "log").exists():
                return
            schedule.start_detached()  # The one that has ended was for the code before it was mended.
        time.sleep(0.2)
