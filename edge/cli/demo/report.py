"""The report of the trains that passed the demo's portal, from the events that it published."""

from pathlib import Path
from typing import Any

import cv2

from edge.core.events import Event
from edge.core.picture import BgrPicture, Picture
from edge.linescan.verdicts.report import TrainReport


def write_report(path: Path, source: str, events: list[dict[str, Any]], state_dir: Path) -> None:
    with TrainReport(path, source) as report:
        # A failed wagon overtakes the others on its way to the broker, and an event may come twice.
        for _, body in sorted({each["seq"]: each for each in events}.items()):
            report.add(Event(body["type"], body, _picture(body, state_dir) if body["type"] == "wagon" else None))


def _picture(wagon: dict[str, Any], state_dir: Path) -> Picture | None:
    name = wagon["cameras"][wagon["camera"]]["picture"]
    pixels = cv2.imread(str(state_dir / "wagons" / name)) if name else None
    return None if pixels is None else BgrPicture(pixels)
