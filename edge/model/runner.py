"""Takes frames through detectors and inspectors, for every command. One thread does this and owns the detectors."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from edge.core.errors import InputError
from edge.core.picture import Frame, Region
from edge.model.detector import Detector
from edge.model.inspector import Inspector

Result = TypeVar("Result")

# Enough to fill every back end's slots. It is the same for all, so that a recording replays alike on each.
FRAMES_AHEAD = 4


@dataclass(frozen=True, eq=False)
class Lane(Generic[Result]):
    """One camera's way to its results. Lanes may share a detector."""

    name: str
    detector: Detector
    inspector: Inspector[Result]
    soft_nms: bool = False


class Runner(Generic[Result]):
    """Frames finish in the order in which they were started, which is the order in which a detector answers."""

    def __init__(self) -> None:
        self._started: deque[tuple[Lane[Result], Frame, Sequence[Region]]] = deque()

    def __len__(self) -> int:
        return len(self._started)

    def start(self, lane: Lane[Result], frame: Frame) -> None:
        regions = []
        for region in lane.inspector.regions(frame):
            lane.detector.submit(frame.picture, region, soft_nms=lane.soft_nms)
            regions.append(region)
        self._started.append((lane, frame, regions))

    def finish_oldest(self) -> tuple[Lane[Result], Frame, Result]:
        lane, frame, regions = self._started.popleft()
        return lane, frame, lane.inspector.inspect(frame, regions, [lane.detector.collect() for _ in regions])


def run_frames(lane: Lane[Result], frames: Iterable[Frame], *, is_recording: bool) -> Iterator[Result]:
    """A result for every frame. A camera's is given before the next frame is waited for."""
    runner: Runner[Result] = Runner()

    def finish_all_but(count: int) -> Iterator[Result]:
        while len(runner) > count:
            yield runner.finish_oldest()[2]

    try:
        for frame in frames:
            runner.start(lane, frame)
            yield from finish_all_but(FRAMES_AHEAD if is_recording else 0)
    except InputError:
        # The frames before the damaged one are still owed their results.
        yield from finish_all_but(0)
        raise
    yield from finish_all_but(0)


class LiveRunner(Generic[Result]):
    """Gives cameras their turns. Each has one frame in flight: a second would only grow old in a queue."""

    def __init__(self, cameras: dict[Lane[Result], Callable[[], Frame | None]]) -> None:
        self._take = cameras
        self._waiting = list(cameras)
        self._runner: Runner[Result] = Runner()

    def step(self) -> tuple[Lane[Result], Frame, Result] | None:
        """Start the new frames that there is room for, and finish the oldest. None means nothing to do."""
        for lane in list(self._waiting):
            if lane.detector.has_room and (frame := self._take[lane]()):
                self._runner.start(lane, frame)
                self._waiting.remove(lane)
        if not self._runner:
            return None
        finished = self._runner.finish_oldest()
        self._waiting.append(finished[0])
        return finished
