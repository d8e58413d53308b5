"""Looks through each camera for a few seconds, and saves what it sees."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from edge.cab.inspector import CabInspector
from edge.cab.report import FrameReport
from edge.cab.track.freezing import STILL
from edge.cab.video import annotated
from edge.cli.check import Result, failed, passed, warned
from edge.config import CameraConfig
from edge.core.errors import EdgeError
from edge.core.picture import Frame, as_ratio
from edge.core.state import State
from edge.linescan.intake import open_scanner
from edge.linescan.intake.blindness import PATIENCE_S
from edge.model.detections import Detections
from edge.model.detector import Detector
from edge.sources import csi, read_frames
from edge.sources.source import Kind, identify
from edge.system.files import write_atomically

LONGEST_LOOK_S = 8.0
"""No camera is watched for longer."""
EXTRA_S = 0.5
"""A camera is watched this much longer than the service takes to call its picture frozen."""
LINES = 4000
"""So many of a line-scan camera's lines are saved."""
MIN_CONTRAST = 10
"""A strip is blank with fewer grey levels between its darkest and brightest hundredth."""
MEASURES = "gauge_m", "vehicle_width_m", "field_of_view_deg"
"""The cab settings that must be measured on each vehicle."""

UNREACHABLE = "check the camera's power, cable, lens and login, and `source`; stop the service if it has the camera"
BLIND_REMEDIES = {
    "covered": "uncover and clean the lens, or give it more light",
    "frozen": "restart the camera; if the scene is only still, raise its bit rate or `frozen_s`",
    "invalid_output": "export the model again, or choose another `backend`",
}
VIEW_REMEDIES = {
    "no_rails": "aim the camera upright along the track, with both rails at the picture's lower edge",
    "short_sight": "try on open, straight, well-lit track, and check `field_of_view_deg`; a longer lens sees farther",
}


def check_camera(camera: CameraConfig, detector: Detector | None, picture: Path) -> Iterator[Result]:
    try:
        if (source := identify(camera.source)).is_recording:
            yield warned("its source is a recording", "before the unit goes into service, set `source` to its camera")
        if source.kind is Kind.CSI:
            modes = ", ".join(map(str, csi.list_modes(csi.sensor_of(source)[0])))
            yield passed(f"it uses mode {csi.choose_mode(source)[0].number} of {modes}")
        yield from _check_cab(camera, detector, picture) if camera.mode == "cab" else _check_lines(camera, picture)
    except EdgeError as error:
        yield failed(error, UNREACHABLE)


def _check_cab(camera: CameraConfig, detector: Detector | None, picture: Path) -> Iterator[Result]:
    if assumed := [f"`{key}`" for key in MEASURES if key not in camera.cab.model_fields_set]:
        yield warned("its corridor and distances rest on defaults", f"set {', '.join(assumed)} under [camera.cab]")
    if detector and (unknown := camera.cab.unknown_classes(detector.model.classes)):
        yield warned(f"its model has no class {', '.join(unknown)}", "correct the names under [camera.cab]")
    first, last, report, took_s = _watch(camera, detector)
    size, span_s = f"{last.picture.width}x{last.picture.height}", last.time - first.time
    if last.picture.pixel_aspect != 1:
        size += " ({}:{} pixels)".format(*as_ratio(last.picture.pixel_aspect))
    fps = (last.index - first.index) / span_s if span_s else None
    if report.state is State.FAULT:
        remedy = BLIND_REMEDIES.get(str(report.reason), "look at its picture")
        yield failed(f"its {size} picture proves nothing: {report.reason}", remedy)
    else:
        yield passed(size + (f" at {fps:.1f} frames/s" if fps else ""))
        if report.record["corridor"] == "assumed":
            yield warned("no rails are found, so the state would be CAUTION at best", VIEW_REMEDIES["no_rails"])
        elif (report.sight_m or 0) < camera.cab.min_sight_m:
            yield warned(f"it sees only {report.sight_m:.0f} m of track", VIEW_REMEDIES["short_sight"])
        if report.reason == STILL:
            yield warned("its picture does not change at all", BLIND_REMEDIES["frozen"])
    if fps and 1 / fps > camera.frame_timeout_s:
        yield failed(
            "its frames come too seldom for `frame_timeout_s`", "raise the camera's rate, or declare it in `fps`"
        )
    if detector and took_s > camera.max_age_s / 2:
        remedy = "use a smaller or an INT8 model, or a faster power mode (nvpmodel), or raise `max_age_s`"
        yield failed(f"a frame takes {took_s * 1000:.0f} ms, over half of `max_age_s`", remedy)
    # Without a model nothing was looked for.
    record = report.record | ({} if detector else {"state": "fault", "reason": "no model"})
    yield _save(annotated(last.picture, record, camera.cab), picture, "the corridor is drawn")


def _watch(camera: CameraConfig, detector: Detector | None) -> tuple[Frame, Frame, FrameReport, float]:
    """The first and the last frame, the last one's report, and how long one takes."""
    model = detector and detector.model
    inspector = CabInspector(camera.cab, *((model.classes, model.width, model.height) if model else ([], 640, 384)))
    first, times_s = None, []
    with closing(read_frames(camera.source, fps=camera.fps, bit_depth=camera.bit_depth)) as frames:
        for frame in frames:
            first, started = first or frame, time.monotonic()
            regions = inspector.early_views(frame) + inspector.follow_track(frame)
            nothing = [Detections.from_rows(np.empty(0))] * len(regions)
            found = list(detector.look(frame.picture, regions)) if detector else nothing
            report = inspector.inspect(frame, regions, found)
            times_s.append(time.monotonic() - started)
            if frame.time - first.time > camera.cab.frozen_s + EXTRA_S or started - first.received > LONGEST_LOOK_S:
                break
    assert first  # A source without frames raises.
    return first, frame, report, median(times_s)


def _check_lines(camera: CameraConfig, picture: Path) -> Iterator[Result]:
    scanner = open_scanner(camera)
    # The service takes a while to call a camera covered or frozen, and a fast one sends its lines sooner.
    least_s = 0.0 if scanner.is_recording else PATIENCE_S + EXTRA_S
    parts: list[np.ndarray] = []
    lost, first, deadline = 0, None, time.monotonic() + LONGEST_LOOK_S
    with closing(scanner.blocks(threading.Event())) as blocks:  # type: ignore[type-var]
        for block in blocks:
            if block:
                first = first or time.monotonic()
                if block.pixels is None:
                    lost += block.length
                elif not parts or block.start < LINES:
                    parts.append(block.pixels)
                if block.end >= LINES and time.monotonic() - first >= least_s:
                    break
            if time.monotonic() > deadline:
                break
    if scanner.problem:
        raise EdgeError(scanner.problem)
    if lost:
        yield failed(
            f"{lost} lines were lost", "check the cable, the network's MTU, and that no block's file is missing"
        )
    if not parts:
        yield warned("it answers, but sends no lines", "if it is triggered, check again while a train passes")
        return
    strip = np.hstack([part for part in parts if part.ndim == parts[0].ndim])[:, :LINES]
    yield passed(f"lines of {len(strip)} pixels")
    darkest, brightest = np.percentile(strip, [1, 99])
    if brightest - darkest < MIN_CONTRAST:
        yield warned("its picture is blank", "unless the background is plain, uncover the lens and check the lamp")
    yield _save(strip, picture, "some lines are")


def _save(pixels: np.ndarray, path: Path, what: str) -> Result:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, cv2.imencode(".jpg", pixels)[1].tobytes())
    except OSError as error:
        return failed(f"cannot save {path}: {error.strerror}", "choose another folder with --pictures")
    return passed(f"{what} in {path}")
