"""A video of frames with their records drawn on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.cab.drawing import draw
from edge.config import CabConfig
from edge.core.errors import InputError
from edge.core.motion import KMH_PER_MPS
from edge.core.picture import Frame, Picture, SquarePicture
from edge.core.wording import clock


def annotated(picture: Picture, record: dict[str, Any], config: CabConfig, notes: Sequence[str] = ()) -> np.ndarray:
    """The picture with its record drawn on it, in square pixels, which every viewer shows in the right shape."""
    square = SquarePicture(picture)
    objects = [each | {"box": square.from_stored(each["box"]).tolist()} for each in record["objects"]]
    rails = record["rails"] and {side: square.from_stored(record["rails"][side]) for side in ("left", "right")}
    pixels = square.to_bgr()
    draw(pixels, record | {"objects": objects, "rails": rails}, config, notes)
    return pixels


def frame_notes(frame: Frame) -> list[str]:
    """Its time in the recording, and the speed if that is known."""
    speed_mps = frame.motion.speed_mps
    return [clock(frame.time, tenths=True), "" if speed_mps is None else f"{speed_mps * KMH_PER_MPS:.0f} km/h"]


class AnnotatedVideo:
    """It takes the size of its first frame."""

    def __init__(self, path: Path, fps: float, config: CabConfig, caption: str = "") -> None:
        self._path, self._config, self._caption = path, config, caption
        # MPEG-4 cannot state a rate with many decimals, and it is the one encoder in every OpenCV wheel.
        self._fps = max(round(fps, 2), 0.01)
        self._writer = cv2.VideoWriter()
        self._size = 0, 0

    def add(self, frame: Frame, record: dict[str, Any], caption: str = "") -> None:
        pixels = annotated(frame.picture, record, self._config, [*frame_notes(frame), caption or self._caption])
        if not self._writer.isOpened():
            self._size = pixels.shape[1], pixels.shape[0]
            if not self._writer.open(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, self._size):
                raise InputError(f"{self._path}: cannot write a video there")
        self._writer.write(pixels if pixels.shape[1::-1] == self._size else cv2.resize(pixels, self._size))

    def close(self) -> None:
        self._writer.release()


def frame_rate(times: list[float]) -> float:
    """Of the frames at these times. A single picture counts as one a second."""
    span_s = times[-1] - times[0] if times else 0
    return (len(times) - 1) / span_s if span_s else 1.0
