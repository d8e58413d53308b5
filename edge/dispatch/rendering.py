"""The templates and their filters. Everything that a publisher wrote is escaped."""

from typing import Any

import jinja2

from edge.core.wording import obstacle_name
from edge.dispatch.exports import utc
from edge.dispatch.messages import Body, clock_of, without_crops
from edge.dispatch.queries import MOST_COUNTED, PAGE, Stored


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def place(body: Body) -> str:
    position = body.get("position") or {}
    if not {"latitude", "longitude"} <= position.keys():
        return ""
    north, east = position["latitude"], position["longitude"]
    return f"{abs(north):.5f}° {'NS'[north < 0]}, {abs(east):.5f}° {'EW'[east < 0]}"


def boxes(event: Stored) -> list[tuple[float, ...]]:
    """x, y, width and height in the event's picture. A wagon's is reduced, and shows only one camera."""
    body, left, scale = event.body, 0.0, 1.0
    if body["type"] == "wagon":
        if not 0 < body.get("end", 0) - body.get("start", 0) < 1e12 or abs(body.get("start", 0)) > 1e15:
            return []
        left = body.get("start", 0)
        scale = event.row.width / (body["end"] - left)
    own = [each["box"] for each in event.objects if each.get("camera") in (None, body.get("camera"))]
    return [((x0 - left) * scale, y0 * scale, (x1 - x0) * scale, (y1 - y0) * scale) for x0, y0, x1, y1 in own]


def _blank_if_unknown(value: Any) -> Any:
    return "" if value is None else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("edge.dispatch"),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=_blank_if_unknown,
)
TEMPLATES.filters |= {each.__name__: each for each in (boxes, clock_of, duration, obstacle_name, place, without_crops)}
TEMPLATES.filters["stamp"] = lambda seconds: f"{utc(seconds):%Y-%m-%d %H:%M:%S}"
TEMPLATES.filters["words"] = lambda text: str(text or "").replace("_", " ")
TEMPLATES.globals |= {"PAGE": PAGE, "MOST_COUNTED": MOST_COUNTED}
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
