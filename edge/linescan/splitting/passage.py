"""One train, from the first column that may show it to its end."""

import math
from typing import NamedTuple

import numpy as np

from edge.config.linescan import SplitConfig
from edge.linescan.parts import Cut, Span, TrainEnd, TrainStart
from edge.linescan.splitting import doubts
from edge.linescan.splitting.chooser import Chooser, Place
from edge.linescan.splitting.features import COLUMN_M
from edge.linescan.splitting.marks import TIP_M, Marks
from edge.linescan.splitting.reader import Reading

# A train is announced after this much of what the network takes for vehicles. Less is a bird or a passer-by.
RECOGNISED_M = 5.0
# A train is also announced after this much of something that the network does not recognise.
UNRECOGNISED_M = 30.0
# This much of the known background ends a train.
EMPTY_M = 6.0
# This much track that shows no vehicle but is unlike the known background ends a train. Less may be two odd wagons.
VACANT_M = 60.0
# An empty flat wagon hides this share of the background in places, and half of that less in others.
LOW_WAGON_HIDES = 1 / 8
# The least probability of a coupler that is considered.
FAINT = 0.02
# A cut at a coupler with lower log odds than this is unclear.
WEAK_COUPLER = math.log(0.15)
# A wagon is unclear if a coupler within it with higher log odds than this was passed over.
STRONG_COUPLER = math.log(4)
# A wagon with this many times its neighbour's lines is unclear if it holds a coupler above WEAK_COUPLER.
UNLIKE = 1.6
# Neighbours whose lines differ by this factor are unclear unless the coupler between them reaches STRONG_COUPLER.
VERY_UNLIKE = 2.0
# The network's metres may be out by this factor.
SCALE_ERROR = 1.35
# Columns that show less than this share of the usual distance come from a train that is all but standing.
CRAWL = 0.25
# A wagon counts as stopped after this many crawling columns in a row.
CRAWL_COLUMNS = 20
# The most axles of an articulated wagon, the only kind whose axles do not lie in two groups.
MOST_AXLES = 6


class _Wagon(NamedTuple):
    lines: int
    passed_over: float
    """The score of the likeliest coupler within it."""


def shows_train(reading: Reading) -> bool:
    return not reading.is_lost and (reading.vehicle > 0.5 or reading.is_covered)


class Passage:
    def __init__(
        self, config: SplitConfig, marks: Marks, start: int, first: Reading, follows_vacant_track: bool
    ) -> None:
        self.is_train = self.is_over = False
        self._config, self._marks = config, marks
        self._start = Place(start, 0)
        self._end = Place(first.line, 0)
        self._chooser = Chooser(config, self._start, not follows_vacant_track)
        self._along = self._vacant = self._recognised_m = self._unrecognised_m = self._usual_speed = 0.0
        self._crawl = self._halts = 0
        self._strange: list[Reading] = []
        """The newest columns, while they are neither a train nor the known background."""
        self._last_wagon: _Wagon | None = None
        self._last = first._replace(coupler=0)
        self._near_end = first.near_end
        self._hill: list[tuple[Reading, float]] = []
        self._offered: list[Place] = []
        self._noted: list[tuple[int, str]] = []
        """Doubts about the wagon at a line."""
        self._count_is_sure = not marks.lost_lines(start, first.line)
        if not follows_vacant_track and first.near_end < 0.5:
            self._noted.append((first.line, doubts.PARTIAL))

    @property
    def settled(self) -> int:
        if not self.is_train:
            return self._start.line
        lines = self._end.line, self._chooser.undecided_from, self._hill[0][0].line if self._hill else None
        return min(line for line in lines if line is not None)

    def take(self, reading: Reading) -> list[Cut]:
        self._halts += self._marks.was_skipped(self._last.line, reading.line)
        self._follow(reading)
        self._chooser.axles += [self._along] * len(self._marks.take_axles(reading.line))
        if self._marks.passes_axle_gap(reading.line):
            reading = reading._replace(coupler=max(reading.coupler, 1.5 * FAINT))
        self._climb(reading)
        self._last = reading
        self._along += reading.metres if reading.vehicle > 0.5 else COLUMN_M
        cuts: list[Cut] = []
        if not self.is_train and (self._recognised_m > RECOGNISED_M or self._unrecognised_m > UNRECOGNISED_M):
            self.is_train = True
            cuts.append(TrainStart(self._start.line))
        if self.is_train and not self._hill:
            cuts += map(self._span, self._chooser.advance(self._end.along))
        return cuts

    def close(self, last_line: int) -> list[Cut]:
        """`last_line` is where the readings stop."""
        if not self.is_train:
            return []
        if self._is_strange_passing():
            self._adopt_strange()
        is_cut_off = not self._vacant
        tip = min(last_line, self._end.line + self._marks.lines(COLUMN_M + TIP_M))
        line = self._marks.end_of_loss_after(last_line if is_cut_off else max(tip, self._end.line))
        if is_cut_off and self._near_end < 0.5:
            self._noted.append((self._end.line, doubts.PARTIAL))
        self._count_is_sure &= not self._marks.lost_lines(self._end.line, line)
        end = Place(max(line, self._start.line + 1), self._end.along, halts=self._halts)
        spans = [self._span(cut) for cut in self._chooser.close(end, is_cut_off)]
        return [*spans, self._span(end), TrainEnd(end.line, self._count_is_sure)]

    def _follow(self, reading: Reading) -> None:
        if reading.is_lost:
            return
        self._note_strange(reading)
        if reading.vehicle > 0.5:
            self._note_crawl(reading)
        if reading.vehicle > 0.9 and not reading.is_empty:
            self._recognised_m += reading.metres
            self._unrecognised_m = 0
        elif shows_train(reading):
            self._unrecognised_m += COLUMN_M
            if round(self._unrecognised_m / COLUMN_M) % round(EMPTY_M / COLUMN_M) == 0:
                self._noted.append((reading.line, doubts.UNRECOGNISED))
        if shows_train(reading):
            self._end, self._vacant, self._near_end = Place(reading.line, self._along), 0, reading.near_end
        else:
            self._vacant += COLUMN_M / (EMPTY_M if reading.is_empty or not self.is_train else VACANT_M)
            self.is_over = self._vacant >= (1 if self.is_train else 0.25)

    def _note_strange(self, reading: Reading) -> None:
        """Something belongs to the train if more of that follows, or the track as it was before."""
        if not (reading.is_empty or shows_train(reading)):
            self._strange.append(reading)
            return
        if shows_train(reading) or any(each.hidden > LOW_WAGON_HIDES for each in self._strange):
            self._adopt_strange()
        self._strange = []

    def _is_strange_passing(self) -> bool:
        """A background that has changed behind the train stays as it is."""
        least, most = np.percentile([each.hidden for each in self._strange] or [0], [10, 90])
        return bool(most > LOW_WAGON_HIDES and most - least > LOW_WAGON_HIDES / 2)

    def _adopt_strange(self) -> None:
        if len(strange := self._strange) * COLUMN_M >= EMPTY_M:
            self._noted += [(each.line, doubts.UNRECOGNISED) for each in strange[1 : -1 : round(EMPTY_M / COLUMN_M)]]
            self._end, self._vacant = Place(strange[-1].line, self._along), 0

    def _note_crawl(self, reading: Reading) -> None:
        speed = reading.metres / self._marks.lines_per_column
        self._usual_speed += (speed - self._usual_speed) / 300
        self._crawl = self._crawl + 1 if speed < CRAWL * self._usual_speed else 0
        if self._crawl == CRAWL_COLUMNS:
            self._noted.append((reading.line, doubts.STOPPED))

    def _climb(self, reading: Reading) -> None:
        """Each hill in the probability is one possible coupler, at the middle of its top."""
        top = max((each.coupler for each, _ in self._hill), default=0)
        if self._hill and (reading.coupler < max(FAINT, top / 4) or self._along - self._hill[0][1] > EMPTY_M):
            weights = [max(0, each.coupler - top / 2) for each, _ in self._hill]
            line, along = np.average([(each.line, along) for each, along in self._hill], axis=0, weights=weights)
            if line > self._start.line:
                top = max(top, (top + max(each.near_end for each, _ in self._hill)) / 2)
                self._offered.append(Place(round(line), along, math.log(top / (1.001 - top)), self._halts))
                self._chooser.offer(self._offered[-1])
            self._hill = []
        if reading.coupler >= FAINT and (self._hill or reading.coupler > self._last.coupler):
            self._hill.append((reading, self._along))

    def _span(self, end: Place) -> Span:
        start, marks = self._start, self._marks
        found = [doubt for line, doubt in self._noted if line < end.line]
        if marks.was_skipped(start.line, end.line):
            found.append(doubts.STOPPED)
            self._last_wagon = None  # Then its lines are no measure of its length.
        margin = self._config.min_wagon_m / 2
        within = (each.score for each in self._offered if start.along + margin < each.along < end.along - margin)
        wagon = _Wagon(end.line - start.line, max(within, default=-math.inf))
        if not self._chooser.fits_axles(start.along, end.along) and self._is_unclear(wagon, start, end):
            found.append(doubts.UNCLEAR)
        if self._has_odd_length(wagon, end.along - start.along):
            found.append(doubts.ODD_LENGTH)
        self._last_wagon = None if found else wagon
        self._count_is_sure &= not found and not marks.may_hide_coupler(start.line, end.line)
        if marks.is_near_loss(start.line, end.line):
            found.append(doubts.LOST)
        self._noted = [note for note in self._noted if note[0] >= end.line]
        self._offered = [place for place in self._offered if place.line > end.line]
        self._chooser.axles = [axle for axle in self._chooser.axles if axle > end.along]
        self._start = end
        marks.forget(end.line)
        return Span(start.line, end.line, tuple(dict.fromkeys(found)))

    def _has_odd_length(self, wagon: _Wagon, metres: float) -> bool:
        least, most = self._config.min_wagon_m, self._config.max_wagon_m
        shorter, longer = sorted([wagon, self._last_wagon or wagon])
        return not least / SCALE_ERROR < metres < most * SCALE_ERROR or longer.lines * least > shorter.lines * most

    def _is_unclear(self, wagon: _Wagon, start: Place, end: Place) -> bool:
        if sum(axle < end.along for axle in self._chooser.axles) > MOST_AXLES:
            return True
        shorter, longer = sorted([wagon, self._last_wagon or wagon])
        return (
            min(start.score, end.score) < WEAK_COUPLER
            or wagon.passed_over > STRONG_COUPLER
            or (longer.lines > UNLIKE * shorter.lines and longer.passed_over > WEAK_COUPLER)
            or (longer.lines > VERY_UNLIKE * shorter.lines and start.score < STRONG_COUPLER)
        )
