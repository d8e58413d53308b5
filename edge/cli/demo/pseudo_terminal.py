"""The locomotive's end of the serial line, for the demo and the tests."""

import os
import select
import tty
from collections.abc import Callable

from edge.system.worker import Worker


class PseudoTerminal(Worker):
    """Gives every line that is written to `port` to `on_line`, from a thread of its own."""

    def __init__(self, on_line: Callable[[str], None]) -> None:
        super().__init__("pseudo-terminal")
        self._on_line = on_line
        # Holding the writer's end open too keeps reads from failing before the service opens it.
        self._reader, self._writer = os.openpty()
        tty.setraw(self._writer)
        self.port = os.ttyname(self._writer)

    def run(self) -> None:
        rest = b""
        while (is_readable := select.select([self._reader], [], [], 0.05)[0]) or not self.stopping.is_set():
            if is_readable:
                *lines, rest = (rest + os.read(self._reader, 4096)).split(b"\r\n")
                for line in lines:
                    self._on_line(line.decode("ascii"))
        os.close(self._reader)
        os.close(self._writer)
