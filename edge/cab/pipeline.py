"""Takes one cab camera's frames through its networks and its inspector, for the service and for every command."""

from collections import deque

from edge.cab.geometry.mounting import CameraMounting
from edge.cab.inspector import CabInspector
from edge.cab.report import FrameReport
from edge.config import CameraConfig
from edge.core.errors import InputError
from edge.core.picture import Frame, Region
from edge.model.file import ModelFile
from edge.model.model_set import ModelSet


def vet_model(camera: CameraConfig, model: ModelFile) -> None:
    if model.metadata.view in ("wagon", "tile"):
        raise InputError(f"{model.metadata.name} looks at wagons, and would see no hazard from the cab {camera.name}")


class CabPipeline:
    """Cameras may share a detector, if their frames finish in the order in which they were started."""

    def __init__(self, camera: CameraConfig, models: ModelSet, mounting: CameraMounting | None = None) -> None:
        self._camera = camera
        self.detector = models.detector(camera)
        vet_model(camera, model := self.detector.model)
        self.inspector = CabInspector(camera.cab, model.classes, model.width, model.height, mounting)
        self._started: deque[tuple[Frame, list[Region]]] = deque()

    def use_models(self, models: ModelSet) -> None:
        """With no frame in flight. Tracks and their alarms carry on."""
        self.detector = models.detector(self._camera)
        model = self.detector.model
        self.inspector.use_model(model.classes, model.width, model.height)

    def start(self, frame: Frame) -> None:
        early = self.inspector.early_views(frame)
        self._submit(frame, early)
        # The detector is at work while the rails are followed.
        late = self.inspector.follow_track(frame)
        self._submit(frame, late)
        self._started.append((frame, early + late))

    def finish(self) -> tuple[Frame, FrameReport]:
        frame, regions = self._started.popleft()
        return frame, self.inspector.inspect(frame, regions, [self.detector.collect() for _ in regions])

    def inspect(self, frame: Frame) -> FrameReport:
        """One frame from start to end."""
        self.start(frame)
        return self.finish()[1]

    def _submit(self, frame: Frame, regions: list[Region]) -> None:
        for region in regions:
            self.detector.submit(frame.picture, region, soft_nms=True)
