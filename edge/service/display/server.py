"""Serves the pages, with a thread for each connection. Whatever the clients do, their share of the unit is bounded."""

import socket
import socketserver
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from edge.config.upkeep import DisplayConfig
from edge.core.errors import InputError
from edge.links.access import HEADERS, Gate, Refusal, read_logins
from edge.links.listening import ListeningWorker, QuietServer
from edge.service.display.site import Reply, Site
from edge.service.display.viewers import Turns, Viewers

MAX_CONNECTIONS = 64
# A client that neither asks nor reads for this long loses its connection.
CLIENT_PATIENCE_S = 5.0
# Pictures come inside the answers that describe them.
PAGE_HEADERS = HEADERS | {"Content-Security-Policy": f"{HEADERS['Content-Security-Policy']}; img-src 'self' data:"}


class DisplayServer(ListeningWorker):
    pause_s = 0.005

    def __init__(self, config: DisplayConfig, site: Site) -> None:
        """Raises InputError if the logins or the certificate cannot be used."""
        super().__init__("display", config.port)
        self._config = config
        self._site = site
        self._gate, self._tls = read_access(config)

    def listen(self) -> QuietServer:
        return _PageServer(self._config, self._site, self._gate, self._tls)


def read_access(config: DisplayConfig) -> tuple[Gate, ssl.SSLContext | None]:
    logins = read_logins(config.logins_file) if config.logins_file else None
    return Gate(logins), _tls(config.https_file) if config.https_file else None


def _tls(path: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(path, password="")
    except OSError as error:
        raise InputError(f"{path} should hold a certificate and its key, in PEM: {error}") from None
    return context


class _PageServer(socketserver.ThreadingMixIn, QuietServer):
    daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, config: DisplayConfig, site: Site, gate: Gate, tls: ssl.SSLContext | None) -> None:
        self.site, self.gate = site, gate
        self.turns, self.viewers = Turns(), Viewers()
        self._tls = tls
        self._lock = threading.Lock()
        self._served: dict[socket.socket, float] = {}
        """When each open connection was last served, or 0."""
        super().__init__(config.address, config.port, _PageHandler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self._tls:
            # The handshake then takes place on the connection's own thread.
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        with self._lock:
            # Refusing the newcomer instead would let idle connections lock the driver out.
            if len(self._served) >= MAX_CONNECTIONS:
                self._hang_up(min(self._served, key=self._served.__getitem__))
            self._served[connection] = 0
        return connection, address

    def note_served(self, connection: socket.socket) -> None:
        with self._lock:
            if connection in self._served:
                self._served[connection] = time.monotonic()

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._served.pop(request, None)
        super().shutdown_request(request)

    def server_close(self) -> None:
        super().server_close()
        with self._lock:
            for connection in list(self._served):
                self._hang_up(connection)
        self.site.rest()

    def _hang_up(self, connection: socket.socket) -> None:
        del self._served[connection]
        with suppress(OSError):
            socket.socket.shutdown(connection, socket.SHUT_RDWR)  # A TLS socket's own would end the encryption first.


class _PageHandler(BaseHTTPRequestHandler):
    server: _PageServer
    protocol_version = "HTTP/1.1"
    timeout = CLIENT_PATIENCE_S
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.server.turns.wait()
        try:
            reply = self._answer()
            self.server.note_served(self.connection)
        except Refusal as refusal:
            reply = Reply(str(refusal).encode(), "text/plain; charset=utf-8", refusal.status, refusal.headers)
        self.send_response_only(reply.status)
        about_body = {"Content-Type": reply.kind, "Content-Length": str(len(reply.body))}
        for name, value in (PAGE_HEADERS | reply.headers | about_body).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    def _answer(self) -> Reply:
        headers, address = {name.lower(): value for name, value in self.headers.items()}, self.client_address[0]
        self.server.gate.admit(self.command, headers, address)
        path, _, query = self.path.partition("?")
        if file := self.server.site.files.get(path):
            return file
        # Another site cannot make a browser send this header, so it cannot take the viewers' places.
        self.server.viewers.admit(headers.get("viewer", ""), address)
        return self.server.site.answer(path, dict(parse_qsl(query)))

    def log_message(self, *_: Any) -> None:
        """Each viewer asks several times a second."""
