"""A folder of blocks: cut from an upright strip, or with rows as lines, as a camera saves them."""

import logging
import threading
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge.config import CameraConfig
from edge.core.errors import InputError
from edge.linescan.intake.feed import Feed, Lines
from edge.linescan.intake.joins import Joins
from edge.linescan.intake.numbering import in_order
from edge.linescan.intake.pixel_format import PixelConverter
from edge.sources.files import read_pixels

log = logging.getLogger(__name__)

SAMPLED_PAIRS = 6


class BlockFolder(Feed):
    def __init__(self, paths: list[Path], camera: CameraConfig) -> None:
        folder = paths[0].parent
        self._paths = in_order(paths)
        self.converter = PixelConverter(camera)
        joins, sizes = Joins(), Counter[tuple[int, ...]]()
        for pair in self._sample():
            for pixels in pair:
                self.converter.learn_depth(pixels)
                sizes[pixels.shape[:2]] += 1
            joins.add(*pair)
        if not sizes:
            raise InputError(f"{folder}: its blocks are not pictures, or are damaged")
        self.rows_are_lines = joins.rows_are_lines if camera.scan.lines == "auto" else camera.scan.lines == "rows"
        across = 1 if self.rows_are_lines else 0
        usual = max(sizes, key=lambda size: (sizes[size], size))
        self._line_px, self._usual_count = usual[across], usual[1 - across]
        if 2 * sum(times for size, times in sizes.items() if size[across] == self._line_px) <= sizes.total():
            raise InputError(f"{folder}: its pictures differ in size, so they are not blocks of one strip; name one")

    def _sample(self) -> Iterator[list[np.ndarray]]:
        """Neighbours from all along the strip, with those that cannot be read left out."""
        paths = [path for path in self._paths if path]
        for index in np.unique(np.linspace(0, max(len(paths) - 2, 0), SAMPLED_PAIRS).round().astype(int)):
            readable = []
            for path in paths[index : index + 2]:
                with suppress(InputError):
                    readable.append(read_pixels(path))
            if readable:
                yield readable

    def read(self, stop: threading.Event) -> Generator[Lines, None, None]:
        for path in self._paths:
            pixels = self._read(path) if path else None
            if pixels is None:
                yield Lines(self._usual_count, None)
                continue
            try:
                lines = self.converter.convert(pixels, self.rows_are_lines)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            yield lines

    def _read(self, path: Path) -> np.ndarray | None:
        try:
            pixels = read_pixels(path)
        except InputError as error:
            log.warning("%s", error)
            return None
        if (line_px := pixels.shape[1 if self.rows_are_lines else 0]) != self._line_px:
            log.warning("%s: its lines have %d pixels, and the other blocks' have %d", path, line_px, self._line_px)
            return None
        return pixels
