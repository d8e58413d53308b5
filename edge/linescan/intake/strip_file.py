"""A whole train in one picture."""

import os
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from edge.config import CameraConfig
from edge.core.errors import InputError
from edge.linescan.intake.feed import Feed, Lines
from edge.linescan.intake.pixel_format import PixelConverter
from edge.sources.files import DECODING, PictureTooLarge, read_pixels, without_alpha

# Even, which keeps a Bayer pattern in step.
BLOCK_LINES = 256
MAX_PIXELS = 2**33
_MAX_PNG_SIDE = 1_000_000
_JPEG = b"\xff\xd8"

_LIMITS = {
    "OPENCV_IO_MAX_IMAGE_PIXELS": str(MAX_PIXELS),
    "OPENCV_IO_MAX_IMAGE_WIDTH": str(2**24),
    "OPENCV_IO_MAX_IMAGE_HEIGHT": str(2**24),
}
_UNPACK = f"""
import sys, cv2, numpy
numpy.save(sys.argv[1], cv2.imread("/dev/stdin", None, {DECODING}), allow_pickle=False)
"""


class StripFile(Feed):
    def __init__(self, path: Path, camera: CameraConfig) -> None:
        self._pixels = _read(path)
        height, width = self._pixels.shape[:2]
        self.rows_are_lines = height > width if camera.scan.lines == "auto" else camera.scan.lines == "rows"
        self.converter = PixelConverter(camera)
        try:
            self.converter.learn_depth(without_alpha(self._pixels))
            self._lines_from(0)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def read(self, stop: threading.Event) -> Generator[Lines, None, None]:
        for start in range(0, self._pixels.shape[0 if self.rows_are_lines else 1], BLOCK_LINES):
            yield self._lines_from(start)

    def _lines_from(self, start: int) -> Lines:
        cut = slice(start, start + BLOCK_LINES)
        pixels = self._pixels[cut] if self.rows_are_lines else self._pixels[:, cut]
        return self.converter.convert(pixels, self.rows_are_lines)


def _read(path: Path) -> np.ndarray:
    try:
        with path.open("rb") as file:
            head = file.read(24)
            if head[12:16] == b"IHDR" and len(head) == 24 and max(struct.unpack(">II", head[16:])) > _MAX_PNG_SIDE:
                raise InputError(f"{path}: a PNG is limited to {_MAX_PNG_SIDE:,} lines; use TIFF or a folder of blocks")
            # This form alone holds the picture only once, but it would fill up a truncated JPEG with grey.
            if not head.startswith(_JPEG):
                with suppress(cv2.error):
                    if (pixels := cv2.imread(f"/dev/fd/{file.fileno()}", None, DECODING)) is not None:
                        return pixels
        return read_pixels(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except PictureTooLarge:
        return _read_huge(path)


def _read_huge(path: Path) -> np.ndarray:
    """OpenCV reads its limits once, as it is loaded, so it takes another process to lift them."""
    with path.open("rb") as picture, tempfile.TemporaryDirectory() as folder:
        unpacked = Path(folder, "strip.npy")
        command = [sys.executable, "-c", _UNPACK, str(unpacked)]
        child = subprocess.run(command, stdin=picture, cwd=folder, env=os.environ | _LIMITS, capture_output=True)
        if child.returncode:
            raise InputError(
                f"{path}: cannot unpack this strip: it is damaged, has over {MAX_PIXELS:,} pixels, or does not fit "
                f"into memory and {tempfile.gettempdir()}. A folder of blocks has no such limits"
            )
        return np.asarray(np.load(unpacked, mmap_mode="r"))
