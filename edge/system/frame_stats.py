"""How fast and how promptly a camera's frames are inspected."""

import time
from collections import deque
from statistics import median

WINDOW_S = 5.0
MOST_SAMPLES = 1000


class FrameStats:
    def __init__(self) -> None:
        self._count = 0
        self._samples: deque[tuple[float, float | None, int]] = deque(maxlen=MOST_SAMPLES)

    def note(self, received: float | None, frames: int = 1) -> None:
        """They have just been judged, and the last of them was received then. A line-scan camera's are its lines."""
        now = time.monotonic()
        self._count += frames
        self._samples.append((now, None if received is None else now - received, frames))

    def health(self) -> dict[str, float | None]:
        """Any thread may ask. The rate falls to 0 when frames stop."""
        now, samples = time.monotonic(), self._samples.copy()
        recent = [(latency_s, frames) for judged, latency_s, frames in samples if judged > now - WINDOW_S]
        latencies_s = [latency_s for latency_s, _ in recent if latency_s is not None]
        span_s = min(now - samples[0][0], WINDOW_S) if samples else 0
        return {
            "frames": self._count,
            "fps": round(sum(frames for _, frames in recent) / max(span_s, 1), 1),
            "latency_ms": round(median(latencies_s) * 1000, 1) if latencies_s else None,
            "max_latency_ms": round(max(latencies_s) * 1000, 1) if latencies_s else None,
        }
