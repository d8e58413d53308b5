"""Runs the proof's steps in a detached process, the most valuable first, and keeps each row as it comes."""

import fcntl
import hashlib
import json
import logging
import multiprocessing
import subprocess
import sys
import time
import traceback
from dataclasses import asdict
from functools import cache, partial
from importlib import invalidate_caches
from importlib.util import find_spec

from benchmarks.gpu_proof import kit, steps
from benchmarks.inputs import ROOT
from benchmarks.rows import Row, Target, exactly
from edge.config.camera import SHIPPED_NETWORKS
from edge.model.backends.base import EngineSpec
from edge.model.backends.tensorrt.engine_cache import forget_interruptions

# pycuda may still be compiling when the proof begins.
PYCUDA_PATIENCE_S = 300

SMALL = {
    "scaling": steps.scaling,
    "small int8": partial(steps.small, EngineSpec("int8")),
    "small batch": partial(steps.small, EngineSpec("int8", 4)),
    "small cut": partial(steps.small, EngineSpec("int8", is_cut=True)),
    "small fp16": partial(steps.small, EngineSpec("fp16")),
    "small fp32": partial(steps.small, EngineSpec("fp32")),
    "step down": steps.step_down,
    "nan": steps.nan,
}
SHIPPED = {role: partial(steps.shipped, role) for role in SHIPPED_NETWORKS}
STEPS = {
    "int8 build": partial(steps.build, "int8"),
    "int8 accuracy": partial(steps.accuracy, "int8"),
    "references": steps.references,
    **SMALL,
    "int8 speed": partial(steps.speed, "int8"),
    "fp16 build": partial(steps.build, "fp16"),
    "fp16 accuracy": partial(steps.accuracy, "fp16"),
    "fp16 speed": partial(steps.speed, "fp16"),
    **SHIPPED,
    "shipped speed": steps.shipped_speed,
}


def work():
    """Nothing else uses the GPU while something is timed."""
    for folder in (steps.WHOLE_CACHE, steps.SMALL_CACHE):
        forget_interruptions(folder)
    tried = set()

    def start(name):
        is_due = name not in tried and name in steps_left()
        tried.add(name)
        # Forked, and this process never opens CUDA: a step that crashes takes no other with it.
        process = multiprocessing.get_context("fork").Process(target=keep_rows if is_due else bool, args=[name])
        process.start()
        return process

    def run(*names, while_building=None):
        for name in names:
            if not while_building or while_building.is_alive():
                start(name).join()

    building = start("int8 build")
    run("references")
    wait_for_pycuda()
    run(*SMALL, while_building=building)
    building.join()
    run("int8 accuracy", "int8 speed")
    building = start("fp16 build")
    run(*SMALL, *SHIPPED, while_building=building)
    building.join()
    run(*STEPS)


def wait_for_pycuda():
    deadline = time.monotonic() + PYCUDA_PATIENCE_S
    while "pycuda" not in sys.modules and not find_spec("pycuda") and time.monotonic() < deadline:
        time.sleep(1)
        invalidate_caches()


def keep_rows(name):
    print(time.strftime("%X"), name, flush=True)
    unfinished = results() / f"{name}.unfinished"
    with unfinished.open("w", buffering=1) as file:
        try:
            for row in STEPS[name]():
                file.write(json.dumps(asdict(row)) + "\n")
        except Exception as error:
            traceback.print_exc()
            file.write(json.dumps(asdict(Row(f"{name}: {error}", 1, "failure", exactly(0)))) + "\n")
            return
    unfinished.replace(unfinished.with_suffix(".done"))


@cache
def code_digest():
    paths = sorted([*(ROOT / "edge/model").rglob("*.py"), *(ROOT / "benchmarks/gpu_proof").glob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in [*paths, *SHIPPED_NETWORKS.values()]))


def results():
    """They hold only for this code and this model."""
    digest = code_digest().copy()
    digest.update(kit.MODEL.read_bytes() if kit.MODEL.exists() else b"")
    return kit.FOLDER / "results" / digest.hexdigest()[:12]


def steps_left():
    folder = results()
    return [name for name in STEPS if not (folder / f"{name}.done").exists()]


def rows():
    folder = results()
    lines = [line for name in STEPS for path in folder.glob(f"{name}.*") for line in path.read_text().splitlines()]
    for fields in map(json.loads, dict.fromkeys(lines)):
        yield Row(**fields | {"target": fields["target"] and Target(**fields["target"])})


def lock():
    """It is held for as long as any process of the proof lives. Raises BlockingIOError if one does."""
    kit.FOLDER.mkdir(parents=True, exist_ok=True)
    file = (kit.FOLDER / "lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise
    return file


def is_running():
    try:
        lock().close()
    except BlockingIOError:
        return True
    return False


def start_detached():
    results().mkdir(parents=True, exist_ok=True)
    with lock() as held, (results() / "log").open("a") as log:
        quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        subprocess.Popen(
            [sys.executable, "-m", __name__], cwd=ROOT, start_new_session=True, pass_fds=[held.fileno()], **quiet
        )
    print(f"The proof has started. Its log is {log.name}", file=sys.stderr)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    work()
