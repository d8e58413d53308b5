"""Draws a frame's record on its picture, with the words and colours of the driver's page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from edge.cab.lettering import Banner, Colour, Lettering, overlap, writable
from edge.cab.overlay import corridor_outline, inset_px, region_to_enlarge
from edge.config import CabConfig
from edge.core import wording
from edge.core.picture import Region
from edge.core.state import metres

STATE_COLOURS = {state: (blue, green, red) for state, (red, green, blue) in wording.STATE_COLOURS.items()}
STATE_INKS = {state: (blue, green, red) for state, (red, green, blue) in wording.STATE_INKS.items()}
WHITE = 255, 255, 255
GREY = 110, 110, 110
SLATE = 44, 32, 22
RAIL_COLOURS = {"seen": (255, 255, 0), "held": STATE_COLOURS["caution"], "assumed": GREY}
# Distances that differ by less than this share are one thing's.
SAME_PLACE = 0.25
TINT = 0.15
MASK_SHADE = 0.5


@dataclass
class Hazard:
    """Objects whose boxes touch are one obstacle, with one name."""

    box: Region
    objects: list[dict[str, Any]]

    @property
    def state(self) -> str:
        return wording.ZONE_STATES["track" if any(each["zone"] == "track" for each in self.objects) else "margin"]

    @property
    def distance_m(self) -> float:
        return min(each["distance_m"] for each in self.objects)

    @property
    def name(self) -> str:
        name = wording.obstacle_name(each["label"] for each in self.objects)
        return name if writable(name) else wording.UNNAMED


def draw(pixels: np.ndarray, record: dict[str, Any], config: CabConfig, notes: Sequence[str] = ()) -> None:
    """`notes` stand at the foot, before the record's own figures."""
    height, width = pixels.shape[:2]
    scale = min(max(height / 1080, 0.4), width / 1440)
    hazards = _hazards(record["objects"])
    inset = _enlarged(pixels, hazards[0].box) if hazards else None
    untinted = [(window := _window(pixels, each.box), window.copy()) for each in hazards]
    for mask in config.masks:
        _tint(pixels, outline := np.array(mask) * (width, height), SLATE, MASK_SHADE)
        cv2.polylines(pixels, [outline.round().astype(np.int32)], True, GREY, 2, cv2.LINE_AA)
    if record["rails"]:
        _draw_corridor(pixels, record, config, max(round(2 * scale), 1))
    for each in record["objects"]:
        if not _is_warned(each):
            cv2.rectangle(pixels, _box_of(each)[:2], _box_of(each)[2:], WHITE, 1)
    for window, original in untinted:
        window[...] = original
    weight = max(round(3 * scale), 2)
    for hazard in reversed(hazards):
        x0, y0, x1, y1 = hazard.box
        cv2.rectangle(
            pixels, (x0 - weight, y0 - weight), (x1 + weight, y1 + weight), STATE_COLOURS[hazard.state], weight
        )

    lettering = Lettering(pixels, scale, [each.box for each in hazards])
    state = record["state"]
    lettering.footer([*notes, *_figures(record)], SLATE, WHITE)
    lettering.banner(_banner(record, hazards), STATE_COLOURS[state], STATE_INKS[state])
    if inset is not None:
        lettering.inset(inset, STATE_COLOURS[hazards[0].state])
    for hazard in hazards:
        text = f"{hazard.name} {metres(hazard.distance_m, record.get('distances'))}"
        lettering.label(text, hazard.box, STATE_COLOURS[hazard.state], STATE_INKS[hazard.state])


def _is_warned(seen: dict[str, Any]) -> bool:
    return seen["hazard"] and seen["zone"] in wording.ZONE_STATES


def _box_of(seen: dict[str, Any]) -> Region:
    return Region(*(round(value) for value in seen["box"]))


def _hazards(objects: Sequence[dict[str, Any]]) -> list[Hazard]:
    """The one that matters most comes first."""
    hazards: list[Hazard] = []
    for seen in sorted(filter(_is_warned, objects), key=lambda each: (each["zone"] != "track", each["distance_m"])):
        box = _box_of(seen)
        if same := next((each for each in hazards if overlap(each.box, box)), None):
            same.box = Region(*map(min, same.box[:2], box[:2]), *map(max, same.box[2:], box[2:]))
            same.objects.append(seen)
        else:
            hazards.append(Hazard(box, [seen]))
    return hazards


def _banner(record: dict[str, Any], hazards: Sequence[Hazard]) -> Banner:
    distance_m, urgency = record.get("distance_m"), record.get("urgency")
    # The alarm may be for something that this frame does not show.
    causes = (each for each in hazards if math.isclose(each.distance_m, distance_m or 0, rel_tol=SAME_PLACE))
    name = next((each.name for each in causes), wording.UNNAMED)
    name = name[:1].upper() + name[1:] if name.isascii() else name
    what = "" if distance_m is None else f"{name}, {metres(distance_m, record.get('distances'))}"
    words = wording.reason_words(record["state"], record["reason"])
    return Banner(record["state"].upper(), what, words, wording.URGENCY_WORDS[urgency] if urgency else "")


def _figures(record: dict[str, Any]) -> Iterator[str]:
    if (sight_m := record.get("sight_m")) is not None:
        yield f"Sight {metres(sight_m, record.get('distances'))}"
    if (stopping_m := record.get("stopping_distance_m")) is not None:
        yield f"Stops in {stopping_m:.0f} m"
    if (impact_s := record.get("time_to_impact_s")) is not None:
        yield f"Impact in {impact_s:.1f} s"


def _draw_corridor(pixels: np.ndarray, record: dict[str, Any], config: CabConfig, weight: int) -> None:
    for with_margin in (True, False):
        outline = corridor_outline(record["rails"], config, with_margin=with_margin)
        _tint(pixels, outline, STATE_COLOURS[record["state"]], TINT)
    cv2.polylines(pixels, [outline.round().astype(np.int32)], True, STATE_COLOURS[record["state"]], 1, cv2.LINE_AA)
    rails = [np.round(record["rails"][side]).astype(np.int32) for side in ("left", "right")]
    cv2.polylines(pixels, rails, False, RAIL_COLOURS[record["corridor"]], weight, cv2.LINE_AA)


def _tint(pixels: np.ndarray, outline: np.ndarray, colour: Colour, share: float) -> None:
    outline = outline.round().astype(np.int32)
    x, y, across, down = cv2.boundingRect(outline)
    window = _window(pixels, Region(x, y, x + across, y + down))
    if window.size:
        tinted = cv2.fillPoly(window.copy(), [outline], colour, cv2.LINE_AA, offset=(-max(x, 0), -max(y, 0)))
        cv2.addWeighted(tinted, share, window, 1 - share, 0, dst=window)


def _enlarged(pixels: np.ndarray, box: Region) -> np.ndarray | None:
    whole = Region(0, 0, *pixels.shape[1::-1])
    if not (region := region_to_enlarge(box, whole)):
        return None
    return cv2.resize(_window(pixels, region), (inset_px(whole),) * 2, interpolation=cv2.INTER_CUBIC)


def _window(pixels: np.ndarray, box: Region) -> np.ndarray:
    return pixels[max(box.y0, 0) : max(box.y1, 0), max(box.x0, 0) : max(box.x1, 0)]
