"""A freight train as a line-scan camera sees it, and the truth about it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from edge.core.errors import InputError
from edge.linescan.parts import Block
from edge.simulator.freight import site
from edge.simulator.freight.bogies import BOLT_RADIUS_M, COVER_RADIUS_M, bolt_places
from edge.simulator.freight.consist import AXLE_HEIGHT_M, KINDS, Vehicle, marshal
from edge.simulator.freight.sheet import Box, Sheet, repeated
from edge.simulator.freight.side import draw_side
from edge.simulator.freight.strays import LABELS, Stray, scatter
from edge.simulator.freight.top import draw_top
from edge.simulator.freight.travel import MOTIONS, Travel
from edge.simulator.freight.truth import Labelled, TrainTruth, TrueGroup, TrueWagon
from edge.simulator.saving import make_empty_folder, write_picture

# What the first and the last pixel of a line look at: metres above the rails, or across them.
VIEWS = {"side": (5.45, -0.55), "top": (2.1, -2.1), "bogies": (1.35, -0.15)}
SIDES = ("left", "right")
_STRETCH_PX = 2**20
_LARGEST_PICTURE_PX = 2**29


@dataclass(frozen=True)
class Train:
    """The seed fixes the vehicles, what they carry and how they move, so that several cameras can see one train."""

    seed: int = 0
    wagons: int = 8
    """The locomotive counts as one."""
    view: str = "side"
    height: int = 512
    side: str = "left"
    grey: bool = False
    kinds: Sequence[str] = KINDS
    locomotive: bool = True
    objects: float = 0.0
    """Foreign objects on each wagon, on average."""
    labels: Sequence[str] = LABELS
    missing_bolts: float = 0.0
    """The chance that one side of a vehicle lacks a bolt or more."""
    motion: str = "steady"
    speed_mps: float = 10.0
    """At this speed, pixels are square."""
    background: str | None = None
    """The seed picks one if none is given."""
    changing_light: bool = True
    noise: float = 2.5
    """In grey levels."""
    lead_m: float = 12.0
    """Empty track before and after."""

    def __post_init__(self) -> None:
        for name, values, known in (
            ("view", [self.view], VIEWS),
            ("side", [self.side], SIDES),
            ("kinds", self.kinds, KINDS),
            ("labels", self.labels, LABELS),
            ("motion", [self.motion], MOTIONS),
            ("background", [self.background or "sky"], site.BACKGROUNDS),
        ):
            if not values or not set(values) <= set(known):
                given = ", ".join(map(repr, values)) or "empty"
                raise InputError(f"a train's {name} cannot be {given}; choose from {', '.join(known)}")
        for name, least, most in (
            ("seed", 0, math.inf),
            ("wagons", 1, 1000),
            ("height", 32, 8192),
            ("objects", 0, 10),
            ("missing_bolts", 0, 1),
            ("speed_mps", 0.1, 100),
            ("noise", 0, 50),
            ("lead_m", 0, 10_000),
        ):
            if not least <= getattr(self, name) <= most:
                raise InputError(f"a train's {name} must be from {least} to {most}, not {getattr(self, name)}")

    @property
    def mm_per_px(self) -> float:
        return 1000 / self._px_per_m

    @property
    def line_rate_hz(self) -> float:
        return self.speed_mps * self._px_per_m

    @property
    def lines(self) -> int:
        return math.ceil(self._travel.duration * self._px_per_m)

    def speeds_mps(self) -> np.ndarray:
        """At each line; negative while the train rolls back."""
        return self.speed_mps * self._travel.relative_speed(np.arange(self.lines) / self._px_per_m)

    @cached_property
    def truth(self) -> TrainTruth:
        return TrainTruth(tuple(map(self._true_wagon, self._vehicles)))

    def blocks(self, length: int = 256) -> Iterator[Block]:
        for start in range(0, self.lines, length):
            pixels = self.strip(start, start + length)
            yield Block(start, pixels.shape[1], pixels)

    def strip(self, start: int = 0, end: int | None = None) -> np.ndarray:
        """These lines, or all of them: 8-bit, height x lines, with blue, green and red unless it is grey."""
        end, step = self.lines if end is None else min(end, self.lines), self._stretch_lines
        pixels = np.empty((self.height, end - start, 3)[: 2 if self.grey else 3], np.uint8)
        for first in range(start - start % step, end, step):
            part = self._stretch(first)[:, max(start - first, 0) : end - first]
            pixels[:, max(first - start, 0) : first + step - start] = part
        return pixels

    def write(self, path: Path | str, block_lines: int = 1024) -> None:
        """As one picture if the path has a suffix, and otherwise as a new folder of blocks."""
        path = Path(path)
        if path.suffix:
            if self.lines * self.height > _LARGEST_PICTURE_PX:
                raise InputError(f"{path}: this train is too large for one picture; name a folder instead")
            write_picture(path, self.strip())
        else:
            make_empty_folder(path)
            for index, start in enumerate(range(0, self.lines, block_lines)):
                write_picture(path / f"{index:06}.png", self.strip(start, start + block_lines))

    @property
    def _px_per_m(self) -> float:
        return self.height / (VIEWS[self.view][0] - VIEWS[self.view][1])

    @property
    def _stretch_lines(self) -> int:
        return max(_STRETCH_PX // self.height // 256, 1) * 256

    @cached_property
    def _vehicles(self) -> list[Vehicle]:
        return marshal(self.seed, self.wagons, self.kinds, self.locomotive, self.missing_bolts)

    @cached_property
    def _travel(self) -> Travel:
        return Travel(self.seed, self.motion, self._vehicles[-1].end_m, self.lead_m)

    @cached_property
    def _site(self) -> tuple[np.ndarray, np.ndarray, site.Exposure]:
        background = self.background or site.BACKGROUNDS[np.random.default_rng([self.seed, 3]).integers(4)]
        random = np.random.default_rng([self.seed, 4, list(VIEWS).index(self.view), SIDES.index(self.side)])
        backdrop = site.backdrop(random, background, np.linspace(*VIEWS[self.view], self.height), self.view == "top")
        dirt = site.dirt(random, self.height, self._px_per_m)
        shape = (self.height, self._stretch_lines, 3)[: 2 if self.grey else 3]
        return backdrop, dirt, site.Exposure(random, shape, self._travel.duration, self.changing_light, self.noise)

    @cached_property
    def _latest(self) -> dict[int, np.ndarray]:
        return {}

    def _stretch(self, first: int) -> np.ndarray:
        """The strip is drawn in fixed stretches, so that it is the same however it is asked for."""
        if (pixels := self._latest.get(first)) is None:
            self._latest.clear()
            pixels = self._latest[first] = self._draw(first)
        return pixels

    def _draw(self, first: int) -> np.ndarray:
        backdrop, dirt, exposure = self._site
        times = np.arange(first, min(first + self._stretch_lines, self.lines)) / self._px_per_m
        columns = np.floor(self._travel.place(times) * self._px_per_m + 0.499).astype(int)
        left, right = int(columns.min()), int(columns.max()) + 1
        canvas = repeated(backdrop, left, right - left)
        sheet = Sheet(canvas, dirt, self._px_per_m, (-left, VIEWS[self.view][0] * self._px_per_m))
        near = [each for each in self._vehicles if sheet.shows(each.start_m - 1, each.end_m + 1)]
        for vehicle in near:
            if self.view == "top":
                draw_top(sheet.moved(vehicle.start_m), vehicle)
            else:
                draw_side(sheet.moved(vehicle.start_m), vehicle, SIDES.index(self.side))
        for vehicle in near:
            for stray in self._strays(vehicle):
                sheet.moved(vehicle.start_m).paste(*stray.drawn(self.view == "top"))
        if self.grey:
            canvas = cv2.cvtColor(canvas, cv2.COLOR_BGR2GRAY)
        if self.motion != "steady":
            canvas = canvas.take(columns - left, axis=1)
        return exposure.expose(canvas, times, np.random.default_rng([self.seed, 5, first]))

    def _strays(self, vehicle: Vehicle) -> list[Stray]:
        seen_from = self.side if self.view == "side" else self.view
        return [stray for stray in scatter(vehicle, self.objects, self.labels) if seen_from in stray.views]

    def _true_wagon(self, vehicle: Vehicle) -> TrueWagon:
        def line(along_m: float) -> float:
            return float(self._travel.first_at(vehicle.start_m + along_m)) * self._px_per_m

        def box(x0: float, y0: float, x1: float, y1: float) -> Box:
            high, low = (max(VIEWS[self.view][0] - y, 0) * self._px_per_m for y in (y1, y0))
            return line(x0), high, line(x1), low

        def square(x: float, y: float, radius: float) -> Box:
            return box(x - radius, y - radius, x + radius, y + radius)

        side, groups = SIDES.index(self.side), []
        for x, places, lacks in zip(vehicle.axles_m, bolt_places(vehicle, side), vehicle.missing[side], strict=True):
            labels = ["missing" if missing else "normal" for missing in lacks]
            bolts = map(Labelled, labels, (square(x, y, BOLT_RADIUS_M) for x, y in places.tolist()))
            groups.append(TrueGroup(square(x, AXLE_HEIGHT_M, COVER_RADIUS_M), tuple(bolts)))
        return TrueWagon(
            vehicle.kind,
            round(line(0)),
            round(line(vehicle.length_m)),
            vehicle.length_m,
            tuple(round(line(x)) for x in vehicle.axles_m),
            tuple(Labelled(each.label, box(*each.drawn(self.view == "top")[1])) for each in self._strays(vehicle)),
            () if self.view == "top" else tuple(groups),
        )
