"""Copies of the models that last ran, since their own files may be overwritten by bad ones."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from edge.config import CameraConfig
from edge.config.camera import Role
from edge.model.file import ModelFile
from edge.model.model_set import Models
from edge.system.files import write_atomically

_FILE_NUMBERS: dict[Role, int] = {"detector": 0, "groups": 1, "bolts": 2}


class LastGood:
    def __init__(self, state_dir: Path, cameras: Sequence[CameraConfig]) -> None:
        self._folder = state_dir / "last-good-models"
        self._cameras = cameras
        self._stored: dict[Path, str] = {}

    def recall(self) -> Models:
        """The configured file stands in for a copy that was never made. Raises InputError for a damaged one."""
        load = cache(ModelFile.load)
        models: Models = {camera.name: {} for camera in self._cameras}
        for camera in self._cameras:
            for role, configured in camera.models.items():
                copy = self._copy(camera, role)
                is_copied = copy.exists()
                model = models[camera.name][role] = load(copy if is_copied else configured)
                if is_copied:
                    self._stored[copy] = model.id
        return models

    @property
    def has_copies(self) -> bool:
        return bool(self._stored)

    def keep(self, models: Models) -> None:
        wanted = {
            self._copy(camera, role): model for camera in self._cameras for role, model in models[camera.name].items()
        }
        for copy, model in wanted.items():
            if self._stored.get(copy) != model.id:
                self._folder.mkdir(parents=True, exist_ok=True)
                for stale in set(self._folder.iterdir()) - wanted.keys():
                    stale.unlink()
                write_atomically(copy, model.graph.SerializeToString())
                self._stored[copy] = model.id

    def _copy(self, camera: CameraConfig, role: Role) -> Path:
        return self._folder / f"{camera.name}.{camera.mode}.{_FILE_NUMBERS[role]}.onnx"
