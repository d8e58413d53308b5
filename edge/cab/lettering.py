"""Puts writing on a picture, where it covers no other writing and, if there is room, no hazard."""

import logging
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge.core.picture import Region

log = logging.getLogger(__name__)

Colour = tuple[int, int, int]

FONT = cv2.FONT_HERSHEY_SIMPLEX
# Of letters of size 1.
CAPITAL_PX = 22
EM_PX = 28
PAD_PX = 12
BANNER_PX = 120
STATE_SIZE = 2.6
WHAT_SIZE = 1.5
WORDS_SIZE = 1.1
ADVICE_SIZE = 1.6
LABEL_SIZE = 1.0
FOOTER_SIZE = 1.1
# A label is tried in so many rows above and below its box.
LABEL_ROWS = 6


class Banner(NamedTuple):
    state: str
    what: str
    words: str
    advice: str


def writable(text: str) -> bool:
    """OpenCV has letters for ASCII. Any other script needs one of the system's fonts."""
    return text.isascii() or bool(_font_file(_foreign(text)))


def _foreign(text: str) -> frozenset[str]:
    return frozenset(letter for letter in text if not letter.isascii())


@cache
def _font_file(letters: frozenset[str]) -> str | None:
    pattern = ":scalable=true:charset=" + " ".join(f"{ord(letter):x}" for letter in sorted(letters | set("0m")))
    files = []
    with suppress(OSError):
        files = subprocess.run(["fc-list", "-f", "%{file}\\n", pattern], capture_output=True).stdout.splitlines()
    if not files:
        log.warning("no installed font has the letters %s, so they are not drawn", "".join(sorted(letters)))
        return None
    return os.fsdecode(min(files, key=lambda file: (b"Sans" not in file, b"Bold" not in file, len(file), file)))


@lru_cache(32)
def _font(letters: frozenset[str], size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(letters) or "", max(size_px, 1))


def overlap(a: Region, b: Region) -> bool:
    return a.x0 < b.x1 and b.x0 < a.x1 and a.y0 < b.y1 and b.y0 < a.y1


class Lettering:
    """Sizes are for 1080 rows, and are multiplied by `scale`."""

    def __init__(self, pixels: np.ndarray, scale: float, hazards: Sequence[Region]) -> None:
        self._pixels, self._scale, self._hazards = pixels, scale, hazards
        self._height, self._width = pixels.shape[:2]
        self._pad = round(PAD_PX * scale)
        self._top = 0
        self.taken: list[Region] = []

    def banner(self, banner: Banner, ground: Colour, ink: Colour) -> None:
        """Along the upper edge. If a hazard is there, it goes above the footer, unless one is there too."""
        down, foot = round(BANNER_PX * self._scale), min((each.y0 for each in self.taken), default=self._height)
        places = Region(0, 0, self._width, down), Region(0, foot - down, self._width, foot)
        self._fill(place := next(filter(self._is_free, places), places[0]), ground)
        self._top = down if place.y0 == 0 else 0

        def write(text: str, size: float, x: int, middle: float) -> None:
            self._write(text, size, x, round(place.y0 + middle * down + self._extent(text, size)[1] / 2), ink)

        gap = 3 * self._pad
        x = gap + self._extent(banner.state, STATE_SIZE)[0] + gap
        advice_x = self._width - gap - self._extent(banner.advice, ADVICE_SIZE)[0]
        write(banner.state, STATE_SIZE, gap, 0.5)
        lines = [(banner.what, WHAT_SIZE, 0.32), (banner.words, WORDS_SIZE, 0.73)]
        for text, size, middle in lines if banner.what else [(banner.words, WHAT_SIZE, 0.5)]:
            fit = (advice_x - gap - x) / max(self._extent(text, size)[0], 1)
            write(text, size * min(max(fit, 0.1), 1), x, middle)
        write(banner.advice, ADVICE_SIZE, advice_x, 0.5)

    def footer(self, notes: Sequence[str], ground: Colour, ink: Colour) -> None:
        """Side by side along the lower edge, as many as fit."""
        x = 0
        for text in filter(writable, filter(None, notes)):
            across, up = self._extent(text, FOOTER_SIZE)
            place = Region(x, self._height - up - 2 * self._pad, x + across + 3 * self._pad, self._height)
            if place.x1 <= self._width:
                self._fill(place, ground)
                self._write(text, FOOTER_SIZE, x + 3 * self._pad // 2, self._height - self._pad, ink)
                x = place.x1

    def inset(self, picture: np.ndarray, frame: Colour) -> None:
        rim, y0 = max(self._pad // 2, 1), self._top + self._pad
        across, down = picture.shape[1] + 2 * rim, picture.shape[0] + 2 * rim
        corners = (Region(x0, y0, x0 + across, y0 + down) for x0 in (self._pad, self._width - self._pad - across))
        if place := next(filter(self._is_free, corners), None):
            self._fill(place, frame)
            self._pixels[place.y0 + rim : place.y1 - rim, place.x0 + rim : place.x1 - rim] = picture

    def label(self, text: str, box: Region, ground: Colour, ink: Colour) -> None:
        """As near to the box as there is room, with a line to it. It is left out if there is none."""
        (across, up), pad = self._extent(text, LABEL_SIZE), 2 * self._pad // 3
        if not (place := next(filter(self._is_free, self._around(box, across + 2 * pad, up + 2 * pad)), None)):
            return
        edge_x = min(max((box.x0 + box.x1) // 2, place.x0), place.x1)
        ends = (edge_x, place.y1 if place.y1 <= box.y0 else place.y0), ((box.x0 + box.x1) // 2, box.y0 - 2)
        if place.y0 >= box.y1:
            ends = ends[0], (ends[1][0], box.y1 + 2)
        covered = [(window := self._pixels[each.y0 : each.y1, each.x0 : each.x1], window.copy()) for each in self.taken]
        cv2.line(self._pixels, *ends, ground, max(round(2 * self._scale), 1), cv2.LINE_AA)
        for window, before in covered:
            window[...] = before
        self._fill(place, ground)
        self._write(text, LABEL_SIZE, place.x0 + pad, place.y1 - pad, ink)

    def _around(self, box: Region, across: int, down: int) -> Iterator[Region]:
        middle, gap = (box.x0 + box.x1) // 2, self._pad // 2
        for row in range(LABEL_ROWS):
            reach = self._pad + row * (down + gap)
            for y0 in (box.y0 - reach - down, box.y1 + reach):
                for x0 in (middle - across // 2, middle - gap, middle - across + gap):
                    x0 = max(min(x0, self._width - across), 0)
                    yield Region(x0, y0, x0 + across, y0 + down)

    def _is_free(self, place: Region) -> bool:
        is_inside = min(place) >= 0 and place.x1 <= self._width and place.y1 <= self._height
        return is_inside and not any(overlap(place, each) for each in (*self.taken, *self._hazards))

    def _fill(self, place: Region, colour: Colour) -> None:
        cv2.rectangle(self._pixels, place[:2], (place.x1 - 1, place.y1 - 1), colour, cv2.FILLED)
        self.taken.append(place)

    def _extent(self, text: str, size: float) -> tuple[int, int]:
        """Its width, and the height of a capital."""
        scale = size * self._scale
        if text.isascii():
            across = cv2.getTextSize(text, FONT, scale, self._weight(size))[0][0]
        else:
            across = round(_font(_foreign(text), round(EM_PX * scale)).getlength(text))
        return across, round(CAPITAL_PX * scale)

    def _write(self, text: str, size: float, x: int, y: int, ink: Colour) -> None:
        """`y` is the base line."""
        if text.isascii():
            cv2.putText(self._pixels, text, (x, y), FONT, size * self._scale, ink, self._weight(size), cv2.LINE_AA)
            return
        em = round(EM_PX * size * self._scale)
        top = max(y - em, 0)
        if (rows := self._pixels[top : y + em]).size:
            image = Image.fromarray(rows)
            ImageDraw.Draw(image).text((x, y - top), text, ink, _font(_foreign(text), em), anchor="ls")
            rows[...] = image

    def _weight(self, size: float) -> int:
        return max(round(2 * size * self._scale), 1)
