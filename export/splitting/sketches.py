"""Sketched trains before random backgrounds, as slit cameras and stitched video show them."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.linescan.splitting.features import ROWS, WINDOW
from export.splitting.canvas import CANVAS_ROWS, PX_PER_M, RAIL_ROW, Canvas, Dice
from export.splitting.side import draw_side
from export.splitting.vehicles import CENTRE, FREIGHT, design, draw_bare, draw_top


@dataclass(frozen=True)
class Sketch:
    pixels: np.ndarray
    """Grey and opacity, from the train's start to its end, at PX_PER_M."""
    cuts: list[float]
    """The start, each coupler and the end, in metres."""
    from_above: bool = False
    at_night: bool = False


def mottle(dice: Dice, shape: tuple[int, ...], cell_height: float, cell_width: float) -> np.ndarray:
    cells = int(shape[0] / cell_height) + 2, int(shape[1] / cell_width) + 2
    noise = np.random.default_rng(dice.getrandbits(30)).standard_normal(cells, np.float32)
    return cv2.resize(noise, (shape[1], shape[0]))


def sketch_train(dice: Dice) -> Sketch:
    from_above, passenger, alike = dice.odds(0.1), dice.odds(0.36), dice.odds(0.5)
    at_night = not from_above and dice.odds(0.35 if passenger else 0.05)
    vehicles = [design(dice, "coach" if passenger else dice.choice(FREIGHT))]
    for _ in range(dice.randint(3, 6)):
        same = dice.odds(0.9 if alike or passenger else 0.1)
        vehicles.append(vehicles[-1] if same else design(dice, "coach" if passenger else dice.choice(FREIGHT)))
    for index in range(dice.choice([0, 0, 1, 1, 1, 2])):
        vehicles[index] = design(dice, "engine")
    cuts = np.cumsum([0] + [vehicle.length for vehicle in vehicles]).tolist()
    pixels = np.zeros((CANVAS_ROWS, round(cuts[-1] * PX_PER_M), 2), np.uint8)
    cabs = [True, *(dice.odds(0.35) for _ in vehicles[1:]), dice.odds(0.7)]
    walls_show, bare = not from_above and dice.odds(0.2), dice.odds(0.05)
    for index, vehicle in enumerate(vehicles):
        canvas, engine = Canvas(pixels, cuts[index]), vehicle.kind == "engine"
        if (
            walls_show and index and vehicle.kind in ("box", "open", "coach")
        ):  # The camera looks along the train a little.
            canvas.box(
                -dice(0, 0.5), vehicle.overhang, vehicle.floor, vehicle.roof - 0.1, vehicle.grey * dice(0.15, 0.6)
            )
        if bare:
            draw_bare(canvas, vehicle, from_above)
        elif from_above:
            draw_top(canvas, vehicle, dice)
        else:
            draw_side(canvas, vehicle, dice, (engine or cabs[index], engine or cabs[index + 1]), at_night)
        if index and not bare and vehicle.kind == vehicles[index - 1].kind == "flat" and dice.odds(0.45):
            half = dice(0.4, 1.1)
            low = CENTRE - half if from_above else max(vehicle.floor, vehicles[index - 1].floor) + dice(0.1, 0.4)
            draw = dice.choice([canvas.panel, canvas.cylinder])
            draw(dice, -dice(2, 8), dice(2, 8), low, low + 2 * half, dice.paint())
    if dice.odds(0.3 if bare else 0.85):
        dirt = mottle(dice, pixels.shape, dice(3, 40), dice(3, 60)) * dice(0, 0.16)
        pixels[..., 0] = np.clip(pixels[..., 0] * (1 + dirt), 0, 255)
    if not bare and not from_above and dice.odds(0.6):
        # Real running gear and lettering are full of fine detail, which must not pass for a fast train.
        patches = (mottle(dice, pixels.shape, 25, dice(30, 120)) - 0.3).clip(0, 1) * dice(0, 0.5)
        patches[RAIL_ROW - round(dice(0.9, 1.3) * PX_PER_M) :] = dice(0.2, 1.1)
        detail = np.exp(patches * mottle(dice, pixels.shape, dice(2, 5), dice(2, 7)))
        pixels[..., 0] = np.minimum(pixels[..., 0] * detail, 255)
    return Sketch(pixels, cuts, from_above, at_night)


def _streaks(dice: Dice) -> np.ndarray:
    profile = np.full((ROWS, 1), dice.paint(), np.float32)
    for row in sorted(dice.sample(range(ROWS), dice.choice([0, 1, 3, 6, 12]))):
        profile[row:] = dice.paint()
    if dice.odds(0.4):
        profile[: dice.randint(10, 45)] = dice(170, 250)
    grain = mottle(dice, (ROWS, 1), dice(1, 4), 1) * np.linspace(dice(0, 0.2), dice(0, 0.4), ROWS, dtype="f")[:, None]
    return profile * np.exp(grain * dice.odds(0.9))


def _scenery(dice: Dice, streaks: np.ndarray, width: int) -> np.ndarray:
    scene = streaks * np.exp(mottle(dice, (ROWS, width), dice(1, 8), dice(1, 5)) * dice(0.05, 0.35))
    scene *= np.exp(mottle(dice, (ROWS, width), dice(6, 20), dice(6, 25)) * dice(0, 0.5) * (width == WINDOW))
    for _ in range(dice.randint(0, 4 + width // 5)):
        x, y = dice.randrange(width), dice.randrange(-10, ROWS - 15)
        scene[max(0, y) : max(0, y + dice.randint(2, 30)), x : x + dice.randint(1, min(25, width // 2))] = dice.paint()
    return scene


def _background(dice: Dice, metres: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray | None]:
    """With the column that an idle camera would have learnt, if there is one."""
    streaks = _streaks(dice)
    if dice.odds(0.7 if metres.min() > 0 and metres.max() < length else 0.5):
        swaying = mottle(dice, (ROWS, 1), 6, 1).clip(0) * dice.choice([0, 0.03, dice(0, 0.2)])
        return streaks * np.exp(swaying * mottle(dice, (ROWS, WINDOW), 1.5, dice(1, 30))), streaks[:, 0]
    # Stitched video repeats a slice of the scene, and may end with a whole frame of it.
    period = dice(3, 16)
    phases = (np.arange(WINDOW) + mottle(dice, (1, WINDOW), 1, 20)[0] * dice(0, 1.5)) % period
    scene = _scenery(dice, streaks, 17)[:, phases.astype(int)]
    if dice.odds(0.85):
        ends = (metres < dice(-2, 3)) | (metres > length - dice(-2, 3))
        scene[:, ends] = _scenery(dice, streaks, WINDOW)[:, ends]
    return scene, None


def _passers_by(dice: Dice, scene: np.ndarray) -> None:
    for _ in range(dice.randint(1, 3)):
        x, y, half, tall = dice.randrange(WINDOW), dice.randint(15, 55), dice.randint(1, 30), dice.randint(1, 20)
        for _ in range(dice.randint(1, 5)):
            centre = x + dice.randint(-half, half) // 2, y + dice.randint(-tall, tall)
            cv2.ellipse(scene, centre, (dice.randint(1, half), dice.randint(1, tall)), 0, 0, 360, (dice.paint(),), -1)


def photograph(dice: Dice, sketch: Sketch, metres: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """A window whose columns show the train at `metres`, and perhaps the empty track."""
    span = dice.choice([dice(4.6, 7), dice(5, 10), dice(4.2, 8), dice(4.6, 9) if dice.odds(0.7) else dice(1.4, 4.5)])
    if sketch.from_above:
        span = dice(3, 7)
        bottom = CENTRE - span / 2 + dice(-0.1, 0.1) * span
    else:
        bottom = -dice(0, max(0.3, min(2.6, span - 4.2))) + 0.4 * dice.odds(0.1)
    heights = (bottom + span * (1 - (np.arange(ROWS, dtype="f") + 0.5) / ROWS))[:, None]
    sway = mottle(dice, (1, WINDOW), 1, dice(10, 100)) * dice.choice([0, 0, 0.04])
    rows = RAIL_ROW - (heights + sway) * PX_PER_M
    columns = np.tile(metres.astype("f") * PX_PER_M, (ROWS, 1))
    columns += (heights - 2) * PX_PER_M * dice.choice([0, 0, dice(-0.06, 0.06)])
    smear = max(1, round(float(np.median(np.abs(np.diff(metres)))) * PX_PER_M))
    # Were a slow train always blurred, the network would take blur for slowness.
    blend = cv2.INTER_NEAREST if dice.odds(0.65) else cv2.INTER_LINEAR
    train = cv2.remap(cv2.blur(sketch.pixels, (smear, 2)), columns, rows, blend).astype("f")
    grey, cover = train[..., 0], train[..., 1] / 255
    scene, empty = _background(dice, metres, sketch.cuts[-1])
    scene = np.ascontiguousarray(scene, "f")
    if dice.odds(0.25):
        _passers_by(dice, scene)
    if dice.odds(0.7):
        overhead = cover.max(axis=0) if dice.odds(0.4) else (cover.sum(axis=0) * span / ROWS / dice(0.5, 3)).clip(0, 1)
        overhead = np.maximum(overhead, dice.odds(0.3) * ((metres > 0) & (metres < sketch.cuts[-1])))
        shadow = np.roll(cv2.blur(overhead[None], (dice.randint(1, 9), 1)), dice.choice([0, dice.randint(-10, 10)]))
        reach = CENTRE + dice(0, 2.5) if sketch.from_above else dice(0.2, 1.4)
        scene *= 1 - min(0.98, dice(0.2, 1.25)) * shadow * ((heights < reach) & (heights > dice(-1.5, 0.1)))
    if not sketch.from_above and dice.odds(0.4):
        grey *= np.where(heights < dice(0.7, 1.2), np.float32(dice(0.15, 0.8)), np.float32(1))
    window = scene * (1 - cover) + grey
    window *= 1 + cover * mottle(dice, (ROWS, WINDOW), 1.5, dice(1, 4)) * dice.choice([0, dice(0, 0.12)])
    if dice.odds(0.2):  # Wires, a fence or a platform stand before the train.
        hidden = heights[:, 0] < dice(0, 0.9)
        hidden[dice.sample(range(ROWS), dice.randint(0, 3))] = True
        window[hidden] = scene[hidden]
    if sketch.at_night:
        dimming = dice(0.05, 0.3)
        window = window * dimming + (grey > 215) * cover * dice(60, 250)
        empty = None if empty is None else empty * dimming
    if sketch.at_night or dice.odds(0.15):
        window = cv2.blur(window, (dice.randint(1, 9 if sketch.at_night else 4), dice.randint(1, 2)))
    return window, empty
