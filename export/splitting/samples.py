"""Training windows with their answers."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.linescan.splitting.features import COLUMN_M, ROWS, WINDOW, planes
from edge.simulator.train import Train
from export.splitting.canvas import Dice
from export.splitting.sketches import mottle, photograph, sketch_train

Sample = tuple[np.ndarray, np.ndarray]
# Tests and benchmarks use the simulator's seeds below this.
FIRST_TRAINING_SEED = 10**6


def travel(dice: Dice, cuts: list[float]) -> np.ndarray:
    """The metres along a train that each column shows, at a speed that is unknown and may change."""
    log_speed = dice.gauss(0, 0.27) if dice.odds(0.8) else dice(-2.2, 1.2)
    steps = COLUMN_M * np.exp(log_speed + mottle(dice, (1, WINDOW), 1, 200)[0] * dice.choice([0, 0, 0.1, 0.3]))
    middle, inset = WINDOW // 2, min(steps.sum(), cuts[-1] - cuts[0]) * 0.3
    place = dice(cuts[0] + inset, cuts[-1] - inset)
    if dice.odds(0.33):
        outside = dice(-15, 3) if dice.odds(0.8) else dice(10, 40)
        place = dice.choice([cuts[0] - outside, cuts[-1] + outside])
    elif dice.odds(0.1):
        middle, dwell = dice.randint(100, WINDOW - 100), dice.choice([dice(0, 130), WINDOW])
        past = np.arange(WINDOW) - middle
        steps *= (np.maximum(-past, past - dwell) / dice.choice([dice(1, 30), dice(30, 200)])).clip(0, 1)
        place = dice.choice(cuts[1:-1]) + dice(-1.5, 1.5) if dice.odds(0.4) else place
    metres = np.cumsum(steps)
    return (metres + place - metres[middle])[:: dice.choice([1, -1])]


def _recorded(dice: Dice, metres: np.ndarray, cuts: list[float]) -> np.ndarray:
    """A recording may start and end close to the train's ends, or anywhere."""
    first, last = cuts[0] - dice(-1, 7), cuts[-1] + dice(-1, 7)
    known = (metres > first) & (metres < last) if dice.odds(0.55) else np.ones(WINDOW, bool)
    if dice.odds(0.12):
        known[: dice.randrange(170)] = False
        known[WINDOW - dice.randrange(170) :] &= dice.odds(0.4)
    return known if known.any() else ~known


def sample(dice: Dice, window: np.ndarray, empty: np.ndarray | None, metres: np.ndarray, cuts: list[float]) -> Sample:
    """The planes, in changing light and with lines lost; and for each column, the four answers and their weights."""
    light = mottle(dice, (1, WINDOW), 1, dice(15, 300)) * dice.choice([0, 0.05, 0.3])
    if dice.odds(0.15):
        light[:, dice.randrange(WINDOW) :] += dice(-0.7, 0.7)
    if dice.odds(0.2):
        light = light + mottle(dice, (ROWS, WINDOW), dice(15, 60), dice(10, 150)) * dice(0, 0.25)
    gamma, gain = dice.choice([1, dice(0.6, 1.7)]), dice.choice([1, dice(0.2, 1.4)])
    window = (window.clip(0) * np.exp(light + dice.choice([0, dice(-0.5, 0.4)])) / 255) ** gamma * 255 * gain
    window += mottle(dice, (ROWS, WINDOW), 1, dice.choice([1, 1, 3])) * dice(0, 0.2) ** 2 * 2 * (window.mean() + 15)
    window = window.clip(0, 255)
    background = None if empty is None or dice.odds(0.4) else ((empty / 255) ** gamma * 255 * gain).clip(0, 255)
    if background is not None and dice.odds(0.2):  # Stale, or learnt from a train.
        stale = background * np.exp(mottle(dice, (ROWS, 1), 10, 1)[:, 0] * dice(0, 0.3))
        background = stale if dice.odds(0.8) else window[:, dice.randrange(WINDOW)].copy()
    inside = (metres > cuts[0]) & (metres < cuts[-1])
    known = _recorded(dice, metres, cuts)
    window[:, ~known] = np.nan
    for _ in range(dice.choice([0, 0, 0, 0, 0, 0, 1, 2])):
        first = dice.randrange(WINDOW)
        window[:, first : first + dice.randint(1, dice.choice([12, 50]))] = np.nan
    step = np.abs(np.gradient(metres)).clip(COLUMN_M / 12)
    offset = np.abs(metres[:, None] - np.array([*cuts[1:-1], np.inf])).min(axis=1) / np.maximum(0.2, 1.6 * step)
    near_end = np.abs(metres[:, None] - np.array(cuts)).min(axis=1) < 1.5
    answers = [(1.4 * np.exp(-(offset**2) / 2)).clip(0, 1), inside, near_end, np.log(step / COLUMN_M)]
    # Far into a stop, nothing tells a train from an empty track.
    telling = ~inside | (np.convolve(np.abs(np.gradient(metres)), np.ones(141), "same") > 1)
    weights = [known & telling] * 3 + [known & inside]
    return planes(window, background), np.array([*answers, *weights], np.float32)


def sketched(dice: Dice) -> Iterator[Sample]:
    sketches = [sketch_train(dice) for _ in range(40)]
    while True:
        sketches[dice.randrange(len(sketches))] = sketch_train(dice)
        for sketch in dice.sample(sketches, 5):
            metres = travel(dice, sketch.cuts)
            yield sample(dice, *photograph(dice, sketch, metres), metres, sketch.cuts)


def _simulate(dice: Dice) -> tuple[np.ndarray, float, list[float]]:
    """A strip, the metres of one of its lines, and its cuts."""
    view = dice.choice(["side"] * 4 + ["top"] * 5 + ["bogies"])
    seed = FIRST_TRAINING_SEED + dice.getrandbits(30)
    height = ROWS if view == "bogies" else 2 * ROWS
    train = Train(seed, 7, view, height, grey=True, locomotive=dice.odds(0.7), objects=dice.choice([0, 0.7]), lead_m=8)
    metre, truth = train.mm_per_px / 1000, train.truth
    strip = cv2.resize(train.strip(), (train.lines, ROWS), interpolation=cv2.INTER_AREA)
    return strip, metre, [line * metre for line in (truth.start, *truth.couplers, truth.end)]


def simulated(dice: Dice) -> Iterator[Sample]:
    trains = [_simulate(dice) for _ in range(30)]
    rows = np.tile(np.arange(ROWS, dtype="f")[:, None], WINDOW)
    while True:
        trains[dice.randrange(len(trains))] = _simulate(dice)
        for strip, metre, cuts in dice.sample(trains, 10):
            metres = travel(dice, cuts)
            smooth = cv2.blur(strip, (max(1, round(float(np.abs(np.diff(metres)).mean()) / metre)), 1))
            columns = np.tile(metres.astype("f") / metre, (ROWS, 1))
            window = cv2.remap(smooth, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            yield sample(dice, window.astype("f"), strip[:, :40].mean(axis=1), metres, cuts)
