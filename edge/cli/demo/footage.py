"""What the demo plays, slowly enough for the detector to see every frame, and the annotated video of it."""

import logging
import math
import statistics
import time
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from edge.cab.pipeline import CabPipeline
from edge.cab.video import AnnotatedVideo, frame_rate
from edge.config import CabConfig, camera_from_options
from edge.core.picture import BgrPicture, Frame
from edge.model.model_set import ModelSet
from edge.model.runner import run_frames
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.ride import Ride
from edge.simulator.scenario import Walker
from edge.simulator.train import Train
from edge.sources import read_frames
from edge.sources.source import identify

log = logging.getLogger(__name__)

# The service also decodes, stores and publishes.
HEADROOM = 0.8
TIMED_FRAMES = 3
RIDE_FPS_RANGE = 5.0, 15.0
# Once the person has left, it rolls in from the lineside, and stays.
ROCK = Walker(30, (-6, -1.5, 0.1), (12.5, 13.3, 14), "rock")
RIDE = replace(SCENARIOS["stroll"], walkers=(*SCENARIOS["stroll"].walkers, ROCK), seconds=18)


@dataclass(frozen=True)
class Footage:
    source: str
    caption: str
    is_recording: bool
    own_fps: float
    played_fps: float
    field_of_view_deg: float | None = None


def simulated_ride(model: Path, folder: Path) -> Footage:
    rate = _sustainable_fps(model, Frame(BgrPicture(Ride().frame(0)), 0, 0.0, 0.0))
    ride = Ride(fps=round(min(max(rate, RIDE_FPS_RANGE[0]), RIDE_FPS_RANGE[1])), scenario=RIDE)
    log.info("Drawing a simulated ride of %d frames, in which someone crosses and a rock falls", len(ride))
    ride.write_video(folder / "ride.mp4")
    footage = _paced(str(folder / "ride.mp4"), "simulated ride", ride.fps, rate)
    return replace(footage, field_of_view_deg=round(2 * math.degrees(math.atan(ride.width / 2 / ride.camera.focal_px))))


def own_footage(model: Path, source: str) -> Footage:
    identified = identify(source)
    with closing(read_frames(source)) as frames:
        first = list(islice(frames, 10))
    rate = _sustainable_fps(model, first[0])
    if not identified.is_recording:
        return Footage(source, "camera", False, rate, rate)
    own_fps = frame_rate([frame.time for frame in first])
    return _paced(located(source), "recording", own_fps, rate)


def simulated_train(folder: Path) -> dict[str, Any]:
    """The keys of the camera that plays it. It needs no slowing: the service keeps what it has not yet inspected."""
    # Of the simulator's foreign objects, only people are known to a general model.
    train = Train(seed=4, objects=0.3, labels=["person"])
    riders = [str(index) for index, wagon in enumerate(train.truth.wagons, 1) if wagon.objects]
    log.info("Drawing a simulated train of %d vehicles, with someone riding on %s", train.wagons, " and ".join(riders))
    train.write(folder / "train", block_lines=256)
    return {"source": str(folder / "train"), "scan.mm_per_px": train.mm_per_px, "scan.line_rate_hz": train.line_rate_hz}


def located(source: str) -> str:
    """As a configuration in another folder must name it."""
    return str(Path(source).absolute()) if identify(source).is_file else source


def _paced(source: str, caption: str, own_fps: float, rate: float) -> Footage:
    if rate < own_fps:
        log.info("The %s is slowed from %.3g to %.2g frames/s to match", caption, own_fps, rate)
    return Footage(source, caption, True, own_fps, min(rate, own_fps))


def _sustainable_fps(model: Path, frame: Frame) -> float:
    camera = camera_from_options(name="demo", mode="cab", source="none", model=model)
    with ModelSet([camera]) as models:
        pipeline = CabPipeline.of(camera, models)
        # A second apart, so that each gets every view, as those of slowed footage do.
        frames = [replace(frame, index=index, time=index) for index in range(TIMED_FRAMES + 1)]
        times = [time.monotonic() for _ in run_frames(pipeline, frames, is_recording=False)]
    rate = 1 / statistics.median(later - earlier for earlier, later in pairwise(times))
    log.info("%s on %s inspects %.3g frames/s here", pipeline.detector.model.id, pipeline.detector.backend_name, rate)
    return HEADROOM * rate


def write_video(path: Path, footage: Footage, records: dict[int, dict[str, Any]]) -> None:
    """It runs at the footage's own speed. A frame that has no record shows the one before."""
    first = min(records)
    record = records[first]
    with (
        closing(read_frames(footage.source)) as frames,
        closing(AnnotatedVideo(path, footage.own_fps, CabConfig(), footage.caption)) as video,
    ):
        for frame in islice(frames, first, max(records) + 1):
            record = records.get(frame.index, record)
            video.add(frame, record)
