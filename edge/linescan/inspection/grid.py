"""Where the tiles lie. The grid runs along the whole train and takes no notice of wagons."""

import math

import numpy as np

from edge.core.picture import Region

# What is too large for one layer's tiles is still a quarter of a tile tall in the next layer's.
MAX_REDUCTION = 4
# The tallest object, as a share of the strip's height: a person is 2 m at most, and a camera sees 3.3 m or more.
TALLEST_OBJECT = 0.6


def spread(length: int, size: int, overlap: float) -> list[int]:
    """The starts of the fewest windows of `size` that cover `length` and overlap by at least that fraction."""
    spare = max(0, length - size)
    steps = math.ceil(spare / stride(size, overlap))
    return np.linspace(0, spare, steps + 1).round().astype(int).tolist()


def stride(size: int, overlap: float) -> int:
    return max(1, size - round(size * overlap))


def reductions(strip_height: int, tile_height: int) -> list[float]:
    """Full resolution, and where a tile is too small to show a person, steps down to the strip's whole height."""
    whole = strip_height / tile_height
    steps = math.ceil(math.log(whole, MAX_REDUCTION)) if whole * TALLEST_OBJECT > 1 else 0
    return [1.0] + [whole ** (step / steps) for step in range(1, steps + 1)]


class Layer:
    """The tiles of one reduction, column by column."""

    def __init__(self, start: int, strip_height: int, width: int, height: int, overlap: float) -> None:
        self.start = self.next_x = self.covered = start
        self.width, self.height = width, min(height, strip_height)
        self._stride = stride(width, overlap)
        self._tops = spread(strip_height, self.height, overlap)

    def take_column(self, last_line: int) -> list[Region]:
        """The train's last column moves back to end with it."""
        self.covered = min(self.next_x + self.width, last_line)
        x = max(self.start, self.covered - self.width)
        self.next_x += self._stride
        return [Region(x, y, self.covered, y + self.height) for y in self._tops]
