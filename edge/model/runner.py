"""Takes a source's frames through a pipeline, for the commands. The service has a loop of its own for each mode."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from edge.core.errors import InputError
from edge.core.picture import Frame

Result = TypeVar("Result", covariant=True)

# Enough to fill every back end's slots. It is the same for all, so that a recording replays alike on each.
FRAMES_AHEAD = 4


class Pipeline(Protocol[Result]):
    def start(self, frame: Frame) -> None:
        """Set the networks to work on it."""

    def finish(self) -> tuple[Frame, Result]:
        """Wait for the frame that was started longest ago."""


def run_frames(
    pipeline: Pipeline[Result], frames: Iterable[Frame], *, is_recording: bool
) -> Iterator[tuple[Frame, Result]]:
    """A result for every frame. A camera's is given before the next frame is waited for."""
    in_flight, damage = 0, None
    try:
        for frame in frames:
            pipeline.start(frame)
            if in_flight == (FRAMES_AHEAD if is_recording else 0):
                yield pipeline.finish()
            else:
                in_flight += 1
    except InputError as error:
        damage = error  # The frames before the damaged one are still owed their results.
    for _ in range(in_flight):
        yield pipeline.finish()
    if damage:
        raise damage
