"""The order of the steps. One that fails does not keep the others from being tried."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from edge.cli.check import Result, failed, passed, warned
from edge.cli.check.cameras import check_camera
from edge.cli.check.jetson import check_power_mode
from edge.cli.check.links import check_broker, check_disk, check_port
from edge.config import CameraConfig, Config
from edge.core.errors import EdgeError, reason_of
from edge.model.detector import Detector
from edge.model.model_set import ModelKey, Models, key_of, load_models
from edge.service.service import MODES


def check_unit(config: Config, picture_dir: Path) -> Iterator[tuple[str, Result]]:
    """Each part's name with its results, as they come."""
    yield "configuration", passed(f"{config.unit}, in {config.mode} mode")
    if not (config.mqtt or config.serial):
        yield "configuration", warned("nobody would hear of an alarm", "add [serial] or [mqtt]")
    yield from _named("disk", lambda: check_disk(config))
    yield from _named("power mode", check_power_mode)
    # All of them first: cameras that share a model need another engine than one camera does.
    models: Models = {}
    for camera in config.cameras:
        yield from _named(f"model of {camera.name}", partial(_check_models, camera, models))
    with ExitStack() as stack:
        detectors: dict[ModelKey, Detector] = {}
        for camera in config.cameras:
            needs = [key_of(camera, models, path) for path in camera.models] if camera.name in models else []
            for need in needs:
                if need not in detectors:
                    yield from _named(f"back end of {camera.name}", partial(_check_backend, need, detectors, stack))
            detector = detectors.get(needs[0]) if needs else None
            picture = picture_dir / f"check-{camera.name}.jpg"
            yield from _named(f"camera {camera.name}", partial(check_camera, camera, detector, picture))
    if mqtt := config.mqtt:
        yield from _named("broker", lambda: check_broker(mqtt, config.unit))
    for section in ("serial", "gnss", "wheel_sensor"):
        if getattr(config, section):
            yield from _named(f"{section} port", partial(check_port, config, section))


def _check_models(camera: CameraConfig, models: Models) -> Iterator[Result]:
    try:
        loaded = load_models([camera])
        MODES[camera.mode].vet(camera, loaded[camera.name])
    except EdgeError as error:
        yield failed(error, "name a file from edge-export that suits this camera's settings")
        return
    models |= loaded
    for model in loaded[camera.name]:
        yield passed(f"{model.id}, {model.height}x{model.width}, {len(model.classes)} classes")


def _check_backend(need: ModelKey, detectors: dict[ModelKey, Detector], stack: ExitStack) -> Iterator[Result]:
    started = time.monotonic()
    try:
        detector = detectors[need] = stack.enter_context(need.open())
    except EdgeError as error:
        yield failed(error, "mend the runtime, choose another with `backend`, or export the model again")
        return
    took_s = time.monotonic() - started
    yield passed(f"{detector.backend_name} in {detector.precision} passed its self-test after {took_s:.1f} s")
    if detector.step_down:
        yield warned(f"INT8 is not in use: {detector.step_down}", "it is right, but slower; try another `backend`")


def _named(part: str, check: Callable[[], Iterable[Result]]) -> Iterator[tuple[str, Result]]:
    try:
        for result in check():
            yield part, result
    except OSError as error:
        yield part, failed(f"{error.filename or part}: {reason_of(error)}", "check its permissions and free space")
