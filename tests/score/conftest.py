import cv2
import numpy as np
import pytest


@pytest.fixture
def folder(tmp_path):
    """With `day` of 200 pictures and `rides/夜班 1` of 20, for what is read before any work."""
    picture = cv2.imencode(".png", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
    for name, count in (("day", 200), ("rides/夜班 1", 20)):
        (tmp_path / name).mkdir(parents=True)
        for index in range(count):
            (tmp_path / name / f"{index:03}.png").write_bytes(picture)
    return tmp_path
