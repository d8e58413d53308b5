"""A decoder's own YUV planes as a picture. Scaling them first leaves few pixels to convert."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.core.picture import Picture, Planes, Region

BT601 = (0.299, 0.114)
"""The weights of red and blue in the luma of standard-definition and untagged video."""
BT709 = (0.2126, 0.0722)
"""The weights of red and blue in the luma of high-definition video."""


def yuv_to_bgr_matrix(weights: tuple[float, float], full_range: bool) -> np.ndarray:
    """The 3x4 matrix that takes (Y, U, V, 1) to (B, G, R)."""
    red, blue = weights
    green = 1 - red - blue
    from_u, from_v = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, from_u, 0], [1, -from_u * blue / green, -from_v * red / green], [1, 0, from_v]])
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    black = (0 if full_range else 16, 128, 128)
    return np.column_stack([matrix, -matrix @ black]).astype(np.float32)


class YuvPicture(Picture):
    """`chroma` is the U and V planes, or one plane of UV pairs, at full or half size along each axis."""

    def __init__(self, luma: np.ndarray, chroma: Sequence[np.ndarray], matrix: np.ndarray) -> None:
        self.luma, self.chroma, self.matrix = luma, chroma, matrix
        self.height, self.width = luma.shape

    def render(self, region: Region, out: np.ndarray) -> None:
        size = (out.shape[1], out.shape[0])
        luma = _scale(self.luma[region.y0 : region.y1, region.x0 : region.x1], size)
        chroma = [self._scale_chroma(plane, region, size) for plane in self.chroma]
        cv2.transform(cv2.merge([luma, *chroma]), self.matrix, dst=out)

    def planes(self, region: Region) -> Planes:
        return Planes([self.luma, *self.chroma], region, self.matrix)

    def _scale_chroma(self, plane: np.ndarray, region: Region, size: tuple[int, int]) -> np.ndarray:
        step_x = 1 if plane.shape[1] == self.width else 2
        step_y = 1 if plane.shape[0] == self.height else 2
        window = plane[
            region.y0 // step_y : (region.y1 + step_y - 1) // step_y,
            region.x0 // step_x : (region.x1 + step_x - 1) // step_x,
        ]
        if step_x == step_y == 1:
            return _scale(window, size)
        if region.width >= 2 * size[0] and region.height >= 2 * size[1]:
            # Every output pixel has a chroma sample of its own, and picking it costs half as much as blending.
            return cv2.resize(window, size, interpolation=cv2.INTER_NEAREST_EXACT)
        # A region at an odd offset starts halfway through a chroma sample, so cut it at luma resolution.
        spread = cv2.resize(window, None, fx=step_x, fy=step_y, interpolation=cv2.INTER_NEAREST)
        return _scale(spread[region.y0 % step_y :, region.x0 % step_x :][: region.height, : region.width], size)


def _scale(plane: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    factor = plane.shape[1] // size[0]
    if factor % 2 and plane.shape[:2] == (size[1] * factor, size[0] * factor):
        # Shrinking by a whole odd factor, such as 1080 rows to 360, bilinear sampling lands exactly on pixels.
        return plane[factor // 2 :: factor, factor // 2 :: factor]
    return cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR)
