"""Tells which way up a recording lies whose rows are lines: it may have been turned either way."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from edge.core.errors import InputError
from edge.linescan.intake.feed import Lines
from edge.linescan.parts import Block
from edge.linescan.splitting.columns import Columns, Reducer
from edge.linescan.splitting.reader import LOST, Reader, Reading, open_splitting_network
from edge.model.executor import Executor

# The search ends after this many strip heights, about 400 m of train.
MAX_LOOKED_AT = 80
# A clear coupler weighs about 4 the right way up, and a tenth of that upside down.
DECISIVE_WEIGHT = 8
# Below this ratio of weights the couplers do not tell, as from above.
TELLING_RATIO = 2
# A third of the strip with a higher mean grey level than this is taken to be in daylight.
DAYLIGHT = 100
# The sky is at least this many times as bright as the ground.
SKY_OVER_GROUND = 1.4


def is_upside_down(runs: Iterable[Lines | None]) -> bool:
    """By the way up in which the splitting network sees couplers better, or else by where the daylight is."""
    # On the CPU, since it looks only at the start of a recording, and before any engine is built.
    with open_splitting_network("openvino") as network:
        return _is_upside_down(runs, network)


def _is_upside_down(runs: Iterable[Lines | None], network: Executor) -> bool:
    reducer, start = None, 0
    weights, brightness = np.ones(2), []
    with suppress(InputError):  # The recording's own pass will come to that.
        for lines in runs:
            if not lines or lines.pixels is None:
                continue
            if not reducer:
                reducer = Reducer(len(lines.pixels), None)
                upright, flipped = (Reader(reducer.usual_lines / reducer.pitch, network) for _ in range(2))
            columns = reducer.reduce(Block(start, lines.count, lines.pixels))
            start += lines.count
            brightness += [[third.mean() for third in np.array_split(columns.cells, 3)]] if len(columns) else []
            turned = Columns(columns.cells[::-1], columns.lines)
            weights += _weight(upright.feed(columns)), _weight(flipped.feed(turned))
            if np.ptp(weights) > DECISIVE_WEIGHT or start > MAX_LOOKED_AT * len(lines.pixels):
                break
    if not brightness:
        return False
    weights += _weight(upright.flush(LOST)), _weight(flipped.flush(LOST))
    if weights.max() > TELLING_RATIO * weights.min():
        return bool(weights.argmax())
    top, _, bottom = np.mean(brightness, axis=0)
    # At night the ground may be the brighter, so then the couplers must at least lean the same way.
    return bool(bottom > SKY_OVER_GROUND * top and (bottom > DAYLIGHT or weights.argmax()))


def _weight(readings: Iterable[Reading]) -> float:
    return sum(reading.coupler**2 for reading in readings)
