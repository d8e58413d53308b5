"""A thread that serves a TCP port."""

import logging
import socket
import socketserver
from abc import abstractmethod

from edge.system.worker import Worker

log = logging.getLogger(__name__)

POLL_S = 0.1
RETRY_S = 5.0


class QuietServer(socketserver.TCPServer):
    allow_reuse_address = True
    timeout = POLL_S

    def __init__(self, address: str, port: int, handler: type[socketserver.BaseRequestHandler]) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), handler)

    def handle_error(self, *_: object) -> None:
        log.debug("a request failed", exc_info=True)


class ListeningWorker(Worker):
    """It is named after its section of the configuration. A port that is taken must not stop the alarm."""

    pause_s: float
    """Between two connections, so that no client can take the frames' time."""

    def __init__(self, name: str, port: int) -> None:
        super().__init__(name)
        self._port = port

    @abstractmethod
    def listen(self) -> QuietServer: ...

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                with self.listen() as server:
                    self.problem = None
                    while not self.stopping.wait(self.pause_s):
                        server.handle_request()
            except OSError as error:
                if not self.problem:
                    log.warning(
                        "no %s on port %d (%s): set another under [%s]", self.name, self._port, error, self.name
                    )
                self.problem = f"cannot listen on port {self._port}: {error.strerror}"
                self.stopping.wait(RETRY_S)
