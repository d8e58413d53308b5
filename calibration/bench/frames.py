"""A picture at another size, stored as a camera or as OpenCV would deliver it."""

import cv2
import numpy as np

from edge.core.picture import BgrPicture, Picture
from edge.sources.yuv import BT601, YuvPicture, yuv_to_bgr_matrix


def as_bgr(pixels: np.ndarray, size: tuple[int, int]) -> Picture:
    return BgrPicture(cv2.resize(pixels, size))


def as_nv12(pixels: np.ndarray, size: tuple[int, int]) -> Picture:
    width, height = size
    stored = cv2.cvtColor(cv2.resize(pixels, size), cv2.COLOR_BGR2YUV_I420)
    pairs = np.dstack(list(stored[height:].reshape(2, height // 2, width // 2)))
    return YuvPicture(stored[:height], [pairs], yuv_to_bgr_matrix(BT601, full_range=False))
