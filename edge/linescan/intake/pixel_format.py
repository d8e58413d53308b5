"""Turns a source's pixels into upright 8-bit lines."""

import cv2
import numpy as np

from edge.config import CameraConfig
from edge.linescan.intake.feed import Lines
from edge.sources.files import demosaic, depth_of, to_eight_bits, without_alpha


class PixelConverter:
    """Keeps to one bit depth: guessed afresh for each block, it would make the dark ones bright."""

    def __init__(self, camera: CameraConfig) -> None:
        self._declared_depth, self._scan = camera.bit_depth, camera.scan
        self._depth = 0
        self.flips = camera.scan.top == "last"

    def learn_depth(self, pixels: np.ndarray) -> None:
        if pixels.dtype == np.uint16:
            self._depth = max(self._depth, depth_of(pixels, self._declared_depth))

    def convert(self, pixels: np.ndarray, rows_are_lines: bool) -> Lines:
        pixels, earlier_depth = without_alpha(pixels), self._depth
        self.learn_depth(pixels)
        if pixels.dtype == np.uint16:
            pixels = to_eight_bits(pixels, self._depth)
        if self._scan.bayer:
            pixels = demosaic(pixels, self._scan.bayer)
        if self.flips:
            pixels = cv2.flip(pixels, 1 if rows_are_lines else 0)
        if rows_are_lines:
            pixels = pixels.swapaxes(0, 1)
        doubt = "bit_depth_changed" if 0 < earlier_depth < self._depth else None
        return Lines(pixels.shape[1], pixels, doubt)


def lies_on_end(pixels: np.ndarray) -> bool:
    """Whether upright pixels are a view of memory in which each line is a row."""
    return pixels.strides[0] < pixels.strides[1]


def with_lines_as_columns(pixels: np.ndarray) -> np.ndarray:
    return cv2.transpose(pixels.swapaxes(0, 1)) if lies_on_end(pixels) else pixels
