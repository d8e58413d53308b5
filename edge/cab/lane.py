"""A cab camera's inspector, joined to its detector."""

from edge.cab.geometry.mounting import CameraMounting
from edge.cab.inspector import CabInspector
from edge.config import CameraConfig
from edge.core.errors import InputError
from edge.model.detector import Detector
from edge.model.file import ModelFile
from edge.model.inspector import FrameReport
from edge.model.runner import Lane


def refuse_wagon_model(camera: CameraConfig, model: ModelFile) -> None:
    if model.metadata.view in ("wagon", "tile"):
        raise InputError(f"{model.metadata.name} looks at wagons, and would see no hazard from the cab {camera.name}")


def open_lane(camera: CameraConfig, detector: Detector, mounting: CameraMounting | None = None) -> Lane[FrameReport]:
    refuse_wagon_model(camera, model := detector.model)
    inspector = CabInspector(camera.cab, model.classes, model.width, model.height, mounting)
    return Lane(camera.name, detector, inspector, soft_nms=True)
