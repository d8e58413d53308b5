"""The gate's verdict and its evidence, as one HTML page that needs no other file."""

import base64
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from calibration.drift import Change
from calibration.gate import GateVerdict
from calibration.metrics import RECALLS
from calibration.recall import CONFIDENCE, MIN_BOXES
from edge.core.picture import encode_jpeg
from edge.system.files import write_atomically

_CURVES = 11
_DOTS = 2000
_PICTURE_SIDE = 720


def write_report(
    path: Path, verdict: GateVerdict, *, model_name: str, float_layers: Sequence[str], int8_layers: int
) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string((files("calibration") / "report.html.jinja").read_text("utf-8"))
    before, after, drift = verdict.in_float.scores, verdict.in_int8.scores, verdict.drift
    classes = sorted(zip(before.class_scores(), after.class_scores(), strict=True), key=lambda pair: -pair[0].boxes)
    curves = [("All classes", before.curves[:, 0].mean(axis=0), after.curves[:, 0].mean(axis=0))]
    curves += [(own.name, own.curve, other.curve) for own, other in classes[:_CURVES]]
    dots = np.column_stack([drift.float_scores, drift.int8_scores])
    page = template.render(
        verdict=verdict,
        model_name=model_name,
        float_layers=float_layers,
        int8_layers=int8_layers,
        classes=classes,
        curves=[(name, *(_points(RECALLS, curve / 100) for curve in pair)) for name, *pair in curves],
        dots=_points(*dots[:: len(dots) // _DOTS + 1].T),
        changes=[_shown(change, before.classes) for change in drift.most_changed],
        min_boxes=MIN_BOXES,
        confidence=CONFIDENCE,
    )
    # A file's name need not be valid Unicode.
    write_atomically(path, page.encode(errors="replace"))


def _points(xs: np.ndarray, ys: np.ndarray) -> list[str]:
    """From the unit square to a chart's coordinates."""
    return [f"{100 * x:.1f},{100 * (1 - y):.1f}" for x, y in zip(xs, ys, strict=True)]


def _shown(change: Change, classes: Sequence[str]) -> dict[str, Any]:
    picture = change.sample.read()
    scale = min(1, _PICTURE_SIDE / max(picture.width, picture.height))
    size = (max(1, round(picture.width * scale)), max(1, round(picture.height * scale)))
    pixels = cv2.resize(picture.to_bgr(), size, interpolation=cv2.INTER_AREA)
    return {
        "name": Path(change.sample.name).name,
        "width": picture.width,
        "height": picture.height,
        "jpeg": base64.b64encode(encode_jpeg(pixels)).decode(),
        "found": {"float": change.float_found.to_records(classes), "int8": change.int8_found.to_records(classes)},
    }
