"""The real edge-dispatch, for the length of the demo."""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.cli.demo.broker import PATIENCE_S, Broker
from edge.dispatch.cli import what_is_lacking

log = logging.getLogger(__name__)


@contextmanager
def dispatch_pages(broker: Broker, folder: Path, log_path: Path) -> Iterator[str | None]:
    """Gives their address, or None after saying why there are none."""
    if lack := what_is_lacking():
        log.warning("There are no pages to show, as %s", lack)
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
                log.warning("There are no pages to show, as edge-dispatch did not start: see %s", log_path)
            yield address or None
        finally:
            dispatch.terminate()
