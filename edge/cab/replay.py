"""Runs one camera's inspector over every frame of a source, without the links."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from edge.cab.pipeline import CabPipeline
from edge.cab.video import AnnotatedVideo, frame_rate
from edge.config import CameraConfig
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.core.picture import Frame
from edge.model.model_set import ModelSet
from edge.model.runner import FRAMES_AHEAD, run_frames
from edge.sources import read_frames
from edge.sources.source import identify


def replay(
    camera: CameraConfig, motion: Motion, video_path: Path | None = None
) -> Generator[dict[str, Any], None, None]:
    """Each frame's record, and after it the events that the frame raised."""
    is_recording = identify(camera.source, camera.fps, camera.bit_depth).is_recording
    if video_path:
        _check_video_path(video_path, camera.source)
    with ExitStack() as stack:
        pipeline = CabPipeline.of(camera, stack.enter_context(ModelSet([camera])))
        frames: Iterator[Frame] = stack.enter_context(
            closing(read_frames(camera.source, fps=camera.fps, bit_depth=camera.bit_depth))
        )
        video = None
        if video_path:
            first = list(islice(frames, FRAMES_AHEAD))
            fps, frames = frame_rate([frame.time for frame in first]), chain(first, frames)
            video = stack.enter_context(closing(AnnotatedVideo(video_path, fps, camera.cab)))
        moving = (replace(frame, motion=motion) for frame in frames)
        for frame, report in run_frames(pipeline, moving, is_recording=is_recording):
            if video:
                video.add(frame.picture, report.record)
            yield report.record
            yield from ({"type": event.type, **event.details} for event in report.events)


def _check_video_path(path: Path, source: str) -> None:
    if path.suffix.lower() != ".mp4" or not path.parent.is_dir():
        raise InputError(f"{path}: the video should be an .mp4 file in a folder that exists")
    if path.resolve() == Path(source).resolve():
        raise InputError(f"{path}: the video would overwrite the source")
