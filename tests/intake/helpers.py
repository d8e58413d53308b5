import threading
import time

import cv2
import numpy as np

from edge.config import camera_from_options
from edge.core.motion import Motion
from edge.linescan.intake import open_scanner


def make_strip(lines=700, height=96, seed=0):
    """Smooth, as a picture is, and different everywhere."""
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 8, lines // 8, 3), np.uint8)
    return cv2.resize(coarse, (lines, height), interpolation=cv2.INTER_CUBIC)


def scanner_for(source, motion=Motion, axles=None, bit_depth=None, **scan):
    options = {"name": "left", "mode": "linescan", "model": "unused.onnx", "bit_depth": bit_depth}
    scan = {"top": "first"} | scan
    return open_scanner(camera_from_options(source=str(source), scan=scan, **options), motion, axles)


def blocks_of(scanner):
    blocks = list(filter(None, scanner.blocks(threading.Event(), paced=False)))
    assert [block.start for block in blocks] == [0] + [block.end for block in blocks[:-1]]
    return blocks


def read_strip(source, **options):
    return np.hstack([block.pixels for block in blocks_of(scanner_for(source, **options))])


def lost_ranges(blocks):
    return [(block.start, block.end) for block in blocks if block.pixels is None]


def write_blocks(folder, strip, length=100, rows=False, name="{:04}.png".format):
    paths = []
    for index, start in enumerate(range(0, strip.shape[1], length)):
        block = strip[:, start : start + length]
        paths.append(folder / name(index))
        cv2.imwrite(str(paths[-1]), cv2.transpose(block) if rows else block)
    return paths


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


class ScanSession:
    """Runs a live scanner on a thread."""

    def __init__(self, scanner):
        self.scanner, self.blocks, self.idles, self.problems = scanner, [], 0, []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _run(self):
        for block in self.scanner.blocks(self._stop, paced=True):
            self.problems.append(self.scanner.problem)
            if block:
                self.blocks.append(block)
            else:
                self.idles += 1

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join(60)

    def reach(self, line):
        wait_for(lambda: self.blocks and self.blocks[-1].end >= line, f"line {line}")

    def idle(self, times):
        target = self.idles + times
        wait_for(lambda: self.idles >= target, "an idle camera")
