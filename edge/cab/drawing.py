"""Draws a frame's record on its picture."""

from typing import Any

import cv2
import numpy as np

from edge.cab.geometry.ground import rail_centres_m
from edge.config import CabConfig

GREEN = 60, 160, 40
AMBER = 0, 160, 240
RED = 40, 40, 220
GREY = 110, 110, 110
WHITE = 255, 255, 255
STATE_COLOURS = {"clear": GREEN, "caution": AMBER, "danger": RED, "fault": GREY}
RAIL_COLOURS = {"seen": (255, 255, 0), "held": AMBER, "assumed": GREY}
ZONE_COLOURS = {"track": RED, "margin": AMBER}


def draw(pixels: np.ndarray, record: dict[str, Any], config: CabConfig, caption: str = "") -> None:
    height = len(pixels)
    scale = max(height / 1080, 0.4)
    colour = STATE_COLOURS[record["state"]]
    if record["rails"]:
        _draw_corridor(pixels, record, config, colour, max(round(3 * scale), 1))
        _write(pixels, _figures(record), (round(20 * scale), round(150 * scale)), scale, GREY)
    for each in record["objects"]:
        x0, y0, x1, y1 = (round(value) for value in each["box"])
        warning = each["hazard"] and ZONE_COLOURS.get(each["zone"])
        cv2.rectangle(pixels, (x0, y0), (x1, y1), warning or WHITE, 2 if warning else 1)
        if warning:
            _write(
                pixels,
                f"{each['label']} {each['distance_m']:.0f} m",
                (x0, y0 - round(10 * scale)),
                0.7 * scale,
                warning,
            )
    headline = f"{record['state'].upper()} {record['reason'] or ''}".strip()
    _write(pixels, headline, (round(30 * scale), round(80 * scale)), 2 * scale, colour)
    if caption:
        _write(pixels, caption, (round(30 * scale), height - round(30 * scale)), scale, GREY)


def _figures(record: dict[str, Any]) -> str:
    forms = {
        "corridor": "corridor {}",
        "sight_m": "sight {:.0f} m",
        "stopping_distance_m": "stops in {:.0f} m",
        "time_to_impact_s": "impact in {:.1f} s",
    }
    return ", ".join(form.format(record[key]) for key, form in forms.items() if record[key] is not None)


def _draw_corridor(
    pixels: np.ndarray, record: dict[str, Any], config: CabConfig, colour: tuple[int, int, int], weight: int
) -> None:
    left, right = np.array(record["rails"]["left"]), np.array(record["rails"]["right"])
    centre, metre = (left + right) / 2, (right - left) / rail_centres_m(config)
    for half_m in (config.vehicle_width_m / 2 + config.margin_m, config.vehicle_width_m / 2):
        outline = np.vstack([centre - half_m * metre, (centre + half_m * metre)[::-1]]).round().astype(np.int32)
        x, y, across, down = cv2.boundingRect(outline)
        window = pixels[max(y, 0) : max(y + down, 0), max(x, 0) : max(x + across, 0)]
        if window.size:
            tinted = cv2.fillPoly(window.copy(), [outline], colour, cv2.LINE_AA, offset=(-max(x, 0), -max(y, 0)))
            cv2.addWeighted(tinted, 0.15, window, 0.85, 0, dst=window)
    rails = [rail.round().astype(np.int32) for rail in (left, right)]
    cv2.polylines(pixels, rails, False, RAIL_COLOURS[record["corridor"]], weight, cv2.LINE_AA)


def _write(pixels: np.ndarray, text: str, at: tuple[int, int], scale: float, ground: tuple[int, int, int]) -> None:
    font, weight, pad = cv2.FONT_HERSHEY_SIMPLEX, max(round(2 * scale), 1), round(10 * scale)
    (across, up), _ = cv2.getTextSize(text, font, scale, weight)
    cv2.rectangle(pixels, (at[0] - pad, at[1] - up - pad), (at[0] + across + pad, at[1] + pad), ground, cv2.FILLED)
    cv2.putText(pixels, text, at, font, scale, WHITE, weight, cv2.LINE_AA)
