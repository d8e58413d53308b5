"""The unit's own page and the real edge-dispatch, for the length of the demo."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.cli.demo.broker import HOST, PATIENCE_S, Broker
from edge.dispatch.cli import what_is_lacking

log = logging.getLogger(__name__)


def unit_page(service: subprocess.Popen[bytes], port: int, name: str, *, opens: bool) -> str:
    """Waits until it is served, and gives its address."""
    address, deadline = f"http://{HOST}:{port}/", time.monotonic() + PATIENCE_S
    while service.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                print(f"The {name} page is at {address}", flush=True)
                # Without a desktop, a text browser would take over the terminal.
                if opens and any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
                    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
                break
        time.sleep(0.05)
    return address


@contextmanager
def dispatch_pages(broker: Broker, folder: Path, log_path: Path) -> Iterator[str | None]:
    """Gives their address, or None after saying why there are none."""
    if lack := what_is_lacking():
        log.warning("There are no dispatch pages, as %s", lack)
        yield None
        return
    command = [sys.executable, "-m", "edge.dispatch", "--mqtt", broker.url, "--port", "0"]
    command += ["--database", f"sqlite:///{folder}/dispatch.sqlite"]
    with (
        log_path.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True) as dispatch,
    ):
        try:
            if address := dispatch.stdout and dispatch.stdout.readline().strip():
                # What is published before its first subscription is not kept for it.
                deadline = time.monotonic() + PATIENCE_S
                while "events: receiving" not in log_path.read_text() and time.monotonic() < deadline:
                    time.sleep(0.05)
                print(f"The dispatch pages are at {address}", flush=True)
            else:
                log.warning("There are no dispatch pages, as edge-dispatch did not start: see %s", log_path)
            yield address or None
        finally:
            dispatch.terminate()
