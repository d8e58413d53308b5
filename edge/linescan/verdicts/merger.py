"""Merges what each camera saw into one verdict for each wagon and train. No I/O and no clock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from edge.core.events import Event
from edge.linescan.parts import TrainEnd, TrainStart
from edge.linescan.verdicts.results import TrainSummary, WagonSighting

# Two cameras saw the same wagon if their periods share this much of their union.
MIN_AGREEMENT = 0.6
# From one wagon to the next, the ratio of its lengths in two recordings changes by less, unless one has lost count.
MAX_RATIO_CHANGE = 1.4

News = TrainStart | WagonSighting | TrainEnd
Result = tuple[Event, TrainSummary, list[WagonSighting]]


class CameraMerger:
    """Each camera splits the train by itself, so that one which misses a coupler is found out by the others."""

    def __init__(self, cameras: Sequence[str], new_id: Callable[[], str], *, is_recorded: bool) -> None:
        self.waiting: dict[str, deque[News]] = {camera: deque() for camera in cameras}
        self.train: TrainSummary | None = None
        self.trains_ended = dict.fromkeys(cameras, 0)
        self._new_id, self._is_recorded = new_id, is_recorded
        self._earlier: list[WagonSighting] = []
        self._is_out_of_step = False
        self._watching: set[str] = set()
        """The cameras that have seen the start of this train, and not yet its end."""

    def merge(self, has_more: Callable[[str], bool]) -> Iterator[Result]:
        """The events that are due. `has_more` says whether a camera's next news is worth waiting for."""
        while True:
            self._take_ends()
            if self.train and not self._watching:
                yield self.train.event("ended"), self.train, []
                self.train = None
            starting = [camera for camera, news in self.waiting.items() if news and isinstance(news[0], TrainStart)]
            if starting and not self.train:
                self.train = TrainSummary(train_id=self._new_id())
                self._earlier, self._is_out_of_step = [], False
                self._join(starting[0])
                yield self.train.event("started"), self.train, []
                continue
            heads = {camera: self._next_wagon(camera) for camera in self.waiting}
            wagons = [wagon for wagon in heads.values() if wagon]
            if not (self.train and wagons) or any(not heads[camera] and has_more(camera) for camera in heads):
                return
            yield self._judge(self.train, wagons)

    def _judge(self, train: TrainSummary, heads: list[WagonSighting]) -> Result:
        earliest = _middle(min(heads, key=_middle))
        lead = next(each for each in heads if each.period[0] <= earliest)
        sightings = [lead, *(each for each in heads if each is not lead and _middle(each) <= lead.period[1])]
        overlapping = sightings + [each for each in heads if each.period[0] < _middle(lead)]
        reasons = []
        if self._is_recorded:
            self._is_out_of_step |= not _lengths_agree(self._earlier, sightings)
            self._earlier = sightings
        if self._is_out_of_step or any(_agreement(lead, each) < MIN_AGREEMENT for each in overlapping):
            reasons.append("cameras_disagree")
        elif len(sightings) < len(self.waiting):
            reasons.append("camera_missed_it")
        train.count_is_sure &= "cameras_disagree" not in reasons
        for sighting in sightings:
            self._join(sighting.camera)
            self.waiting[sighting.camera].popleft()
        return train.add_wagon(sightings, reasons), train, sightings

    def _next_wagon(self, camera: str) -> WagonSighting | None:
        return next((each for each in self.waiting[camera] if isinstance(each, WagonSighting)), None)

    def _join(self, camera: str) -> None:
        """The news of a camera that is not watching begins with a train's start."""
        if camera not in self._watching:
            self.waiting[camera].popleft()
            self._watching.add(camera)

    def _take_ends(self) -> None:
        for camera in list(self._watching):
            if self.train and (news := self.waiting[camera]) and isinstance(end := news[0], TrainEnd):
                news.popleft()
                self._watching.remove(camera)
                self.trains_ended[camera] += 1
                self.train.count_is_sure &= end.count_is_sure


def _middle(sighting: WagonSighting) -> float:
    return sum(sighting.period) / 2


def _lengths_agree(earlier: list[WagonSighting], later: list[WagonSighting]) -> bool:
    before = {each.camera: each.span.end - each.span.start for each in earlier}
    growths = [(each.span.end - each.span.start) / before[each.camera] for each in later if each.camera in before]
    return max(growths, default=1) <= MAX_RATIO_CHANGE * min(growths, default=1)


def _agreement(first: WagonSighting, second: WagonSighting) -> float:
    (early_start, late_start), (early_end, late_end) = (
        sorted(pair) for pair in zip(first.period, second.period, strict=True)
    )
    return (early_end - late_start) / (late_end - early_start) if late_end > early_start else 1
