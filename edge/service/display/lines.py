"""A line-scan camera's newest lines, and what they say of its exposure and focus."""

import math
from collections import deque
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.core.picture import Region
from edge.linescan.parts import Block
from edge.linescan.spool import Spool
from edge.linescan.verdicts.results import reduced
from edge.service.display.view import as_url

SIZE = 1280, 320
# Of each camera. While a train passes, they are the same memory as its lines that wait for the detector.
MAX_BYTES = 24e6
BLACK = 12
BURNT = 250
# Too dark if a twentieth of the picture does not reach this grey level.
LEAST_BRIGHT = 60
# Too bright if more than this share of it is burnt out. The sky behind a train may well be.
MOST_BURNT = 0.5
# The focus is judged at this many places along the lines,
PLACES = 24
# on the mean of this many lines at each, which has less noise.
AVERAGED = 4
# An edge's step is measured over this many pixels,
EDGE_SPAN = 21
# and must be this many grey levels.
LEAST_STEP = 30


class NewestLines:
    """The camera's thread adds to it, and any other may read `blocks`."""

    def __init__(self) -> None:
        self.blocks: deque[Block] = deque()
        self._most = 0.0

    def add(self, block: Block) -> None:
        if block.pixels is not None:
            self._most = min(len(block.pixels) * SIZE[0] / SIZE[1], MAX_BYTES * block.length / block.pixels.nbytes)
        self.blocks.append(block)
        while len(self.blocks) > 1 and block.end - self.blocks[0].end >= self._most:
            self.blocks.popleft()


def lines_picture(blocks: list[Block]) -> dict[str, Any]:
    strip = Spool(Path(), math.inf, 0)
    for block in blocks:
        strip.append(block)
    if not strip.height:
        return {}
    start = max(blocks[0].start, strip.width - strip.height * SIZE[0] // SIZE[1])
    pixels = reduced(strip, Region(start, 0, strip.width, strip.height), SIZE).pixels
    came = [block.pixels for block in blocks if block.pixels is not None]
    return {"image": as_url(pixels), "exposure": exposure_of(came), "edge_px": edge_width_px(came)}


def exposure_of(blocks: list[np.ndarray]) -> dict[str, Any]:
    grey = np.hstack(_samples(blocks, 1))
    burnt = float(np.mean(grey >= BURNT))
    words = "too dark" if np.percentile(grey, 95) < LEAST_BRIGHT else "too bright" if burnt > MOST_BURNT else "good"
    return {"words": words, "level": float(grey.mean()), "black": float(np.mean(grey <= BLACK)), "burnt": burnt}


def edge_width_px(blocks: list[np.ndarray]) -> float | None:
    """Of the sharpest edges across a line, where the train's speed adds no blur. None if there is no edge."""
    lines = np.column_stack([each.mean(axis=1) for each in _samples(blocks, AVERAGED)])
    if len(lines) < EDGE_SPAN:
        return None
    slopes = np.abs(np.diff(lines, axis=0))
    steps = cv2.morphologyEx(lines, cv2.MORPH_GRADIENT, np.ones((EDGE_SPAN, 1), np.uint8))
    steepest = slopes.argmax(axis=0), np.arange(lines.shape[1])
    is_edge = steps[steepest] >= LEAST_STEP
    return float(np.median(steps[steepest][is_edge] / slopes[steepest][is_edge])) if is_edge.any() else None


def _samples(blocks: list[np.ndarray], lines: int) -> list[np.ndarray]:
    """So many lines in grey, from each of the places."""
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    places = np.linspace(0, starts[-1] - 1, PLACES).astype(int)
    return [
        np.atleast_3d(blocks[index][:, place - starts[index] :][:, :lines]).mean(axis=2, dtype=np.float32)
        for place, index in zip(places, np.searchsorted(starts, places, side="right") - 1, strict=True)
    ]
