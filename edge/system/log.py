"""Writes the log from a thread of its own, so that a reader who stops reading holds up no camera and no event."""

import logging
import queue
from contextlib import suppress
from logging.handlers import QueueHandler

from edge.system.worker import Worker

MAX_WAITING_LINES = 1000
PAUSE_S = 0.2


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


class BackgroundLog(Worker):
    def __init__(self) -> None:
        super().__init__("log")
        self._waiting: queue.Queue[logging.LogRecord] = queue.Queue(MAX_WAITING_LINES)
        self._handlers = logging.root.handlers

    def start(self) -> None:
        logging.root.handlers = [_DroppingHandler(self._waiting)]
        super().start()

    def run(self) -> None:
        while not (self.stopping.is_set() and self._waiting.empty()):
            with suppress(queue.Empty):
                record = self._waiting.get(timeout=PAUSE_S)
                for handler in self._handlers:
                    handler.handle(record)

    def __exit__(self, *details: object) -> None:
        super().__exit__(*details)
        logging.root.handlers = self._handlers
