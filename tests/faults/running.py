"""Runs a trial in a child, whose mount namespace lets it have a small disk of its own."""

import json
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.faults.judging import judge
from tests.faults.rig import Rig
from tests.faults.trial import Trial

OWN_MOUNTS = ["unshare", "-rm"]


def may_mount():
    return subprocess.run([*OWN_MOUNTS, "true"]).returncode == 0


def run_trial(episodes, seed=0, time_scale=1, disk_mb=256, camera_keys=""):
    command = [
        *OWN_MOUNTS,
        sys.executable,
        "-m",
        __name__,
        json.dumps([episodes, seed, time_scale, disk_mb, camera_keys]),
    ]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).resolve().parents[2]))


def run_here(folder, episodes, seed, time_scale, disk_mb, camera_keys):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={disk_mb}m", "none", disk], check=True)
    saving = f"persistence true\npersistence_location {folder}/\nautosave_interval 5"
    with Rig(folder, disk / "state", saving, camera_keys) as rig:
        try:
            trial = Trial(rig, random.Random(seed), time_scale)
            for kinds in trial.run(episodes):
                print(trial.faults.total(), ", ".join(kinds), file=sys.stderr, flush=True)
        except Exception:
            print(rig.log.read_text(), file=sys.stderr)
            raise
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)
    return judge(trial)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run_here(Path(scratch), *json.loads(sys.argv[1]))))
