"""The driver's page

The real service, with YOLO11n INT8, gets a simulated ride as live, uncompressed 1080p at 10 frames a second, in which
a person is on the track now and then. Headless Chromium shows the driver's page at 1024x600 on the same machine. The
delay runs from the serial line that first says DANGER to the first of the browser's own screen frames in which the
banner is red. A monitor adds its own delay. CPU time is that of the service, in spells with and without the viewer by
turns. The browser's own is not counted, and on full cores it takes time from the service, whose share then falls.
"""

import signal
import socket
import tempfile
import threading
import time
from base64 import b64decode
from contextlib import ExitStack, suppress
from itertools import cycle, pairwise
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.inputs import model, sized
from benchmarks.rows import Row, Unavailable, at_most
from benchmarks.unit import camera
from edge.cli.demo.broker import free_port
from edge.cli.demo.pseudo_terminal import PseudoTerminal
from edge.core.wording import STATE_COLOURS
from edge.simulator.ride import Ride
from edge.simulator.scenario import Scenario, Walker
from tests.dispatch.servers import CHROMIUM, browser_page
from tests.rig import eventually, parse_line
from tests.service.daemons import daemon

TIMED = True
FPS, CYCLE_FRAMES, PERSON_FRAMES = 10, 17, 5
WIDTH, HEIGHT = 1920, 1080
SPELL_S = 5
# In shares of the screen: a place in the banner that has no writing.
IN_BANNER = 0.02, 0.18


def draw():
    ride = Ride(0, WIDTH, HEIGHT, FPS, scenario=Scenario(speed_mps=1))
    with_person = ride.with_walkers([Walker(30, (0,))])
    frames = ((with_person if index < PERSON_FRAMES else ride).frame(index) for index in range(CYCLE_FRAMES))
    return [cv2.cvtColor(pixels, cv2.COLOR_BGR2YUV_I420) for pixels in frames]


def play(server, frames):
    with suppress(OSError), server.accept()[0] as connection:
        for frame in cycle(frames):
            time.sleep(-time.monotonic() % (1 / FPS))
            connection.sendall(frame)


class Screen:
    """The state that each of the browser's screen frames shows, with the time at which it was composed."""

    def __init__(self, page):
        self.frames, self._session = [], page.context.new_cdp_session(page)
        self._session.on("Page.screencastFrame", self._keep)
        self._session.send("Page.startScreencast", {"format": "png", "maxWidth": 128})

    def _keep(self, frame):
        self._session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})
        pixels = cv2.imdecode(np.frombuffer(b64decode(frame["data"]), np.uint8), cv2.IMREAD_COLOR_RGB)
        colour = pixels[round(IN_BANNER[1] * len(pixels)), round(IN_BANNER[0] * pixels.shape[1])].astype(int)
        state = min(STATE_COLOURS, key=lambda state: np.abs(colour - STATE_COLOURS[state]).sum())
        self.frames.append((frame["metadata"]["timestamp"], state))

    def first(self, state, since):
        return next((moment for moment in onsets(self.frames, state) if moment > since), np.inf)


def onsets(states, wanted):
    return [moment for (_, before), (moment, state) in pairwise(states) if state == wanted != before]


def cpu_shares(process, page, own_threads):
    """In percent of one core: of the whole service, and of the threads that it has started for the viewer."""

    def used_s():
        added = [each.user_time + each.system_time for each in process.threads() if each.id not in own_threads]
        return np.array([sum(process.cpu_times()[:2]), sum(added)])

    before, started = used_s(), time.monotonic()
    page.wait_for_timeout(1000 * SPELL_S)
    return 100 * (used_s() - before) / (time.monotonic() - started)


def run():
    if not CHROMIUM:
        raise Unavailable("it needs Chromium")
    with ExitStack() as stack:
        folder, lines, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), [], free_port()
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        terminal = PseudoTerminal(lambda line: lines.append((time.time(), parse_line(line).state.lower())))
        stack.enter_context(terminal)
        source = (
            f"tcpclientsrc host=127.0.0.1 port={server.getsockname()[1]} blocksize=1000000"
            f" ! rawvideoparse format=i420 width={WIDTH} height={HEIGHT} framerate={FPS}/1"
        )
        (folder / "unit.toml").write_text(
            f'unit = "loco"\nstate_dir = "state"\nserial.port = "{terminal.port}"\ndisplay.port = {port}\n'
            "metrics.enabled = false\nclips.quota_mb = 0\n"
            + camera("front", source, model(), more="cab = {release_s = 0.3, field_of_view_deg = 60}")
        )
        threading.Thread(target=play, args=[server, draw()], daemon=True).start()
        service = psutil.Process(stack.enter_context(daemon(folder / "unit.toml")).pid)
        page = stack.enter_context(browser_page())
        page.set_viewport_size({"width": 1024, "height": 600})
        eventually(lambda: onsets(lines, "danger"), 600)

        own_threads = {each.id for each in service.threads()}
        shares = {"about:blank": [], f"http://127.0.0.1:{port}/": []}
        for _ in range(sized(6, 2)):
            for address, spells in shares.items():
                page.goto(address)
                page.wait_for_timeout(500)
                spells.append(cpu_shares(service, page, own_threads))

        screen, started = Screen(page), time.time()
        page.wait_for_timeout(1000 * (sized(60, 20) * CYCLE_FRAMES / FPS))
        alarms = [moment for moment in onsets(lines, "danger") if started + 1 < moment < time.time() - 1]
        # A screen that is quicker than the pseudo-terminal's reader counts as in time.
        delays_ms = [1000 * (screen.first("danger", moment - 0.2) - moment) for moment in alarms]

        stalls_ms = []
        for _ in range(sized(10, 3)):
            page.locator("#banner.clear").wait_for()
            stopped = time.time()
            service.send_signal(signal.SIGSTOP)
            page.wait_for_timeout(1500)
            service.send_signal(signal.SIGCONT)
            stalls_ms.append(1000 * (screen.first("fault", stopped) - stopped))

    (unwatched, _), (watched, serving) = (np.median(spells, axis=0) for spells in shares.values())
    yield Row(f"From the serial line to the screen, longest of {len(alarms)}", max(delays_ms), "ms", at_most(150))
    yield Row("From the serial line to the screen, median", np.median(delays_ms), "ms")
    yield Row(f"From a stopped service to FAULT, longest of {len(stalls_ms)}", max(stalls_ms), "ms", at_most(1000))
    yield Row("The service's share of a core while nobody looks", unwatched, "%")
    yield Row("With one viewer", watched, "%")
    yield Row("Of that, the threads that serve the viewer", serving, "%")
