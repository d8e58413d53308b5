"""A strip on which the track network does not see the vehicle's own parts."""

from dataclasses import dataclass, fields, replace

import cv2
import numpy as np

from edge.cab.masks import Masks
from edge.cab.track.reader import TrackReading, read_track
from edge.cab.track.strip import CELL, COLUMNS, ROWS, Strip
from edge.core.picture import Picture

# The network's answer for a certain yes. Its negative is a certain no.
CERTAIN = 10.0


@dataclass(frozen=True, eq=False)
class MaskedStrip(Strip):
    masked: np.ndarray
    """Which of its pixels are."""

    @classmethod
    def of(cls, strip: Strip, masks: Masks) -> Strip:
        masked = masks.thickness_at(*strip.places) > 0
        if not masked.any():
            return strip
        # The strip is smoothed, which spreads a bright handrail's colour.
        masked = cv2.dilate(masked.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return cls(**{each.name: getattr(strip, each.name) for each in fields(strip)}, masked=masked)

    def cut(self, picture: Picture) -> np.ndarray:
        """Each column's usual colour stands in for what is masked, so the rails run on."""
        pixels, shown = super().cut(picture), (self.inside & ~self.masked)[self.far_row :: 2]
        ranked = np.sort(np.where(shown[..., None], pixels[self.far_row :: 2], np.uint8(255)), axis=0, kind="stable")
        if len(ranked):
            usual = ranked[shown.sum(0) // 2, np.arange(COLUMNS)]
            np.copyto(pixels, usual, where=self.masked[..., None])
        return pixels

    def read(self, cell_logits: np.ndarray, rail_logits: np.ndarray) -> TrackReading:
        """What the network makes of the stand-in does not count. `Masks.unseen_scale` says what is hidden."""
        shares = self.masked.reshape(ROWS // CELL, CELL, COLUMNS // CELL, CELL).mean(axis=(1, 3))
        touched, cell_logits, rail_logits = shares > 0, cell_logits.copy(), rail_logits.copy()
        foot, body, unreadable = cell_logits[0]
        unreadable[touched] = -CERTAIN
        # What stands behind a mask seems to have its foot at the mask's edge.
        within = cv2.erode((shares == 1).astype(np.uint8), np.ones((3, 1), np.uint8)) > 0
        foot[within] = body[within] = -CERTAIN
        between_rails = np.abs(self.offsets_m[CELL // 2 :: CELL]) <= self.span_m * 0.6
        rail_logits[0, touched[:, between_rails].any(1)] = CERTAIN
        reading = read_track(self, cell_logits, rail_logits)
        return replace(reading, plainness=reading.plainness * ~touched)
