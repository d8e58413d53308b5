"""Foreign objects on wagons

YOLO11n INT8 at 640x640, with default settings. Twelve cut-out people and, from 100 px, a dog are pasted on each of
four real strips that is high enough: each twice, at random or centred on a tile's edge. One is found if a box matches
it with an IoU of 0.5. The real passengers of `metro_xtrap` are not counted. The second look and its 32 px limit were
chosen on these strips, of which only one shows freight, 200 px high.
"""

from collections import Counter, defaultdict

import numpy as np

from benchmarks.inputs import sized
from benchmarks.pasting import CUTOUTS, cutout, open_portal, paste, score, strips
from benchmarks.rows import Row, at_least, exactly
from edge.config.linescan import ObjectsConfig
from edge.linescan.inspection.grid import stride
from edge.model.detections import intersections

TIMED = False
SMALL, *LARGE = SIZES = sized((60, 100, 170, 280, 450, 800), (60, 100))
# Between these rows of metro_xtrap are its windows, with real people behind them.
PASSENGER_ROWS = (440, 630)


def tally(name, truth, boxes):
    if name == "metro_xtrap.png":
        is_behind_a_window = (boxes[:, 1] > PASSENGER_ROWS[0]) & (boxes[:, 3] < PASSENGER_ROWS[1])
        boxes = boxes[~is_behind_a_window | np.array([score(truth, box)[0].any() for box in boxes], bool)]
    (hits, repeats), stray = score(truth, boxes), ~intersections(boxes, truth).any(axis=1)
    return Counter(pasted=len(truth), found=int(hits.sum()), repeated=int(repeats.sum()), false=int(stray.sum()))


def run():
    random, tallies, untouched = np.random.default_rng(0), defaultdict(Counter), Counter()
    with open_portal() as portal:
        width = portal.detector.model.width
        step = stride(width, ObjectsConfig().overlap)
        for name, (pixels, start, end) in strips().items():
            seams = [x + edge for x in range(max(0, start + step - width), end, step) for edge in (0, width)]
            for size in [size for size in SIZES if size < len(pixels)]:
                names = random.permutation(CUTOUTS if size in LARGE else CUTOUTS[:12]).tolist() * 2
                at_once = min(13, (end - start) // (size + 20))
                for first in range(0, len(names), at_once):
                    chosen = [cutout(each, size) for each in names[first : first + at_once]]
                    strip, truth = paste(pixels, start, end, chosen, random, seams)
                    tallies[size] += tally(name, truth, portal.show(strip).boxes())
            untouched += tally(name, np.empty((0, 4)), portal.show(pixels).boxes())
    large = sum((tallies[size] for size in LARGE), Counter())
    for heights, each, least in (f"{LARGE[0]} to {LARGE[-1]}", large, 95), (SMALL, tallies[SMALL], 80):
        share = 100 * each["found"] / each["pasted"]
        yield Row(f"Found at {heights} px ({each['found']} of {each['pasted']})", share, "%", at_least(least))
    both = large + tallies[SMALL]
    yield Row("Found more than once", both["repeated"], target=exactly(0))
    yield Row("False findings beside what was pasted", both["false"])
    yield Row("Findings on the untouched strips", untouched["false"], target=exactly(0))
