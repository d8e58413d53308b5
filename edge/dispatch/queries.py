"""What the pages read. Every query follows an index and stops after a page, so none slows down as the store grows."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from edge.core.events import describe
from edge.dispatch import messages
from edge.dispatch.database import Database
from edge.dispatch.store import class_key
from edge.dispatch.tables import counts, events, images, labels, set_aside, streams, trains

PAGE = 48
MOST_COUNTED = 1000
MAX_TRAIN_EVENTS = 2000
GAP_SEARCH = 50_000
LATE_S = 10

_OF_IMAGE = sa.and_(images.c.unit == events.c.unit, images.c.stream == events.c.stream, images.c.seq == events.c.seq)
_EVENTS = sa.select(events, images.c.width, images.c.height).select_from(events.outerjoin(images, _OF_IMAGE))
_MISSING = streams.c.last_seq - streams.c.first_seq + 1 - streams.c.stored


class Stored:
    """An event's row, with its body read."""

    def __init__(self, row: sa.Row[Any]) -> None:
        self.row = row
        self.body: messages.Body = json.loads(row.body)
        self.objects = messages.objects_of(self.body)
        self.classes = messages.classes_of(self.body)
        self.delay_s: float = row.received - row.time
        self.is_late = self.delay_s > LATE_S or self.body.get("late", False)

    @cached_property
    def summary(self) -> str:
        try:
            return describe(self.row.type, self.body)
        except (KeyError, TypeError):
            return " ".join([self.row.type, *self.classes])


@dataclass(frozen=True)
class Search:
    unit: str = ""
    label: str = ""
    start: float | None = None
    end: float | None = None
    after: tuple[float, int] | None = None
    """The time and id of the last event of the page before."""


class Queries:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = database.rows

    def event(self, number: int) -> Stored | None:
        return next(iter(self._events(_EVENTS.where(events.c.id == number))), None)

    def jpeg(self, number: int) -> bytes | None:
        rows = self._rows(sa.select(images.c.jpeg).join(events, _OF_IMAGE).where(events.c.id == number))
        return rows[0].jpeg if rows else None

    def alarms(self, review: str, before: int | None = None, most: int = PAGE) -> list[Stored]:
        """In the order of arrival, so that a late one is not buried."""
        page = _alarm_ids(review, before).limit(most)
        return self._events(_EVENTS.where(events.c.id.in_(page)).order_by(events.c.id.desc()))

    def count_open(self) -> int:
        counted = _alarm_ids("open").limit(MOST_COUNTED).subquery()
        return self._rows(sa.select(sa.func.count()).select_from(counted))[0][0]

    def review(self, number: int, review: str, reviewer: str | None) -> bool:
        change = events.update().where(events.c.id == number, events.c.review.is_not(None))
        with self._database.engine.begin() as connection:
            return bool(
                connection.execute(change.values(review=review, reviewer=reviewer, reviewed=time.time())).rowcount
            )

    def search(self, search: Search, most: int = PAGE) -> list[Stored]:
        index = (labels if search.label else events).c
        found = sa.select(index.id).order_by(index.time.desc(), index.id.desc()).limit(most)
        if search.label:
            found = found.where(index.label == class_key(search.label))
        if search.unit:
            found = found.where(index.unit == messages.printable(search.unit))
        if search.start is not None:
            found = found.where(index.time >= search.start)
        if search.after:
            found = found.where(sa.tuple_(index.time, index.id) < search.after)
        elif search.end is not None:
            found = found.where(index.time < search.end)
        newest_first = events.c.time.desc(), events.c.id.desc()
        return self._events(_EVENTS.where(events.c.id.in_(found.correlate(None))).order_by(*newest_first))

    def search_all(self, search: Search) -> Iterator[list[Stored]]:
        while page := self.search(search, 500):
            yield page
            search = replace(search, after=(page[-1].row.time, page[-1].row.id))

    def trains(self, before: float | None) -> list[tuple[sa.Row[Any], Counter[str], list[Stored]]]:
        """Each with the verdicts of the wagons that have arrived, and its `train` events."""
        newest = sa.select(trains).where(trains.c.received < before if before else sa.true())
        newest = newest.order_by(trains.c.received.desc())
        # Trains that came in one batch stay on one page.
        if edge := self._rows(newest.offset(PAGE - 1).limit(1)):
            newest = newest.where(trains.c.received >= edge[0].received)
        listed = {(row.unit, row.train_id): (row, Counter[str](), list[Stored]()) for row in self._rows(newest)}
        of_page = events.c.train_id.in_({train_id for _, train_id in listed})
        key = events.c.unit, events.c.train_id, events.c.verdict
        wagons = sa.select(*key, sa.func.count()).where(of_page, events.c.type == "wagon").group_by(*key)
        for unit, train_id, verdict, count in self._rows(wagons):
            if entry := listed.get((unit, train_id)):
                entry[1][verdict] = count
        for event in self._events(_EVENTS.where(of_page, events.c.type == "train")):
            if entry := listed.get((event.row.unit, event.row.train_id)):
                entry[2].append(event)
        return list(listed.values())

    def train(self, unit: str, train_id: str) -> list[Stored]:
        of_train = events.c.train_id == messages.printable(train_id), events.c.unit == messages.printable(unit)
        return self._events(_EVENTS.where(*of_train).limit(MAX_TRAIN_EVENTS))

    def streams(self, units: list[str]) -> list[sa.Row[Any]]:
        return self._rows(sa.select(streams, _MISSING.label("missing")).where(streams.c.unit.in_(units)))

    def gaps(self, stream: sa.Row[Any]) -> list[tuple[int, int]]:
        """The first and last seq of the newest gaps."""
        recent = sa.select(events.c.seq).where(events.c.unit == stream.unit, events.c.stream == stream.stream)
        seq = recent.order_by(events.c.seq.desc()).limit(GAP_SEARCH).subquery().c.seq
        pairs = sa.select(seq, sa.func.lag(seq).over(order_by=seq).label("previous")).subquery().c
        gaps = sa.select(pairs.previous + 1, pairs.seq - 1).where(pairs.seq > pairs.previous + 1)
        return [(first, last) for first, last in self._rows(gaps.order_by(pairs.seq.desc()).limit(PAGE))]

    def totals(self) -> dict[str, int]:
        stored, missing = self._rows(sa.select(sa.func.sum(streams.c.stored), sa.func.sum(_MISSING)))[0]
        totals = dict.fromkeys(("repeat", "malformed", "oversized", "newer version"), 0)
        totals |= dict(self._rows(sa.select(counts)))
        return {"stored": int(stored or 0), "missing": int(missing or 0)} | totals

    def set_aside(self) -> list[sa.Row[Any]]:
        return self._rows(sa.select(set_aside).order_by(set_aside.c.id.desc()).limit(PAGE))

    def _events(self, query: sa.Select[Any]) -> list[Stored]:
        return [Stored(row) for row in self._rows(query)]


def _alarm_ids(review: str, before: int | None = None) -> sa.Select[Any]:
    # With a plain `=`, PostgreSQL may walk through all events, newest first, in the hope of meeting alarms soon.
    key = events.c.review, events.c.id
    of_review = events.c.review.in_([review, review]), events.c.id < (before or messages.MAX_NUMBER)
    return sa.select(events.c.id).where(*of_review).order_by(*map(sa.desc, key)).correlate(None)
