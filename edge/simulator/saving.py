"""Writing what the simulator draws."""

from pathlib import Path

import cv2
import numpy as np

from edge.core.errors import InputError


def make_empty_folder(path: Path) -> None:
    """Files left from another run would be read as part of this one."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            raise InputError(f"{path}: the folder is not empty; name a new one")
    except OSError as error:
        raise InputError(f"{path}: cannot make a folder there: {error.strerror}") from error


def write_picture(path: Path, pixels: np.ndarray) -> None:
    longest_px = {".png": 1_000_000, ".jpg": 65_500, ".jpeg": 65_500, ".tif": 2**20, ".tiff": 2**20}
    suffix = path.suffix.lower()
    if suffix not in longest_px:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(longest_px)}")
    if max(pixels.shape) > longest_px[suffix]:
        raise InputError(f"{path}: such a file holds {longest_px[suffix]} lines at most; name a folder instead")
    try:
        path.write_bytes(cv2.imencode(suffix, pixels)[1].data)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from error
