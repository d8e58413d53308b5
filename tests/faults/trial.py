"""Puts the daemon through episodes of overlapping faults. Each fault is a generator that yields while it lasts."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

from edge.links.outbox.mark import Mark
from tests.faults.parts import Centre
from tests.rig import eventually

CAMERA_FAULTS = "camera stalled", "camera restarted", "camera covered"
OTHER_FAULTS = (
    "broker killed",
    "network cut",
    "daemon killed",
    "disk full",
    "port unplugged",
    "clock jumps",
    "outbox damaged",
    "model damaged",
)
YEAR_S = 365 * 86400


def random_episodes(dice, count):
    while count:
        kinds = dice.sample(
            [*OTHER_FAULTS, dice.choice(CAMERA_FAULTS), "camera stalled"], min(dice.randint(1, 4), count)
        )
        # A second fault of the camera would hide behind the first.
        kinds = [kind for kind in kinds if kind in OTHER_FAULTS] + [kind for kind in kinds if kind in CAMERA_FAULTS][:1]
        count -= len(kinds)
        yield kinds


class Trial:
    def __init__(self, rig, dice, time_scale):
        """`time_scale` scales every pause."""
        self.rig, self._dice, self._time_scale = rig, dice, time_scale
        self.centre = Centre(rig.broker)
        rig.callback(self.centre.close)
        self.faults, self.stored = Counter(), Counter()
        """How many of each kind, and the last seq that each stream is known to have stored."""
        self.blind_spells, self.unplugged_spells, self.resent = [], [], set()

    def run(self, episodes):
        """Yields each once the daemon has recovered from it."""
        rig = self.rig
        rig.broker.save(), rig.set_clock(0), rig.start_daemon()
        rig.port.wait_for("CLEAR")
        for kinds in episodes:
            self._episode(kinds)
            rig.port.wait_for("CLEAR")
            if "broker killed" in kinds:
                self._fill_gaps()
            yield kinds
        self._fill_gaps()
        assert rig.end_daemon(gently=True) == 0

    def _episode(self, kinds):
        lasting = []
        for kind in kinds:
            if self._is_watching and self._dice.random() < 0.6:
                self.rig.raise_alarm()
            self.faults[kind] += 1
            lasting.append(getattr(self, kind.replace(" ", "_"))())
            next(lasting[-1])
            self._pause(0, 0.5)
        if self._is_watching and kinds[-1] not in CAMERA_FAULTS:
            self.rig.raise_alarm()
        self._pause(1, 12 if self._dice.random() < 0.1 else 2)
        for fault in self._dice.sample(lasting, len(lasting)):
            next(fault, None)
            self._pause(0, 0.5)

    @property
    def _is_watching(self):
        assert not self.rig.daemon or self.rig.daemon.poll() is None, "the daemon has ended by itself"
        return self.rig.daemon and self.rig.port.is_plugged

    def _pause(self, least_s, most_s):
        time.sleep(self._dice.uniform(least_s, most_s) * self._time_scale)

    def _note_stored(self):
        if mark := Mark.load(self.rig.state_dir / "outbox.mark"):
            self.stored |= Counter({stream: last for stream, (_, last) in mark.owed.items()})
        for each in [*self.centre.events, *self.centre.statuses]:
            if "stream" in each:
                self.stored |= Counter({each["stream"]: each.get("seq") or each["last_seq"]})

    def missing(self):
        stored = {(stream, seq) for stream, last in self.stored.items() for seq in range(1, last + 1)}
        return stored - {*self.centre.arrivals}

    def _fill_gaps(self):
        """As a dispatcher would, after a broker has crashed with events that it had accepted."""
        self._note_stored()
        known = len(self.centre.statuses) + 1
        eventually(lambda: any(each.get("outbox_depth") == 0 for each in self.centre.statuses[known:]), 120)
        gaps = self.missing()
        for stream in {stream for stream, _ in gaps}:
            first = min(seq for each, seq in gaps if each == stream)
            command = [sys.executable, "-m", "edge", "resend", self.rig.config, f"{first}-", "--stream", stream]
            subprocess.run(command, stdout=sys.stderr)
        if gaps:
            with suppress(AssertionError):
                eventually(lambda: not self.missing())
            self.resent |= gaps - self.missing()

    def broker_killed(self):
        yield self.rig.broker.kill()
        self.rig.broker.start()

    def network_cut(self):
        self.rig.network.condition = self._dice.choice(["silent", "broken"])
        yield
        self.rig.network.condition = "sound"

    def daemon_killed(self):
        self.rig.end_daemon()
        yield self._note_stored()
        self.rig.start_daemon()
        # So that it starts amid whichever faults are left.
        if self.rig.port.is_plugged:
            self.rig.port.wait_for("FAULT")

    def disk_full(self):
        filler = self.rig.state_dir.with_name("filler")
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
        yield
        filler.unlink()

    def port_unplugged(self):
        since = time.monotonic()
        yield self.rig.port.unplug()
        self.rig.port.plug()
        self.unplugged_spells.append((since, time.monotonic()))

    def clock_jumps(self):
        yield self.rig.set_clock(self._dice.choice([-50 * YEAR_S, -86400, -60, 0, 60, 30 * 86400, 10 * YEAR_S]))

    def outbox_damaged(self):
        self._note_stored()
        dice = self._dice
        with suppress(FileNotFoundError), (self.rig.state_dir / "outbox.sqlite").open("r+b", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            harm = ["cut", "header", "pages"][self.faults["outbox damaged"] % 3]
            if harm == "cut":
                file.truncate(dice.randint(0, size))
            for at in {"header": [0], "pages": dice.sample(range(0, size, 4096), size // 40960), "cut": []}[harm]:
                os.pwrite(file.fileno(), dice.randbytes(4096), at)
        yield

    def model_damaged(self):
        """On a CPU the model file is all the engine there is."""
        sound = self.rig.model.read_bytes()
        self.rig.model.write_bytes(sound[: self._dice.randrange(len(sound))])
        if self.rig.daemon:
            self.rig.daemon.send_signal(signal.SIGHUP)
        yield
        self.rig.model.write_bytes(sound)

    def camera_stalled(self):
        signal_to = self.rig.camera.process.send_signal
        yield from self._blind(lambda: signal_to(signal.SIGSTOP), lambda: signal_to(signal.SIGCONT))

    def camera_restarted(self):
        yield from self._blind(self.rig.camera.kill, self.rig.camera.start)

    def camera_covered(self):
        yield from self._blind(lambda: self.rig.camera.show("covered"), lambda: self.rig.camera.show("track"))

    def _blind(self, begin, end):
        since = time.monotonic()
        begin()
        if self._is_watching:
            self.rig.port.wait_for("FAULT")
        yield
        self.blind_spells.append((since, time.monotonic()))
        end()
