"""One camera's geometry from frame to frame: its mounting, its lens, its masks and the corridor."""

from dataclasses import replace
from typing import Any

from edge.cab.geometry.corridor import Corridor, CorridorTracker
from edge.cab.geometry.ground import Ground, rail_centres_m
from edge.cab.geometry.lens import Lens
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.masks import MaskedPicture, Masks, under_bonnet
from edge.cab.track.reader import LEAST_SPAN_PX
from edge.config import CabConfig
from edge.core.picture import Frame

SETTINGS = "gauge_m", "field_of_view_deg", "vehicle_width_m", "margin_m"


class Survey:
    def __init__(self, config: CabConfig, remembered: CameraMounting | None = None) -> None:
        self.lens = Lens(config, remembered.filling_m if remembered else None)
        self._config = config
        self._corridors = CorridorTracker(config, remembered)
        self._size = 16, 9
        self.masks: Masks | None = None
        self.is_track_masked = False
        """A mask lies over the track ahead, where the mounting says that it is."""
        self._masks_judged_by: CameraMounting | None = None
        self._bonnet_rows = 0.0

    def update(self, frame: Frame) -> Corridor:
        self._size = frame.picture.width, frame.picture.height
        self._corridors.use_field_of_view(self.lens.degrees)
        if not self._config.masks:
            return self._corridors.update(frame)
        if not self.masks or self.masks.size != self._size:
            self.masks, self._masks_judged_by = Masks(self._config, *self._size), None
        corridor = self._corridors.update(replace(frame, picture=MaskedPicture(frame.picture, self.masks)))
        if (mounting := self._corridors.calibration.best_guess) is not self._masks_judged_by:
            self._masks_judged_by, usual = mounting, self._usual_ground()
            self._bonnet_rows = self.masks.bonnet_rows(usual)
            self.is_track_masked = self.masks.hide_track_ahead(usual, LEAST_SPAN_PX / rail_centres_m(self._config))
        return under_bonnet(corridor, self._bonnet_rows)

    @property
    def mounting(self) -> CameraMounting | None:
        learnt = self._corridors.calibration.learnt
        return learnt and learnt.model_copy(update={"filling_m": self.lens.filling_m})

    def status(self) -> dict[str, dict[str, Any]]:
        config, ground = self._config, self._usual_ground()
        status = {
            key: {"value": getattr(config, key), "source": "set" if key in config.model_fields_set else "assumed"}
            for key in SETTINGS
        }
        status["field_of_view_deg"] = {"value": round(self.lens.degrees, 2), "source": self.lens.source}
        mounting = {
            "camera_height_m": ground.camera_height_m,
            "camera_offset_m": ground.camera_offset_m,
            "horizon": ground.horizon / ground.height,
        }
        source = "learnt" if self.mounting else "assumed"
        return status | {key: {"value": round(value, 2), "source": source} for key, value in mounting.items()}

    def _usual_ground(self) -> Ground:
        return Ground.under(self._corridors.calibration.best_guess, self._corridors.config, *self._size)
