"""Runs one camera's inspector over every frame of its recordings, without the links."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from edge.cab.pipeline import CabPipeline
from edge.cab.report import FrameReport
from edge.cab.rides.recording import Recording
from edge.cab.video import AnnotatedVideo, frame_rate
from edge.config import CameraConfig
from edge.core.errors import InputError
from edge.core.motion import Motion
from edge.core.picture import Frame
from edge.model.model_set import ModelSet
from edge.model.runner import FRAMES_AHEAD, run_frames

Records = Generator[dict[str, Any], None, None]


def replay(camera: CameraConfig, motion: Motion, video_path: Path | None = None) -> Records:
    """Of the camera's own source."""
    return replay_all(camera, [Recording(camera.source, camera.fps, camera.bit_depth).move(motion)], video_path)


def replay_all(camera: CameraConfig, recordings: Sequence[Recording], video_path: Path | None = None) -> Records:
    """Each frame's record, and after it the events that the frame raised. Each recording starts afresh."""
    if video_path:
        _check_video_path(video_path, recordings)
    with ExitStack() as stack:
        models, video = stack.enter_context(ModelSet([camera])), None
        for recording in recordings:
            pipeline = CabPipeline.of(camera, models)
            named = {"source": recording.name} if len(recordings) > 1 else {}
            with closing(recording.frames()) as reader:
                frames: Iterator[Frame] = reader
                if video_path and not video:
                    first = list(islice(frames, FRAMES_AHEAD))
                    fps, frames = frame_rate([frame.time for frame in first]), chain(first, frames)
                    video = stack.enter_context(closing(AnnotatedVideo(video_path, fps, camera.cab)))
                for frame, report in run_frames(pipeline, frames, is_recording=not recording.is_live):
                    if video:
                        video.add(frame, report.record, Path(recording.name).name if named else "")
                    yield from (record | named for record in records_of(frame, report))


def records_of(frame: Frame, report: FrameReport) -> list[dict[str, Any]]:
    """The frame's record and then its events, each with the recording's time."""
    records = [report.record, *({"type": event.type, **event.details} for event in report.events)]
    return [{"type": each["type"], "time_s": round(frame.time, 3)} | each for each in records]


def _check_video_path(path: Path, recordings: Sequence[Recording]) -> None:
    if path.suffix.lower() != ".mp4" or not path.parent.is_dir():
        raise InputError(f"{path}: the video should be an .mp4 file in a folder that exists")
    if any(path.resolve() == Path(each.name).resolve() for each in recordings):
        raise InputError(f"{path}: the video would overwrite the source")
