"""The search of one train for foreign objects, as its lines arrive. How they arrive does not change the result."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import tee

import numpy as np

from edge.config.linescan import ObjectsConfig
from edge.core.picture import Picture, Region
from edge.linescan.inspection.background import CELL, Background
from edge.linescan.inspection.classes import finding_classes, is_general, numbers_of
from edge.linescan.inspection.grid import Layer, reductions
from edge.linescan.inspection.merging import (
    SIGHTING,
    MergedObject,
    doubts_of,
    merge,
    of_kinds,
    sightings_in,
    without_repeats,
)
from edge.linescan.inspection.second_look import Case
from edge.linescan.inspection.tile_jobs import TileJob, run_tile_jobs
from edge.linescan.parts import Looker, Outcome, Span

# In strip heights, about 40 m. A longer run of boxes is reported in parts, so that no verdict waits for its end.
LONGEST_OBJECT = 8
MAX_OPEN_BOXES = 300
# The score from which a general model is believed at once. One trained on wagons is believed from its threshold.
GENERAL_SURE_SCORE = 0.5


class ObjectSearch:
    def __init__(self, config: ObjectsConfig, looker: Looker, coupler_classes: Sequence[str]) -> None:
        self._config, self._looker = config, looker
        self._wants_wagons = looker.model.view == "wagon"
        self._finding_kinds = finding_classes(config.classes, looker.model, coupler_classes)
        self._coupler_kinds = [] if self._wants_wagons else numbers_of(coupler_classes, looker.model)
        usual = GENERAL_SURE_SCORE if is_general(looker.model) else 0.0
        self._sure_score = usual if config.sure_score is None else config.sure_score
        self.has_couplers = bool(self._coupler_kinds)
        self.begin(0)

    def begin(self, line: int) -> None:
        # Something may hang over the train's front.
        self._start = max(0, line - round(self._looker.width * self._config.overlap))
        self.settled = self._start
        self._layers: list[Layer] = []
        has_seen_track = line - self._start >= CELL
        self._background = Background() if self._config.skip_background and has_seen_track else None
        self._open = np.empty(0, SIGHTING)
        self._findings: list[MergedObject] = []
        self._couplers: list[MergedObject] = []
        self._doubts: list[tuple[Region, str]] = []

    def advance(self, strip: Picture, to_line: int, final: bool) -> None:
        if self._wants_wagons:
            self.settled = to_line
            return
        self._layers = self._layers or self._lay_grid(strip.height)
        run_tile_jobs(self._columns(strip, to_line, final), partial(self._look, strip))
        self.settled = to_line if final else int(self._open["box"][:, 0].min(initial=self._frontier))

    def take_couplers(self) -> list[float]:
        taken, self._couplers = self._couplers, []
        return sorted(coupler.centre for coupler in taken)

    def outcome(self, strip: Picture, span: Span) -> Outcome:
        """An object belongs to the wagon that holds its centre."""
        if self._wants_wagons:
            wagon = Region(span.start, 0, span.end, strip.height)
            (sightings,) = self._look(strip, [wagon])
            mine = merge(sightings, wagon)
        else:
            mine = [thing for thing in self._findings if thing.centre < span.end and thing.box[2] > span.start]
            self._findings = [thing for thing in self._findings if thing.centre >= span.end]
        doubts = {doubt for view, doubt in self._doubts if view.x0 < span.end and view.x1 > span.start}
        self._doubts = [(view, doubt) for view, doubt in self._doubts if view.x1 > span.end]
        mine.sort(key=lambda thing: thing.centre)
        findings = tuple(thing.as_finding(self._looker.model.classes) for thing in mine)
        return Outcome("objects", findings, tuple(sorted(doubts)))

    def _lay_grid(self, strip_height: int) -> list[Layer]:
        width, height, overlap = self._looker.width, self._looker.height, self._config.overlap
        return [
            Layer(self._start, strip_height, round(width * reduction), round(height * reduction), overlap)
            for reduction in reductions(strip_height, height)
        ]

    @property
    def _frontier(self) -> int:
        """No later tile shows anything new before this line."""
        return min(layer.next_x for layer in self._layers)

    def _columns(self, strip: Picture, to_line: int, final: bool) -> Iterator[TileJob]:
        """The tiles that these lines complete."""
        while unfinished := [layer for layer in self._layers if layer.covered < to_line]:
            layer = min(unfinished, key=lambda layer: layer.next_x + layer.width)
            if not final and layer.next_x + layer.width > to_line:
                return
            news = layer.next_x
            tiles = [tile for tile in layer.take_column(to_line) if not self._is_empty(strip, tile)]
            yield TileJob(tiles, partial(self._add_column, strip.height, news, self._frontier, layer.covered))
        if final:
            last_line = max(layer.covered for layer in self._layers)
            yield TileJob([], lambda _: self._close(np.inf, last_line, strip.height))

    def _add_column(
        self, strip_height: int, news: int, frontier: int, last_line: int, looks: list[np.ndarray]
    ) -> Iterator[TileJob]:
        """What ends before the line `news` was in the column before."""
        self._open = np.concatenate([self._open, *(seen[seen["box"][:, 2] > news] for seen in looks)])
        return self._close(self._clear_line(frontier, strip_height), last_line, strip_height)

    def _is_empty(self, strip: Picture, tile: Region) -> bool:
        is_fine = tile.width <= self._looker.width and tile.height <= self._looker.height
        return self._background is not None and is_fine and self._background.fills(strip, tile)

    def _clear_line(self, frontier: int, strip_height: int) -> float:
        """The last line up to the frontier that no open box lies across."""
        line = float(frontier)
        for start, end in sorted(self._open["box"][:, ::2].tolist(), key=lambda ends: -ends[1]):
            if end > line:
                line = min(line, start)
        is_endless = frontier - line >= LONGEST_OBJECT * max(strip_height, self._looker.width)
        return np.inf if is_endless or len(self._open) > MAX_OPEN_BOXES else line

    def _close(self, line: float, last_line: int, strip_height: int) -> Iterator[TileJob]:
        """No later tile can add to the sightings before this line, so they get their second looks."""
        is_closed = self._open["box"][:, 2] <= line
        if not is_closed.any():
            return
        closed, self._open = self._open[is_closed], self._open[~is_closed]
        first_line = max(self._start, int(closed["box"][:, 0].min()) - max(strip_height, self._looker.width))
        bounds = Region(first_line, 0, last_line, strip_height)
        for kinds, known in ((self._finding_kinds, self._findings), (self._coupler_kinds, self._couplers)):
            if len(mine := of_kinds(closed, kinds)):
                case = Case(mine, bounds, self._sure_score, self._looker.width, self._looker.height)
                yield TileJob(case.views, partial(_decide, case, kinds, known))

    def _look(self, strip: Picture, views: Iterable[Region]) -> Iterator[np.ndarray]:
        asked, answered = tee(views)
        kinds = self._finding_kinds + self._coupler_kinds
        for found, view in zip(self._looker.look(strip, asked), answered, strict=True):
            self._doubts += [(view, doubt) for doubt in doubts_of(found, kinds)]
            yield sightings_in(view, found, kinds)


def _decide(case: Case, kinds: Sequence[int], known: list[MergedObject], looks: list[np.ndarray]) -> None:
    known[:] = without_repeats(case.decide([of_kinds(seen, kinds) for seen in looks]), known)
