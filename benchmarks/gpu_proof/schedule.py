"""Runs the proof's steps in a detached process, the most valuable first, and keeps each row as it comes."""

import fcntl
import hashlib
import json
import logging
import multiprocessing
import signal
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib import invalidate_caches
from importlib.util import find_spec
from itertools import product
from multiprocessing.connection import wait
from pathlib import Path

from benchmarks.gpu_proof import kit, steps
from benchmarks.inputs import ROOT
from benchmarks.rows import Row, Target, exactly
from edge.config.camera import SHIPPED_NETWORKS
from edge.model.backends.base import EngineSpec
from edge.model.backends.tensorrt.engine_cache import forget_interruptions
from edge.system.files import write_atomically

# pycuda may still be compiling when the proof begins.
PYCUDA_PATIENCE_S = 300
# A small step that outlasts the build by this much is put off, since it holds up the results that matter most.
OVERRUN_S = 30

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
    tried, folder = set(), results()

    def start(name):
        # Once the code has been mended, the rest is left to a process that has the new code.
        is_due = name not in tried and results() == folder and name in steps_left()
        tried.add(name)
        # Forked, and this process never opens CUDA: a step that crashes takes no other with it.
        process = multiprocessing.get_context("fork").Process(target=keep_rows if is_due else bool, args=[name])
        process.start()
        return process

    def run(*names):
        for name in names:
            note_crash(name, start(name))

    def run_during(building, *names):
        for name in names:
            if building.is_alive():
                step = start(name)
                wait([step.sentinel, building.sentinel])
                step.join(OVERRUN_S)
                if step.is_alive():
                    stop(step)
                    tried.remove(name)
                else:
                    note_crash(name, step)

    def note_crash(name, step):
        step.join()
        if step.exitcode:
            keep_failure(folder, name, f"it crashed with status {step.exitcode}")

    building = start("int8 build")
    run("references")
    wait_for_pycuda()
    run_during(building, *SMALL)
    note_crash("int8 build", building)
    run("int8 accuracy", "int8 speed")
    building = start("fp16 build")
    run_during(building, *SMALL, *SHIPPED)
    note_crash("fp16 build", building)
    run(*STEPS)


def stop(step):
    step.terminate()  # It then ends the builder that it waits for.
    step.join(5)
    step.kill()
    step.join()


def wait_for_pycuda():
    deadline = time.monotonic() + PYCUDA_PATIENCE_S
    while "pycuda" not in sys.modules and not find_spec("pycuda") and time.monotonic() < deadline:
        time.sleep(1)
        invalidate_caches()


def keep_rows(name):
    print(time.strftime("%X"), name, flush=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    folder = results()
    unfinished = folder / f"{name}.unfinished"
    (folder / f"{name}.failed").unlink(missing_ok=True)
    with unfinished.open("w", buffering=1) as file:
        try:
            for row in STEPS[name]():
                file.write(json.dumps(asdict(row)) + "\n")
        except Exception as error:
            traceback.print_exc()
            keep_failure(folder, name, error)
            return
    unfinished.replace(unfinished.with_suffix(".done"))


def keep_failure(folder, name, reason):
    row = Row(f"{name}: {reason}", 1, "failure", exactly(0))
    write_atomically(folder / f"{name}.failed", json.dumps(asdict(row)).encode())


def failures(folder):
    """A step that fails again as it did before is no news."""
    return {path.stem for path in folder.glob("*.failed")}


def results():
    """They hold only for this code and this model."""
    code = sorted([*(ROOT / "edge/model").rglob("*.py"), *(ROOT / "benchmarks/gpu_proof").glob("*.py")])
    paths = filter(Path.exists, [*code, *SHIPPED_NETWORKS.values(), kit.MODEL])
    return kit.FOLDER / "results" / hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()[:12]


def steps_left():
    folder = results()
    return [name for name in STEPS if not (folder / f"{name}.done").exists()]


def rows():
    folder = results()
    lines = []
    for name, ending in product(STEPS, ("unfinished", "done", "failed")):
        with suppress(FileNotFoundError):
            lines += (folder / f"{name}.{ending}").read_text().splitlines()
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
        worker = subprocess.Popen(
            [sys.executable, "-m", __name__], cwd=ROOT, start_new_session=True, pass_fds=[held.fileno()], **quiet
        )
    print(f"The proof has started, and `kill -9 -- -{worker.pid}` stops it. Its log is {log.name}", file=sys.stderr)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    work()
