"""Quick pictures of stripes on rough ground. Offsets are in spans from the camera."""

import cv2
import numpy as np

from edge.core.picture import BgrPicture


class Sketch:
    def __init__(self, width=640, height=360, horizon=0.45, spread=0.5, seed=0):
        self.rows = np.arange(height - 1, int(horizon * height) + 2, -1.0)
        self.spans = spread * (self.rows - horizon * height)
        grain = np.random.default_rng(seed).normal(110, 12, (height, width))
        self.grey = cv2.GaussianBlur(grain, (3, 3), 0)

    def columns(self, offset, curve=0.0, curve_from=0.0):
        """`curve` is the swing in spans after the bottom row's distance, in which `curve_from` is counted too."""
        beyond = np.maximum(self.spans[0] / self.spans - curve_from, 0)
        return self.grey.shape[1] / 2 + self.spans * (offset + curve * beyond**2)

    def stripe(self, columns, level, width=0.05):
        apart = np.abs(np.arange(self.grey.shape[1]) - columns[:, None])
        cover = np.clip(width * self.spans[:, None] / 2 + 0.5 - apart, 0, 1)
        rows = self.rows.astype(int)
        self.grey[rows] += cover * (level - self.grey[rows])

    def track(self, offset=0.0, level=220, bed=True, **course):
        """Returns the true lines, to six times the distance of the bottom row."""
        if bed:
            sleepers = 90 + 20 * np.sin(60 * self.spans[0] / self.spans)
            self.stripe(self.columns(offset, **course), sleepers[:, None], width=1.6)
        sides = [self.columns(offset + side, **course) for side in (-0.5, 0.5)]
        for columns in sides:
            self.stripe(columns, level)
        return [np.column_stack([columns, self.rows])[self.spans > self.spans[0] / 6] for columns in sides]

    @property
    def picture(self):
        return BgrPicture(cv2.cvtColor(cv2.convertScaleAbs(self.grey), cv2.COLOR_GRAY2BGR))


# The distance of a sketch's bottom row in spans, for a lens whose focal length is the picture's width.
NEAREST = 6.5


def turnout(toe, side=1, lead=16, diverging=False, level=220, seed=0, size=(640, 360)):
    """A facing switch whose toe is `toe` spans ahead, and its frog `lead` farther. Once the toe is behind, the vehicle
    has gone straight on or is `diverging`. Returns the sketch, and the lines of the through route and the branch."""
    sketch = Sketch(*size, seed=seed)
    ahead = NEAREST * sketch.spans[0] / sketch.spans
    past = max(-toe, 0) * diverging
    through = -side * (past**2 + 2 * past * ahead) / lead**2
    # The curve ends beyond the frog, and the branch runs on straight.
    along = np.maximum(ahead - toe, 0)
    curved = np.minimum(along, 1.3 * lead)
    branch = through + side * (curved**2 + 2 * curved * (along - curved)) / lead**2
    return sketch, sketch.track(through), sketch.track(branch, level, bed=False)
