"""Carries events from the threads that must not wait to the outbox and the log."""

import logging
import queue
import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from edge.core.events import Event, Moment, Origin, describe
from edge.core.motion import Motion
from edge.links.outbox import Outbox
from edge.system.worker import Worker

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 2000
# Each holds a whole frame in memory.
MAX_WAITING_PICTURES = 4
# A burst shares one wait for the disk.
MOST_AT_ONCE = 20
PAUSE_S = 0.2
PATIENCE_S = 1.0

Prepared = tuple[dict[str, Any], bytes | None]


class Recorder(Worker):
    def __init__(self, origin: Origin, outbox: Outbox, motion: Callable[[], Motion]) -> None:
        super().__init__("recorder")
        self._origin = origin
        self._outbox = outbox
        self._motion = motion
        self._waiting: queue.Queue[tuple[Event, str | None, str | None, Moment]] = queue.Queue(MAX_WAITING_EVENTS)
        self._picture_places = threading.Semaphore(MAX_WAITING_PICTURES)
        self._lock = threading.Lock()
        self._lost_events = self._lost_images = 0

    def raise_event(self, event: Event, camera: str | None = None, wait: bool = False) -> None:
        """What finds no room is counted, and becomes a `loss` event.

        It returns at once. With `wait`, the picture and the event each wait up to `PATIENCE_S`, if the disk works.
        """
        model, moment = self._origin.model_of(camera), Moment(self._motion())
        patience_s = PATIENCE_S if wait and not self.problem else 0
        if event.picture is not None and not self._picture_places.acquire(timeout=patience_s):
            self._count_lost(images=1)
            event = replace(event, picture=None)
        try:
            self._waiting.put((event, camera, model, moment), timeout=patience_s)
        except queue.Full:
            self._count_lost(events=1, images=event.picture is not None)
            if event.picture is not None:
                self._picture_places.release()

    def _count_lost(self, events: int = 0, images: int = 0) -> None:
        with self._lock:
            self._lost_events += events
            self._lost_images += images

    def run(self) -> None:
        in_hand: list[Prepared] = []
        while in_hand or not (self.stopping.is_set() and self._waiting.empty()):
            in_hand = in_hand or self._prepare_next()
            try:
                if in_hand:
                    self._outbox.add_all(in_hand)
                    in_hand = []
                self._report_loss()
                self._note(None)
            except sqlite3.Error as error:
                self._note(str(error))
                if self.stopping.wait(PAUSE_S):
                    log.error("%d events were never stored", self._waiting.qsize() + len(in_hand) + self._lost_events)
                    return

    def _prepare_next(self) -> list[Prepared]:
        batch: list[Prepared] = []
        with suppress(queue.Empty):
            # A picture ends the batch, so that no alarm waits for a second one to be encoded.
            while len(batch) < MOST_AT_ONCE and not (batch and batch[-1][1]):
                batch.append(self._prepare(*self._waiting.get(timeout=0 if batch else PAUSE_S)))
        return batch

    def _prepare(self, event: Event, camera: str | None, model: str | None, moment: Moment) -> Prepared:
        log.info("%s: %s", camera or self._origin.unit, describe(event.type, event.details))
        jpeg = None
        if event.picture is not None:
            jpeg = event.picture.to_jpeg()
            self._picture_places.release()
        return self._origin.body(event, camera, model, moment), jpeg

    def _report_loss(self) -> None:
        events, images = self._lost_events, self._lost_images
        if events or images:
            self._outbox.note_unstored(events, images)
            self._count_lost(-events, -images)
        model, now = self._origin.model_of(None), Moment(self._motion())
        while loss := self._outbox.add_loss_event(
            lambda loss: self._origin.body(Event("loss", loss), None, model, now)
        ):
            log.warning("%s: %s", self._origin.unit, describe("loss", loss))

    def _note(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.error("cannot store events, and will keep trying: %s", problem)
        self.problem = problem
