"""Grey levels for the rails and the checks of the picture, which need no colour."""

import cv2
import numpy as np

from edge.core.picture import Picture, Region


def grey_of(picture: Picture, region: Region, size: tuple[int, int]) -> np.ndarray:
    """`region`, scaled to this width and height. Of a decoder's planes, only the luma is touched."""
    planes = picture.planes(region)
    if not planes or len(planes.arrays) == 1:
        pixels = np.empty((size[1], size[0], 3), np.uint8)
        picture.render(region, pixels)
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    x0, y0, x1, y1 = planes.region
    # Shrinking by a whole odd factor, bilinear sampling lands exactly on pixels, and picking them is faster.
    is_picked = (x1 - x0) / size[0] % 2 == (y1 - y0) / size[1] % 2 == 1
    interpolation = cv2.INTER_NEAREST_EXACT if is_picked else cv2.INTER_LINEAR
    luma = cv2.resize(planes.arrays[0][y0:y1, x0:x1], size, interpolation=interpolation)
    gain, from_u, from_v, offset = planes.matrix[0].tolist()
    return cv2.addWeighted(luma, gain, luma, 0, offset + 128 * (from_u + from_v))
