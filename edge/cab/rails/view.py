"""The grey levels of a picture: all of it reduced, and the far end of the track in full detail."""

import cv2
import numpy as np

from edge.cab.grey import grey_of
from edge.cab.rails.track import Rails
from edge.core.picture import Picture, Region

# The longer side of the reduced picture.
_COARSE_PX = 640
# The detail is as fine as a picture whose longer side is this.
_FINEST_PX = 1920
# The detail's height, from the horizon down.
_DETAIL_ROWS = 160


class GreyView:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self.width, self.height = picture.width, picture.height
        self.size = max(self.width, self.height)
        self.coarse_px = max(self.size / _COARSE_PX, 1)
        self.fine_px = max(self.size / _FINEST_PX, 1)
        self.coarse = self._grey(picture.whole, self.coarse_px)
        self._detail: tuple[Region, np.ndarray] | None = None

    def focus(self, rails: Rails) -> None:
        """Take the detail from where these rails lead."""
        if self.coarse_px == 1:
            return
        column, horizon = rails.centres[-1], rails.perspective.horizon
        width = min(round(_COARSE_PX * self.fine_px), self.width)
        height = min(round(_DETAIL_ROWS * self.fine_px), self.height)
        x0 = min(max(round(column - width / 2), 0), self.width - width)
        y0 = min(max(round(horizon), 0), self.height - height)
        region = Region(x0, y0, x0 + width, y0 + height)
        self._detail = region, self._grey(region, self.fine_px)

    def sample(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Grey levels on runs of `columns`, each of which lies on one of `rows`."""
        columns, rows = columns.astype(np.float32, copy=False), rows.astype(np.float32, copy=False)
        coarse = self._picture.whole, self.coarse
        if not self._detail:
            return _sample(*coarse, columns, rows)
        region = self._detail[0]
        inside = (rows >= region.y0) & (rows < region.y1 - 1)
        inside &= (columns[:, 0] >= region.x0) & (columns[:, -1] < region.x1)
        levels = np.empty(columns.shape, np.uint8)
        for source, runs in ((self._detail, inside), (coarse, ~inside)):
            if runs.any():
                levels[runs] = _sample(*source, columns[runs], rows[runs])
        return levels

    def _grey(self, region: Region, pixel: float) -> np.ndarray:
        size = max(round(region.width / pixel), 1), max(round(region.height / pixel), 1)
        return grey_of(self._picture, region, size)


def _sample(region: Region, grey: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    x = (columns - (region.x0 - 0.5)) * (grey.shape[1] / region.width) - 0.5
    y = (rows - (region.y0 - 0.5)) * (grey.shape[0] / region.height) - 0.5
    y = np.repeat(y[:, None], x.shape[1], axis=1)
    return cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
