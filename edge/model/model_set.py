"""The detectors of a unit. Cameras with the same model and settings share one."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from edge.config import CameraConfig
from edge.model.backends import BackendName
from edge.model.backends.tensorrt.engine_cache import stored_engines_only
from edge.model.detector import Detector
from edge.model.file import ModelFile

log = logging.getLogger(__name__)

CAMERAS_FOR_BATCHES = 3
"""Fewer cab cameras, of which one often stands by, would run batches half empty."""

Models = dict[str, list[ModelFile]]
"""For each camera, in the order of its `models`."""


@dataclass(frozen=True)
class ModelKey:
    """What makes one detector differ from another."""

    model_id: str
    backend: BackendName
    threshold: float | None
    batched: bool
    model: ModelFile = field(compare=False)

    def open(self, step_down: str | None = None) -> Detector:
        """`step_down` is why INT8 is known to fail, which is then not tried again."""
        model = self.model.in_float() if step_down else self.model
        detector = Detector(model, self.backend, self.threshold, self.batched)
        detector.step_down = step_down or detector.step_down
        return detector


def load_models(cameras: Sequence[CameraConfig]) -> Models:
    load = cache(ModelFile.load)
    return {camera.name: [load(path) for path in camera.models] for camera in cameras}


def key_of(camera: CameraConfig, models: Models, path: Path | None = None) -> ModelKey:
    place = camera.models.index(path or camera.model)
    model = models[camera.name][place]
    is_shared = sum(model.id == each[0].id for each in models.values()) >= CAMERAS_FOR_BATCHES
    batched = model.metadata.view != "wagon" if camera.mode == "linescan" else is_shared
    return ModelKey(model.id, camera.backend, None if place else camera.threshold, batched, model)


class ModelSet:
    """The constructor reads the model files, unless it is given them; `open` builds and proves their engines."""

    def __init__(self, cameras: list[CameraConfig], models: Models | None = None) -> None:
        self._cameras = cameras
        self.models = models or load_models(cameras)
        self._open: dict[ModelKey, Detector] = {}

    def needs(self, models: Models) -> list[ModelKey]:
        return list(dict.fromkeys(key_of(each, models, path) for each in self._cameras for path in each.models))

    def open(self) -> None:
        self.swap(self.models, {}, {})

    def swap(
        self, models: Models, ready: Mapping[ModelKey, Detector], step_downs: Mapping[ModelKey, str | None]
    ) -> None:
        """Change to these models, or raise and change nothing. Detectors that are not `ready` are opened here."""
        past, present = self._open, {}
        with ExitStack() as on_failure:
            for need in self.needs(models):
                detector = past.get(need) or ready.get(need)
                with stored_engines_only() if past else nullcontext():
                    present[need] = detector or on_failure.enter_context(need.open(step_downs.get(need)))
            on_failure.pop_all()
        self.models, self._open = models, present
        for need in present.keys() - past.keys():
            log.info("%s runs on %s", need.model_id, present[need].description)
        for need in past.keys() - present.keys():
            past[need].close()

    def of(self, camera: CameraConfig, model: Path | None = None) -> Detector:
        """For the camera's main model, unless another of its models is named."""
        return self._open[key_of(camera, self.models, model)]

    def model_ids(self) -> dict[str, str]:
        return {name: models[0].id for name, models in self.models.items()}

    def health(self, camera: CameraConfig) -> dict[str, Any]:
        need = key_of(camera, self.models)
        detector = self._open.get(need)
        return {
            "model": need.model_id,
            "backend": detector and detector.backend_name,
            "precision": detector and detector.precision,
            "step_down": detector and detector.step_down,
        }

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
