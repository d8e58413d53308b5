"""A cab camera's picture, and what a page draws on it. Points are in shares of the picture's width and height."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge.cab.geometry.corridor import Corridor
from edge.cab.geometry.ground import rail_centres_m
from edge.cab.overlay import corridor_outline, inset_px, region_to_enlarge
from edge.cab.snapshot import Snapshot
from edge.config import CabConfig
from edge.core.picture import Picture, Region, SquarePicture
from edge.core.state import URGENCIES, State, metres
from edge.core.wording import ZONE_STATES, reason_words
from edge.service.display.view import as_url

DRIVER_PX = 960
SETUP_PX = 1920
ENLARGED_PX = 288
MARKS_M = 10, 25, 50, 100
# Pixels to a metre, from kilometres away to just before the lens.
SCALES = np.geomspace(1e5, 0.1, 2000)


def driver_picture(snapshot: Snapshot, config: CabConfig) -> dict[str, Any]:
    picture, report = SquarePicture(snapshot.frame.picture), snapshot.report
    shown: dict[str, Any] = {"image": _scaled(picture, picture.whole, DRIVER_PX), "hazards": []}
    if not (report and report.record["rails"]):
        return shown
    rails = {side: picture.from_stored(points) for side, points in report.record["rails"].items()}
    shown["corridor"] = _shares(corridor_outline(rails, config), picture)
    worst_first = sorted(
        snapshot.obstacles, key=lambda each: (-each.zone, -URGENCIES.index(each.urgency), each.distance_m)
    )
    shown["hazards"] = [
        {
            "box": _shares(each.box, picture),
            "state": ZONE_STATES[each.zone.word],
            "words": f"{each.name} {metres(each.distance_m, report.distances)}",
        }
        for each in worst_first
        if each.box
    ]
    if worst_first and (box := worst_first[0].box) and (region := region_to_enlarge(box, picture.whole)):
        shown["enlarged"] = _scaled(picture, region, ENLARGED_PX)
        shown["inset_share"] = inset_px(picture.whole) / picture.height
    return shown


def setup_picture(snapshot: Snapshot, config: CabConfig, values: dict[str, Any]) -> dict[str, Any]:
    picture, report, corridor = SquarePicture(snapshot.frame.picture), snapshot.report, snapshot.corridor
    shown: dict[str, Any] = {"image": _scaled(picture, picture.whole, SETUP_PX), "values": values}
    if not (report and corridor):
        return shown | {"problem": "On standby: choose this direction of travel to see its rails"}
    if report.state is State.FAULT:
        shown["problem"] = reason_words("fault", report.reason)
    ground, rails = corridor.ground, corridor.rails(config, corridor.seen_scale)
    shown |= {
        "corridor": _shares(corridor_outline(rails, config), picture),
        "margin": _shares(corridor_outline(rails, config, with_margin=True), picture),
        "horizon": ground.horizon / ground.height,
        "marks": _marks(corridor, config, values["field_of_view_deg"]["source"], picture),
    }
    if corridor.basis == "assumed":
        return {"problem": reason_words("caution", "no_rails")} | shown
    span = ground.scale_at(float(ground.height)) * rail_centres_m(config) / ground.width
    return shown | {
        "rails": [_shares(points, picture) for points in rails.values()],
        "ground": {"horizon": shown["horizon"], "span": span, "width": ground.width, "height": ground.height},
    }


def _marks(corridor: Corridor, config: CabConfig, distances: str | None, picture: Picture) -> list[dict[str, Any]]:
    """Across the vehicle's width, at the level of the rail heads."""
    ground, marks = corridor.ground, []
    for distance_m in MARKS_M:
        scale = float(np.interp(distance_m, ground.distance_of(SCALES), SCALES))
        centre, row, half = corridor.centre_at(scale), ground.row_of(scale), scale * config.vehicle_width_m / 2
        if 0 <= row <= ground.height:
            line = _shares([[centre - half, row], [centre + half, row]], picture)
            marks.append({"line": line, "words": metres(distance_m, distances)})
    return marks


def _shares(points: ArrayLike, picture: Picture) -> list[list[float]]:
    return (np.reshape(points, (-1, 2)) / (picture.width, picture.height)).round(5).tolist()


def _scaled(picture: Picture, region: Region, longest_px: int) -> str:
    """Never enlarged, which the browser does as well."""
    scale = min(longest_px / max(region.width, region.height), 1)
    pixels = np.empty((max(round(region.height * scale), 1), max(round(region.width * scale), 1), 3), np.uint8)
    picture.render(region, pixels)
    return as_url(pixels)
