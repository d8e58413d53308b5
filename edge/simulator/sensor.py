"""What stands between the scenery and a ride's picture: the headlamp's beam, rain, the lens and the sensor's noise."""

import cv2
import numpy as np

from edge.simulator.camera import Camera
from edge.simulator.view import RideView

_BEAM_RADIANS = 0.33
_SPARE_PX = 64


class Sensor:
    def __init__(self, random: np.random.Generator, camera: Camera) -> None:
        right = (np.arange(camera.width, dtype=np.float32) - camera.vanishing_px) / camera.focal_px
        down = (np.arange(camera.height, dtype=np.float32)[:, None] - camera.horizon_px) / camera.focal_px
        beam = 0.25 + 0.75 * np.exp(-(right**2 + (down - 0.05) ** 2) / _BEAM_RADIANS**2)
        self._beam = cv2.merge([cv2.convertScaleAbs(beam, alpha=warmth) for warmth in (225, 245, 255)])
        # Fresh noise would cost as much as the rest of the frame, so each frame takes another part of this.
        grain = random.standard_normal((camera.height + _SPARE_PX, camera.width + _SPARE_PX), np.float32)
        self._grain = cv2.merge([cv2.convertScaleAbs(grain, alpha=32, beta=128)] * 3)
        self._drops = random.random((30, 3))

    def expose(self, canvas: np.ndarray, view: RideView, random: np.random.Generator) -> np.ndarray:
        height, width = canvas.shape[:2]
        if view.scenario.rain and not view.is_underground:
            self._rain(canvas, view, random)
        if view.is_dark:
            canvas = cv2.multiply(canvas, self._beam, scale=1.3 / 255)
        x, y = random.integers(_SPARE_PX, size=2)
        spread = 4.0 if view.is_dark else 1.5
        soft = cv2.GaussianBlur(canvas, (3, 3), 0.6)
        return cv2.addWeighted(soft, 1, self._grain[y : y + height, x : x + width], spread / 32, -4 * spread)

    def _rain(self, canvas: np.ndarray, view: RideView, random: np.random.Generator) -> None:
        size = np.array(canvas.shape[1::-1])
        starts = random.random((500, 2)) * size
        # Rain streams out from where the train is heading, as it falls.
        ends = starts + (starts - (view.camera.vanishing_px, view.camera.horizon_px)) * 0.04 + (0, size[1] * 0.02)
        streaked = canvas.copy()
        cv2.polylines(streaked, list(np.stack([starts, ends], axis=1).astype(np.int32)), False, (200, 196, 192))
        cv2.addWeighted(canvas, 0.7, streaked, 0.3, 0, canvas)
        # Drops creep down the windscreen, and each shows what is behind it blurred and upside down.
        for x, y, bulk in self._drops:
            side = int(size[0] * (0.01 + 0.02 * bulk)) + 3
            x0, y0 = (np.array([x, (y + view.travelled_m * 0.002 * bulk) % 1]) * (size - side)).astype(int)
            window = canvas[y0 : y0 + side, x0 : x0 + side]
            share = np.minimum(2 * np.outer(np.hanning(side), np.hanning(side)), 1).astype(np.float32)
            window[...] = cv2.blendLinear(cv2.blur(window[::-1], (side // 3,) * 2), window, share, 1 - share)
