"""One camera's thread: it spools and splits the lines as they come, however far behind the detector is."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from edge.config import CameraConfig
from edge.config.linescan import PortalConfig
from edge.core.errors import EdgeError
from edge.linescan.intake import Scanner
from edge.linescan.parts import Block, Cut, Span, TrainEnd, TrainStart
from edge.linescan.splitting import Splitter
from edge.linescan.spool import Spool
from edge.linescan.standstill import Standstill
from edge.model.executor import Executor
from edge.system.worker import Worker

# A triggered camera that falls silent on empty background has seen the train's tail.
TAIL_S = 3.0
POLL_S = 0.01
GLANCE_S = 0.2
# Lines that are kept on both sides of a train, for what reaches over its ends.
MARGIN = 2000


class Receiver(Worker):
    def __init__(
        self,
        camera: CameraConfig,
        scanner: Scanner,
        portal: PortalConfig,
        spool_dir: Path,
        on_news: Callable[[], None],
        *,
        in_real_time: bool,
    ) -> None:
        super().__init__(f"camera {camera.name}")
        self.camera, self.scanner = camera, scanner
        self.strip = Spool(spool_dir / camera.name, portal.memory_mb * 1e6, portal.min_free_mb * 1e6)
        self.cuts: deque[Cut] = deque()
        self.settled = 0
        """The cuts before this line have all been made. It is set after them, so read it first."""
        self.trains = 0
        self.trains_judged = 0
        """The judge counts a train here once it needs none of that train's lines."""
        self.heard: float | None = None
        self.train_seen = -math.inf
        """When it last scanned a train."""
        self.wagon_began = -math.inf
        """When the last wagon that it cut began."""
        self.is_silent = False
        """Set from outside, while it misses what the other cameras see."""
        self.ended = False
        self.failure: EdgeError | None = None
        """Why the source ended early. Its last train has been closed all the same."""
        self.crash: Exception | None = None
        """After this, no more cuts come, so whoever waits for them must raise it."""
        self.on_block: Callable[[Block], None] | None = None
        """Gets every block as the camera gave it, and must return at once."""
        self._standstill = None if scanner.is_recording else Standstill()
        self._on_news = on_news
        self._max_stop_s = portal.max_stop_s
        self._in_real_time = in_real_time
        self._last_block = 0.0
        self._idle_from = self._vehicle_to = self._glanced_to = 0
        self._glanced = -math.inf

    def splitting_with(self, network: Executor) -> "Receiver":
        """Before it starts. The network is this thread's from then on."""
        self._splitter = Splitter(self.camera.split, self.scanner.mm_per_px, network)
        return self

    @property
    def sees_vehicle(self) -> bool:
        """It may be a train's front: the splitter announces a train only some 25 m later."""
        return self._vehicle_to > self.settled

    def run(self) -> None:
        try:
            self._receive()
            self.finish("interrupted" if self.failure or self.stopping.is_set() else None)
        except Exception as error:
            self.crash = error
        finally:
            self.ended = True
            self._on_news()

    def _receive(self) -> None:
        try:
            for block in self.scanner.blocks(self.stopping, self._in_real_time):
                self.heard = time.monotonic()
                if block and self.on_block:
                    self.on_block(block)
                if block and self._standstill:
                    block = self._standstill.sift(block, self.settled)
                if block:
                    self._wait_for_room()
                    self.take(block)
                elif self._splitter.in_train or self.settled < self.strip.width:
                    self._end_if_silent(self.heard - self._last_block)
                if self._in_real_time and not self._splitter.in_train and self.heard > self._glanced + GLANCE_S:
                    self._glance(self.heard)
        except EdgeError as error:
            self.failure = error

    def _wait_for_room(self) -> None:
        """A recording can wait for the detector, as long as that has a wagon to get on with."""
        while not self._in_real_time and self.scanner.is_recording and self.strip.is_full and len(self.cuts) > 1:
            if self.stopping.wait(POLL_S):
                break

    def take(self, block: Block) -> None:
        """Spools and splits it. Only the receiver's thread may call this, once that is started."""
        self._last_block = time.monotonic()
        self.strip.append(block)
        cuts = self._splitter.feed(block)
        if cuts or self._splitter.in_train:
            self.train_seen = block.received
        self._pass_on(cuts)

    def _glance(self, now: float) -> None:
        if self._glanced_to < self.strip.width:
            self._glanced, self._glanced_to = now, self.strip.width
            if self.settled < self.strip.width and not self._splitter.sees_background:
                self._vehicle_to = self.strip.width

    def _end_if_silent(self, silent_s: float) -> None:
        if self._splitter.in_train and (self.scanner.problem or self.is_silent):
            self.finish("camera_fault")
        elif silent_s > TAIL_S and self._splitter.sees_background:
            self.finish()
        elif silent_s > self._max_stop_s:
            self.finish("stopped")

    def finish(self, doubt: str | None = None) -> None:
        """Ends the train in view. `doubt` is why its end cannot be trusted."""
        cuts = self._splitter.finish()
        if doubt and cuts and isinstance(end := cuts[-1], TrainEnd):
            cuts[-1] = replace(end, count_is_sure=False)
            if len(cuts) > 1 and isinstance(last := cuts[-2], Span):
                cuts[-2] = replace(last, doubts=(*last.doubts, doubt))
        self._pass_on(cuts)

    def _pass_on(self, cuts: list[Cut]) -> None:
        for cut in cuts:
            if isinstance(cut, TrainStart):
                self.trains += 1
            elif isinstance(cut, Span):
                self.wagon_began = self.strip.time_of(cut.start)
            else:
                self._idle_from = cut.line + MARGIN
        self.cuts.extend(cuts)
        self.settled, self.scanner.in_train = self._splitter.settled, self._splitter.in_train
        if not self._splitter.in_train:
            # Here and not by the detector, or hours of empty background would queue behind a backlog.
            self.strip.discard(self._idle_from if self.trains > self.trains_judged else 0, self.settled - MARGIN)
        if cuts or self._splitter.in_train:
            self._on_news()
