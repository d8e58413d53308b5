"""Chooses among possible couplers those that make the most plausible wagons, and decides as early as it safely can."""

import math
from dataclasses import dataclass
from itertools import pairwise

from edge.config.linescan import SplitConfig

# Scores are natural logarithms of odds. An explanation this far behind the best is given up.
BEAM = 4.0
MAX_EXPLANATIONS = 24
# The price of a wagon that is e times too long or too short.
LENGTH_PRICE = 18.0
# A wagon length within this factor of min_wagon_m or max_wagon_m is rare.
RARE_WITHIN = 1.35
# A rare length costs this share of LENGTH_PRICE.
RARITY = 0.25
# Every cut earns this, so that a faint coupler is taken where none is clearer.
CUT_BONUS = 0.7
# Every cut costs this share of the score of the train's clearest coupler.
STRICTNESS = 0.33
# The most that a cut earns for making a wagon as long as the one before.
TWIN_BONUS = 1.5
# Two wagons are equally long if their lengths differ by less than this share.
TWIN_WITHIN = 0.03
# A wagon earns this if its axles lie symmetrically in two groups.
AXLE_BONUS = 8.0
# A wagon costs this if a wheel sensor is in use and its axles do not lie symmetrically in two groups.
AXLE_PRICE = 2.0
# Axles lie symmetrically if the middle of each pair is within this of the wagon's middle.
AXLES_WITHIN_M = 0.8
# Axles nearer than this share a bogie.
BOGIE_M = 3.3
# The end of a recording may cut a wagon anywhere, but a coupler nearer to it than this is the train's own end.
MIN_FRAGMENT_M = 6.0


@dataclass(frozen=True)
class Place:
    line: int
    along: float
    """Metres from the train's start, as the network judges them."""
    score: float = math.inf
    halts: int = 0
    """How many stretches before it were skipped."""


@dataclass(frozen=True)
class _Explanation:
    score: float
    cuts: tuple[Place, ...]
    """From the last one that is decided."""
    last_wagon: int = 0
    """Its lines."""


class Chooser:
    def __init__(self, config: SplitConfig, start: Place, is_cut_off: bool) -> None:
        self._config = config
        self._cut_off_start = start if is_cut_off else None
        self._explanations = [_Explanation(0, (start,))]
        self._clearest = 0.0
        self.axles: list[float] = []
        """In metres along."""

    @property
    def undecided_from(self) -> int | None:
        return min((each.cuts[1].line for each in self._explanations if len(each.cuts) > 1), default=None)

    def offer(self, place: Place) -> None:
        self._clearest = max(self._clearest, place.score)
        self._explanations.append(max((self._cut(each, place) for each in self._explanations), key=self._score))

    def advance(self, along: float) -> list[Place]:
        """The cuts that are decided, given that no further coupler lies before `along`."""
        ranked = sorted(self._explanations, key=lambda each: -self._prospect(each, along))
        best = ranked[0]
        floor = self._prospect(best, along) - BEAM
        ranked = [each for each in ranked[:MAX_EXPLANATIONS] if self._prospect(each, along) >= floor]
        decided: list[Place] = []
        for index, cut in enumerate(best.cuts[1:], 1):
            agreeing = [each for each in ranked if each.cuts[index : index + 1] == (cut,)]
            waited = along - cut.along
            if waited < (self._config.min_wagon_m / 2 if len(agreeing) == len(ranked) else self._config.max_wagon_m):
                break
            ranked = agreeing
            decided.append(cut)
        self._explanations = [_Explanation(each.score, each.cuts[len(decided) :], each.last_wagon) for each in ranked]
        return decided

    def close(self, end: Place, is_cut_off: bool) -> list[Place]:
        last = Place(end.line, end.along, 0, end.halts)
        possible = [each for each in self._explanations if each.cuts[-1].line < end.line]
        closed = max((self._cut(each, last, True, is_cut_off) for each in possible), key=self._score, default=None)
        return list(closed.cuts[1:-1]) if closed else []

    def fits_axles(self, start: float, end: float) -> bool:
        """A wagon's axles lie in two groups, symmetrically about its middle."""
        axles = [axle for axle in self.axles if start < axle < end]
        if not axles or len(axles) % 2:
            return False
        offsets = (abs(first + last - start - end) / 2 for first, last in zip(axles, axles[::-1], strict=True))
        gaps = [later - earlier for earlier, later in pairwise(axles)]
        middle = gaps.pop(len(gaps) // 2)
        return max(gaps, default=0) < BOGIE_M < middle and max(offsets) < AXLES_WITHIN_M

    def _cut(
        self, explanation: _Explanation, place: Place, is_end: bool = False, is_cut_off: bool = False
    ) -> _Explanation:
        before = explanation.cuts[-1]
        metres, lines = max(place.along - before.along, 0.01), place.line - before.line
        # A skipped stretch may have taken some of its wagon along.
        is_fragment = is_cut_off or place.halts > before.halts or before is self._cut_off_start
        shortest = min(self._config.min_wagon_m, MIN_FRAGMENT_M if is_fragment else math.inf)
        shortest /= 1 + (place.halts > before.halts)
        score = explanation.score + place.score - self._excess(metres) - _price(shortest / metres)
        if not is_end and abs(lines - explanation.last_wagon) < TWIN_WITHIN * lines:
            # The equal-length bonus helps a faint coupler. A confident one gets none, or halved wagons would earn it.
            score += min(TWIN_BONUS, max(0, 2 * TWIN_BONUS - place.score))
        if not is_fragment:
            score -= RARITY * _price(RARE_WITHIN * shortest / metres)
        if self.axles:
            score += AXLE_BONUS if self.fits_axles(before.along, place.along) else -AXLE_PRICE
        return _Explanation(score, (*explanation.cuts, place), lines)

    def _score(self, explanation: _Explanation) -> float:
        """Where one coupler is very clear, the others should be too, even those that came before it."""
        return explanation.score + len(explanation.cuts) * (CUT_BONUS - STRICTNESS * self._clearest)

    def _prospect(self, explanation: _Explanation, along: float) -> float:
        return self._score(explanation) - self._excess(along - explanation.cuts[-1].along)

    def _excess(self, metres: float) -> float:
        ratio = metres / self._config.max_wagon_m
        return _price(ratio) + RARITY * _price(RARE_WITHIN * ratio)


def _price(ratio: float) -> float:
    return LENGTH_PRICE * math.log(max(ratio, 1))
