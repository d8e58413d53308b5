"""Pictures for a model that comes with none: free photographs, varied and combined, and simulated scenes."""

from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from calibration.datasets.dataset import Dataset, Sample
from calibration.datasets.files import decode_jpeg
from edge.core.picture import Picture, encode_jpeg
from edge.simulator.scenes import scene
from edge.sources.files import read_picture

CALIBRATION_PICTURES = 200
JUDGING_PICTURES = 300

# All are in scikit-image's wheel, and CC0 or in the public domain, so that a model file may embed them.
_SUBJECTS = ("astronaut.png", "camera.png", "chelsea.png", "coffee.png")
_BACKGROUNDS = ("rocket.jpg", "brick.png", "grass.png", "gravel.png", "coins.png", "clock_motion.png")
_SIZES = ((640, 480), (640, 360), (640, 640), (640, 428), (480, 640))


def built_in_dataset() -> Dataset:
    samples = [
        Sample(f"built-in {_KINDS[seed % len(_KINDS)].__name__.strip('_')} {seed}", partial(_draw, seed))
        for seed in range(CALIBRATION_PICTURES + JUDGING_PICTURES)
    ]
    return Dataset("built-in pictures", samples[CALIBRATION_PICTURES:], samples[:CALIBRATION_PICTURES], built_in=True)


def _draw(seed: int) -> Picture:
    return decode_jpeg(_jpeg(seed))


@cache
def _jpeg(seed: int) -> bytes:
    """Kept, since calibration reads a picture several times. Real pictures have JPEG's marks too."""
    random = np.random.default_rng(seed)
    width, height = _SIZES[random.integers(len(_SIZES))]
    pixels = _as_photographed(random, _KINDS[seed % len(_KINDS)](random, width, height))
    return encode_jpeg(pixels, int(random.integers(70, 96)))


def _scene(random: Generator, width: int, height: int) -> np.ndarray:
    return scene(int(random.integers(1 << 31)), width, height)


def _photograph(random: Generator, width: int, height: int, names: tuple[str, ...] = _SUBJECTS) -> np.ndarray:
    """A part of one, zoomed, tilted and perhaps mirrored."""
    pixels = _pixels_of(names[random.integers(len(names))])
    size, wanted = np.array(pixels.shape[1::-1]), np.array([width, height])
    zoom = (wanted / size).max() * random.uniform(0.8, 1.4)
    # Warping does not average, so the photograph is first brought to scale.
    pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    centre = size * zoom / 2 + np.abs(size * zoom - wanted) * random.uniform(-0.5, 0.5, 2)
    warp = cv2.getRotationMatrix2D(centre.tolist(), random.normal(0, 5), 1)
    warp[:, 2] += wanted / 2 - centre
    pixels = cv2.warpAffine(pixels, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
    return _tinted(random, cv2.flip(pixels, 1) if random.random() < 0.5 else pixels)


def _mosaic(random: Generator, width: int, height: int) -> np.ndarray:
    canvas = np.empty((height, width, 3), np.uint8)
    for band in _cut(random, canvas, axis=0):
        for tile in _cut(random, band, axis=1):
            names = _SUBJECTS if random.random() < 0.7 else _BACKGROUNDS
            tile[:] = _photograph(random, tile.shape[1], tile.shape[0], names)
    return canvas


def _collage(random: Generator, width: int, height: int) -> np.ndarray:
    """Small subjects, blended into a scene or a background."""
    canvas = (
        _scene(random, width, height) if random.random() < 0.5 else _photograph(random, width, height, _BACKGROUNDS)
    )
    for side in sorted(random.uniform(0.15, 0.6, random.integers(2, 6)) * min(width, height), reverse=True):
        across, down = (side * random.uniform(0.8, 1.2, 2)).astype(int).tolist()
        left, top = random.integers(width - across), random.integers(height - down)
        window = canvas[top : top + down, left : left + across]
        opacity = np.minimum(8 * np.outer(np.hanning(down), np.hanning(across)) ** 0.7, 1).astype(np.float32)
        window[:] = cv2.blendLinear(_photograph(random, across, down), window, opacity, 1 - opacity)
    return canvas


_KINDS = (_photograph, _mosaic, _scene, _collage, _mosaic, _collage)


def _cut(random: Generator, pixels: np.ndarray, axis: int) -> list[np.ndarray]:
    count = random.integers(2, 4)
    cuts = (np.arange(1, count) + random.uniform(-0.25, 0.25, count - 1)) / count * pixels.shape[axis]
    return np.split(pixels, cuts.astype(int), axis)


def _tinted(random: Generator, pixels: np.ndarray) -> np.ndarray:
    """The photographs are few, and mostly brown or grey, so their colours are mixed anew."""
    mixing = np.eye(3)[random.permutation(3)] if random.random() < 0.25 else np.eye(3)
    saturation = random.uniform(0.6, 1.5)
    mixing = saturation * mixing + (1 - saturation) / 3
    return cv2.transform(pixels, mixing * random.lognormal(0, 0.12, (3, 1)))


def _as_photographed(random: Generator, pixels: np.ndarray) -> np.ndarray:
    """In some light, and through a lens and a camera that blur or sharpen."""
    levels = (np.arange(256) / 255) ** random.lognormal(0, 0.25)
    levels = (levels - 0.45) * random.uniform(0.75, 1.35) + random.uniform(0.37, 0.53)
    pixels = cv2.LUT(pixels, (levels.clip(0, 1) * 255).round().astype(np.uint8))
    sharpening = random.uniform(-1, 1.5)
    return cv2.addWeighted(pixels, 1 + sharpening, cv2.GaussianBlur(pixels, (5, 5), 1), -sharpening, 0)


@cache
def _pixels_of(name: str) -> np.ndarray:
    return read_picture(Path(str(files("skimage") / "data" / name))).pixels
