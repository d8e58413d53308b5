"""Copies of the models that last ran, since their own files may be overwritten by bad ones."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from edge.config import CameraConfig
from edge.model.file import ModelFile
from edge.model.model_set import Models
from edge.system.files import write_atomically


class LastGood:
    def __init__(self, state_dir: Path, cameras: Sequence[CameraConfig]) -> None:
        self._folder = state_dir / "last-good-models"
        self._cameras = cameras
        self._stored: dict[Path, str] = {}

    def recall(self) -> Models:
        """The configured file stands in for a copy that was never made. Raises InputError for a damaged one."""
        load = cache(ModelFile.load)
        models: Models = {camera.name: [] for camera in self._cameras}
        for camera in self._cameras:
            for copy, configured in zip(self._copies(camera), camera.models, strict=True):
                is_copied = copy.exists()
                models[camera.name].append(model := load(copy if is_copied else configured))
                if is_copied:
                    self._stored[copy] = model.id
        return models

    @property
    def has_copies(self) -> bool:
        return bool(self._stored)

    def keep(self, models: Models) -> None:
        wanted = {
            copy: model
            for camera in self._cameras
            for copy, model in zip(self._copies(camera), models[camera.name], strict=True)
        }
        for copy, model in wanted.items():
            if self._stored.get(copy) != model.id:
                self._folder.mkdir(parents=True, exist_ok=True)
                for stale in set(self._folder.iterdir()) - wanted.keys():
                    stale.unlink()
                write_atomically(copy, model.graph.SerializeToString())
                self._stored[copy] = model.id

    def _copies(self, camera: CameraConfig) -> list[Path]:
        return [self._folder / f"{camera.name}.{camera.mode}.{place}.onnx" for place in range(len(camera.models))]
