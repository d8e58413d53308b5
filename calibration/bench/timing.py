"""From 1080p frames in the host's memory to boxes: each stage alone, all in a row, and overlapped."""

import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice, takewhile

import numpy as np

from calibration.bench.frames import as_bgr, as_nv12
from edge.core.picture import Picture
from edge.model.detector import BoxDetector
from edge.model.known_answers import pixels_of

FRAME_SIZE = (1920, 1080)
_FRAMES = 16
"""Too many to stay in the CPU's cache, as a camera's would not."""


def time_stages(detector: BoxDetector, seconds: float) -> dict[str, float]:
    """Times are medians for a whole batch, in milliseconds."""
    backend, batch, fit = detector.executor.backend, detector.executor.spec.batch, detector.model.metadata.fit
    bgr = _time_frames(detector, _frames(detector, as_bgr), seconds)
    frames = _frames(detector, as_nv12)
    whole = _time_frames(detector, frames, seconds)

    def prepare() -> None:
        for frame in islice(frames, batch):
            backend.fit(0, frame, frame.whole, fit)

    def let_a_batch_finish() -> None:
        for frame in islice(frames, batch):
            detector.submit(frame, frame.whole)
        time.sleep(whole["latency_p99_ms"] / 1000)

    def collect() -> None:
        while detector.pending:
            detector.collect()

    stages = {"prepare": _times_ms(prepare, seconds), "boxes": _times_ms(collect, seconds, let_a_batch_finish)}
    stages |= {name: _times_ms(run, seconds) for name, run in backend.stages()}
    figures = {f"{name}_ms": np.median(times) for name, times in stages.items()} | whole
    figures |= {f"bgr_{name}": figure for name, figure in bgr.items()}
    return {name: round(float(figure), 3 if name.endswith("_ms") else 1) for name, figure in figures.items()}


def _frames(detector: BoxDetector, form: Callable[[np.ndarray, tuple[int, int]], Picture]) -> Iterator[Picture]:
    """The model's own pictures, so that there are objects to find."""
    answers = islice(cycle(detector.model.metadata.known_answers), _FRAMES)
    return cycle([form(pixels_of(answer.jpeg), FRAME_SIZE) for answer in answers])


def _time_frames(detector: BoxDetector, frames: Iterator[Picture], seconds: float) -> dict[str, float]:
    times = _times_ms(lambda: list(detector.detect_each(islice(frames, detector.executor.spec.batch))), seconds)
    started = time.perf_counter()
    count = sum(1 for _ in detector.detect_each(takewhile(lambda _: time.perf_counter() < started + seconds, frames)))
    return {
        "frames_per_s": count / (time.perf_counter() - started),
        "latency_ms": float(np.median(times)),
        "latency_p99_ms": float(np.percentile(times, 99)),
    }


def _times_ms(run: Callable[[], object], seconds: float, before: Callable[[], None] = lambda: None) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        before()
        started = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - started))
    return times[1:]  # The first warms up.
