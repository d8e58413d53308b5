"""Tiling against SAHI

A 1024x16000 strip with 24 people, in 640 px tiles with an overlap of 0.2 and none skipped. All run YOLO11n at one
threshold, and take turns; each figure is the best of two after a warm-up. SAHI gets the strip in memory and makes no
pass over the whole picture. rail-edge, in INT8, also reads the file, splits the train and takes second looks at faint
boxes, which `sure_score = 0` would save. No grid with this overlap has fewer tiles, so the network alone is its limit.
"""

import time
from collections import defaultdict

import cv2
import numpy as np

from benchmarks import peer
from benchmarks.inputs import data, sized
from benchmarks.pasting import CUTOUTS, cutout, open_portal, paste, score, strips
from benchmarks.rows import Row, at_least
from benchmarks.timing import peak_mb
from edge.core.picture import BgrPicture, Region
from edge.linescan.inspection.grid import spread

TIMED = True
HEIGHT, LENGTH, TILE, OVERLAP = 1024, sized(16000, 2700), 640, 0.2


def long_strip():
    """The highest real strip, to and fro, with people 100 to 500 px tall."""
    pixels, random = strips()["metro_xtrap.png"][0][-HEIGHT:], np.random.default_rng(0)
    people = [cutout(name, int(random.integers(100, 501))) for name in sized(CUTOUTS[:12] * 2, CUTOUTS[:4])]
    return paste(np.hstack([pixels, pixels[:, ::-1]] * 3)[:, :LENGTH], 0, LENGTH, people, random)


def sliced_by_sahi(weights, threshold, pixels):
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction

    model = AutoDetectionModel.from_pretrained(
        "ultralytics", model_path=str(weights), confidence_threshold=threshold, device="cpu", image_size=TILE
    )
    red_first = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)

    def slice_and_detect():
        sliced = get_sliced_prediction(red_first, model, TILE, TILE, OVERLAP, OVERLAP, False, verbose=0)
        return [each.bbox.to_xyxy() for each in sliced.object_prediction_list if each.category.name == "person"]

    return slice_and_detect


def run():
    pixels, truth = long_strip()
    lefts, tops = spread(LENGTH, TILE, OVERLAP), spread(HEIGHT, TILE, OVERLAP)
    tiles = [Region(x, y, x + TILE, y + TILE) for x in lefts for y in tops]
    with open_portal() as portal:
        detector = portal.show(pixels).detector
        found, memory_mb = {"ours": portal.boxes(skip_background=False)}, peak_mb()
        peers = {
            "checkpoint": sliced_by_sahi(data("models/yolo11n.pt"), detector.threshold, pixels),
            "int8": sliced_by_sahi(peer.exported((TILE, TILE)), detector.threshold, pixels),
        }
        found |= {name: work() for name, work in peers.items()}
        own = {
            "ours": lambda: portal.boxes(skip_background=False),
            "network": lambda: list(detector.look(BgrPicture(pixels), tiles)),
        }
        rates = defaultdict(float)
        for name, work in list((own | peers).items()) * sized(2, 1):
            started = time.perf_counter()
            work()
            rates[name] = max(rates[name], HEIGHT * LENGTH / 1e6 / (time.perf_counter() - started))
    for name, peer_name, times in ("checkpoint", "the checkpoint", 3), ("int8", "Ultralytics' INT8 export", 1.7):
        target = at_least(times, times_peer=True)
        yield Row(f"Against SAHI on {peer_name}", rates["ours"], "megapixels/s", target, rates[name], memory_mb)
    yield Row(f"Our network alone, on the {len(tiles)} tiles", rates["network"], "megapixels/s", peer=rates["int8"])
    ours, *theirs = (int(score(truth, boxes)[0].sum()) for boxes in found.values())
    yield Row(f"People found, of {len(truth)}", ours, target=at_least(1, times_peer=True), peer=max(theirs))
