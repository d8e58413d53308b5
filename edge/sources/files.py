"""Picture files, and pixels of any common layout, as 8-bit BGR."""

import logging
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge.core.errors import InputError
from edge.core.picture import BgrPicture

log = logging.getLogger(__name__)

PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"})
_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
# Unlike IMREAD_UNCHANGED, these flags obey the EXIF orientation.
DECODING = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
_MAX_ENCODED_BYTES = 2**31


class PictureTooLarge(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: a frame is limited to 2^30 pixels, 2^20 a side and a file of 2 GiB")


def list_pictures(folder: Path) -> list[Path]:
    """The pictures directly in `folder`, in name order, without hidden files."""
    try:
        return sorted(
            path
            for path in folder.iterdir()
            if path.suffix.lower() in PICTURE_SUFFIXES and not path.name.startswith(".") and not path.is_dir()
        )
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error


def read_picture(path: Path, bit_depth: int | None = None) -> BgrPicture:
    return BgrPicture(as_bgr(read_eight_bits(path, bit_depth)))


def read_eight_bits(path: Path, bit_depth: int | None = None) -> np.ndarray:
    """Grey or BGR."""
    pixels = read_pixels(path)
    try:
        return as_eight_bits(pixels, bit_depth)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_pixels(path: Path) -> np.ndarray:
    """Grey or BGR, as deep as the file is."""
    try:
        if path.stat().st_size >= _MAX_ENCODED_BYTES:
            raise PictureTooLarge(path)
        encoded = np.frombuffer(path.read_bytes(), np.uint8)
        pixels = cv2.imdecode(encoded, DECODING) if encoded.size else None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise PictureTooLarge(path) from error
        raise InputError(f"{path}: {error}") from error
    if pixels is None:
        raise InputError(f"{path}: not a picture, or a damaged or truncated one")
    return pixels


def as_bgr(array: np.ndarray, bit_depth: int | None = None) -> np.ndarray:
    array = as_eight_bits(array, bit_depth)
    return array if array.ndim == 3 else cv2.cvtColor(array, cv2.COLOR_GRAY2BGR)


def as_eight_bits(array: np.ndarray, bit_depth: int | None = None) -> np.ndarray:
    """Grey, BGR or BGRA pixels as 8-bit grey or BGR. `bit_depth` says how many bits of 16-bit samples are in use."""
    array = without_alpha(array)
    return to_eight_bits(array, depth_of(array, bit_depth)) if array.dtype == np.uint16 else array


def without_alpha(array: np.ndarray) -> np.ndarray:
    """HxW or HxWx3 pixels of 8 or 16 bits. Any other layout is refused by name."""
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in (1, 3, 4) or array.size == 0:
        raise InputError(f"pixels of shape {array.shape} are not grey, BGR or BGRA")
    if array.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{array.dtype} pixels are not supported: use unsigned samples of 8 or 16 bits")
    if channels == 4:
        return cv2.cvtColor(array, cv2.COLOR_BGRA2BGR)
    return array[..., 0] if array.ndim == 3 and channels == 1 else array


def demosaic(mosaic: np.ndarray, pattern: str) -> np.ndarray:
    """`pattern` names the colours of the first two pixels of the first two rows, such as RGGB."""
    if mosaic.ndim != 2:
        raise InputError("a Bayer pattern is given, but the pixels are in colour already")
    if min(mosaic.shape) < 3:  # OpenCV would return black.
        return cv2.cvtColor(mosaic, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{pattern}2BGR"))


def check_bit_depth(bit_depth: int | None) -> None:
    if bit_depth is not None and not 8 <= bit_depth <= 16:
        raise InputError(f"the bit depth must be from 8 to 16, not {bit_depth}")


def depth_of(array: np.ndarray, declared: int | None) -> int:
    """How many bits of 16-bit samples are in use: as declared, or else the fewest that a sensor could have."""
    check_bit_depth(declared)
    bits_used = int(array.max()).bit_length()
    if declared is None:
        guess = next(depth for depth in _SENSOR_DEPTHS if depth >= bits_used)
        if guess < 16:
            _warn_once_of_guess(guess)
        return guess
    if bits_used > declared:
        raise InputError(f"the pixels use {bits_used} bits, but the bit depth is given as {declared}")
    return declared


def to_eight_bits(array: np.ndarray, bit_depth: int) -> np.ndarray:
    return cv2.convertScaleAbs(array, alpha=255 / (2**bit_depth - 1))


@cache
def _warn_once_of_guess(bit_depth: int) -> None:
    log.warning("16-bit pixels fit in %d bits and are scaled as such; give the bit depth to be sure", bit_depth)
