"""A thread that runs for the length of a `with` block."""

import atexit
import threading
from abc import ABC, abstractmethod
from typing import TypeVar

AnyWorker = TypeVar("AnyWorker", bound="Worker")
# A dead disk or network must not keep the process from ending.
STOP_PATIENCE_S = 5.0


class Worker(threading.Thread, ABC):
    def __init__(self, name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.stopping = threading.Event()
        self.problem: str | None = None
        """What keeps it from its work at present."""

    @abstractmethod
    def run(self) -> None:
        """Work until `stopping` is set."""

    def __enter__(self: AnyWorker) -> AnyWorker:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.stopping.set()
        if self.is_alive():
            self.join(STOP_PATIENCE_S)


@atexit.register
def _stop_stragglers() -> None:
    """Python ends a daemon thread by unwinding its stack, which aborts the process if the thread is inside C++."""
    stragglers = [thread for thread in threading.enumerate() if isinstance(thread, Worker)]
    for worker in stragglers:
        worker.stop()
