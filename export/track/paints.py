"""Chance, colours, noise and scraps of photographs, from which things and ground are painted."""

import math
import random
from collections.abc import Sequence

import cv2
import numpy as np

from edge.simulator.paint import Colour

TILE = 256
NOISE_TILES = 24
EARTHS = (110, 115, 120), (70, 90, 115), (50, 62, 80), (150, 160, 168), (60, 60, 62), (95, 125, 150), (170, 170, 170)
GREENS = (40, 105, 70), (35, 75, 50), (70, 140, 130), (50, 150, 100), (80, 130, 155)


class Paints(random.Random):
    def __init__(self, seed: int, photographs: Sequence[np.ndarray] = ()) -> None:
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.photographs = photographs
        self.grain = self.numbers.standard_normal((1024, 1024, 3), np.float32)
        self._tiles = [self._tile() for _ in range(NOISE_TILES)]

    def __call__(self, low: float, high: float) -> float:
        return self.uniform(low, high)

    def ratio(self, low: float, high: float) -> float:
        """As likely to be doubled as halved."""
        return low * (high / low) ** self.random()

    def odds(self, chance: float) -> bool:
        return self.random() < chance

    def side(self) -> int:
        return self.choice((-1, 1))

    def colour(self) -> Colour:
        """Most things are drab."""
        grey, strength = 15 + 225 * self.random() ** 1.4, self.random() ** 2
        return self._clipped([grey + strength * (self(0, 255) - grey) for _ in range(3)])

    def like(self, colour: Sequence[float] | np.ndarray, factor: float = 1.4) -> Colour:
        gain = self.ratio(1 / factor, factor)
        return self._clipped([each * gain * self(0.93, 1.07) for each in colour[:3]])

    def earth(self) -> Colour:
        return self.like(self.choice(EARTHS))

    def green(self) -> Colour:
        return self.like(self.choice(GREENS))

    def noise_at(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """With a deviation of 1, and blotches about 1 across."""
        xs, ys = xs * 12 + self(0, TILE), ys * 12 + self(0, TILE)
        return cv2.remap(self.choice(self._tiles), xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def noise(self, width: int, height: int, across: float, down: float) -> np.ndarray:
        """With blotches of about this many pixels."""
        matrix = np.array([[12 / across, 0, self(0, TILE)], [0, 12 / down, self(0, TILE)]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.choice(self._tiles), matrix, (width, height), None, flags, cv2.BORDER_WRAP)

    def scrap(self, width: int, height: int, least: float = 0.08, most: float = 0.7) -> np.ndarray:
        """Part of a photograph."""
        photograph, share = self.choice(self.photographs), self.ratio(least, most)
        down, across = (max(int(each * share), 2) for each in photograph.shape[:2])
        y, x = self.randint(0, len(photograph) - down), self.randint(0, photograph.shape[1] - across)
        return cv2.resize(photograph[y : y + down, x : x + across], (width, height))

    def surface(self, width: int, height: int, colour: Sequence[float], roughness: float) -> np.ndarray:
        """One colour, mottled by noise or by a photograph."""
        if self.photographs and self.odds(0.5):
            grey = cv2.cvtColor(self.scrap(width, height), cv2.COLOR_BGR2GRAY).astype(np.float32)
            mottle = (grey - grey.mean()) / (grey.std() + 8)
        else:
            size = self.ratio(4, 50)
            mottle = self.noise(width, height, size * self.ratio(0.5, 2), size)
        return tinted(1 + roughness * mottle, colour)

    def _tile(self) -> np.ndarray:
        frequencies = np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
        spectrum = np.fft.rfft2(self.numbers.standard_normal((TILE, TILE)))
        tile = np.fft.irfft2(spectrum / np.hypot(frequencies, 1 / 40) ** self(1.4, 3))
        return ((tile - tile.mean()) / tile.std()).astype(np.float32)

    @staticmethod
    def _clipped(values: Sequence[float]) -> Colour:
        return tuple(min(max(each, 0), 255) for each in values)


def tinted(light: np.ndarray, colour: Sequence[float]) -> np.ndarray:
    light = cv2.max(light, np.zeros_like(light))
    return cv2.merge([cv2.convertScaleAbs(light, alpha=each) for each in colour[:3]])


def mixed(below: np.ndarray, above: np.ndarray, share: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(below, above, 1 - share, share)


def turned(length: float, angle: float) -> np.ndarray:
    """A step in a picture, at an angle from straight up."""
    return np.array([length * math.sin(angle), -length * math.cos(angle)])
