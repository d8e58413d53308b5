"""The pages. Each is whole as the server sends it; static/live.js only fetches it again."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field, FiniteFloat
from sqlalchemy.exc import SQLAlchemyError

from edge.dispatch import exports
from edge.dispatch.access import DispatchGate
from edge.dispatch.fleet import STATES, Fleet, Unit
from edge.dispatch.messages import MAX_NUMBER
from edge.dispatch.queries import Queries, Search
from edge.dispatch.rendering import TEMPLATES
from edge.dispatch.trains import TrainRecord, in_order
from edge.links.access import HEADERS

UNITS_PER_PAGE = 100
Number = Annotated[int, Field(ge=0, lt=MAX_NUMBER)]
Review = Literal["open", "acknowledged", "false"]


def read_search(
    unit: str = "", label: str = "", start: str = "", end: str = "", at: FiniteFloat = 0, before: Number = 0
) -> Search:
    return Search(unit.strip(), label.strip(), _read_time(start), _read_time(end), (at, before) if before else None)


def new_site(queries: Queries, fleet: Fleet, problems: Callable[[], list[str]], gate: DispatchGate) -> FastAPI:
    site = FastAPI(openapi_url=None, dependencies=[Depends(gate)])
    site.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    def page(name: str, request: Request, **values: Any) -> HTMLResponse:
        top: dict[str, Any] = {"problems": problems(), "open_count": None, "newest": None}
        # The units' states come from memory, and are worth showing while the database is away.
        with suppress(SQLAlchemyError):
            top |= {"open_count": queries.count_open(), "newest": next(iter(queries.alarms("open", most=1)), None)}
        values |= {"top": top, "url": request.url, "asked": request.query_params, "wall": time.time()}
        return HTMLResponse(TEMPLATES.get_template(f"{name}.html").render(values), headers=HEADERS)

    @site.exception_handler(SQLAlchemyError)
    def database_is_away(_request: Request, _error: Exception) -> Response:
        return PlainTextResponse("The database does not answer.", 503, {"Refresh": "2"})

    @site.get("/top")
    def top(request: Request) -> Response:
        return page("top", request)

    @site.get("/")
    def fleet_page(request: Request, state: str = "", skip: Number = 0) -> Response:
        now = fleet.now()
        units = fleet.worst_first(now)
        counts = dict.fromkeys(STATES, 0) | Counter(unit.state(now) for unit in units)
        chosen = [unit for unit in units if state in ("", unit.state(now))]
        shown = {unit.name: unit for unit in chosen[skip : skip + UNITS_PER_PAGE]}
        missing: Counter[str] = Counter()
        with suppress(SQLAlchemyError):
            for stream in queries.streams(list(shown)):
                missing[stream.unit] += stream.missing + _missing_tail(shown[stream.unit], stream)
        rest = len(chosen) - skip - len(shown)
        return page("fleet", request, now=now, counts=counts, units=shown, missing=missing, skip=skip, rest=rest)

    @site.get("/units/{name}")
    def unit_page(request: Request, name: str) -> Response:
        unit = _found(fleet.units.get(name))
        streams = [
            (stream, queries.gaps(stream) if stream.missing else [], _missing_tail(unit, stream))
            for stream in queries.streams([name])
        ]
        recent = queries.search(Search(unit=name), 20)
        return page("unit", request, now=fleet.now(), unit=unit, streams=streams, events=recent)

    @site.get("/alarms")
    def alarms_page(request: Request, review: Review = "open", before: Number = 0) -> Response:
        return page("alarms", request, review=review, alarms=queries.alarms(review, before))

    @site.get("/events/{number}")
    def event_page(request: Request, number: Number) -> Response:
        return page("event", request, event=_found(queries.event(number)))

    @site.post("/events/{number}/{review}")
    def review_alarm(number: Number, review: Review, by: Annotated[Any, Depends(gate)]) -> Response:
        _found(queries.review(number, review, by))
        return RedirectResponse("/alarms", 303)

    @site.get("/events/{number}/picture.jpg")
    def picture(number: Number) -> Response:
        return _jpeg(queries.jpeg(number))

    @site.get("/events/{number}/crops/{index}.jpg")
    def crop(number: Number, index: Number) -> Response:
        return _jpeg(exports.crop_of(_found(_found(queries.event(number)).objects[index : index + 1])[0]))

    @site.get("/trains")
    def trains_page(request: Request, before: FiniteFloat = 0) -> Response:
        return page(
            "trains",
            request,
            trains=[(row, TrainRecord(wagons, reports)) for row, wagons, reports in queries.trains(before)],
        )

    @site.get("/train")
    def train_page(request: Request, unit: str, train_id: str) -> Response:
        events = _found(queries.train(unit, train_id))
        wagons = [each for each in events if each.row.type == "wagon"]
        train = TrainRecord(
            Counter(each.row.verdict for each in wagons), [each for each in events if each.row.type == "train"]
        )
        first = min(events, key=lambda each: each.row.time)
        return page("train", request, first=first, train=train, wagons=in_order(wagons, train.count))

    @site.get("/search")
    def search_page(request: Request, search: Annotated[Search, Depends(read_search)]) -> Response:
        return page("search", request, events=queries.search(search), names=sorted(fleet.units.copy()))

    @site.get("/events.csv")
    def events_csv(search: Annotated[Search, Depends(read_search)]) -> Response:
        return _download(exports.csv_chunks(queries, search), "events.csv", "text/csv")

    @site.get("/false-alarms.zip")
    def false_alarms() -> Response:
        return _download(exports.false_alarm_chunks(queries), "false-alarms.zip", "application/zip")

    @site.get("/intake")
    def intake_page(request: Request) -> Response:
        return page("intake", request, totals=queries.totals(), aside=queries.set_aside())

    return site


def _missing_tail(unit: Unit, stream: Any) -> int:
    """Events that the unit has sent, later than any that is here."""
    return max(unit.delivered[1] - stream.last_seq, 0) if unit.delivered and unit.delivered[0] == stream.stream else 0


def _read_time(text: str) -> float | None:
    if not text.strip():
        return None
    try:
        moment = datetime.fromisoformat(text.strip().replace("Z", "+00:00"))
    except ValueError:
        raise HTTPException(400, "Write a time like 2027-01-31T14:05, in UTC.") from None
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()


def _found(thing: Any) -> Any:
    if not thing:
        raise HTTPException(404, "There is no such thing here, or no longer.")
    return thing


def _jpeg(content: bytes | None) -> Response:
    return Response(
        _found(content), media_type="image/jpeg", headers=HEADERS | {"Cache-Control": "private, max-age=60"}
    )


def _download(chunks: Any, name: str, kind: str) -> Response:
    headers = HEADERS | {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks, media_type=kind, headers=headers)
