"""Cars, bicycles, dogs, mine machinery and rocks, as sprites like those of people."""

from functools import lru_cache

import numpy as np

from edge.simulator.freight.sheet import Outline, Sheet
from edge.simulator.paint import Colour, blotches, oval, shade, vary

PX_PER_M = 80
_TYRE = (26, 26, 28)
_GLASS = (84, 70, 56)
_PAINTS = (40, 40, 180), (160, 84, 40), (215, 215, 215), (50, 48, 48), (150, 150, 148), (70, 120, 50), (40, 180, 220)


class _SpriteCanvas:
    """Opaque strokes in metres from the middle of the thing's footprint."""

    def __init__(self, width_m: float, height_m: float) -> None:
        self.sprite = np.zeros((round((height_m + 0.1) * PX_PER_M), round(width_m * PX_PER_M), 4), np.uint8)
        self._sheet = Sheet(self.sprite, self.sprite, PX_PER_M, foot_of(self.sprite))

    def shape(self, outline: Outline, colour: Colour) -> None:
        self._sheet.shape(outline, (*colour, 255))

    def bar(self, x0: float, y0: float, x1: float, y1: float, colour: Colour) -> None:
        self._sheet.bar(x0, y0, x1, y1, (*colour, 255))

    def rod(self, points: Outline, thickness: float, colour: Colour) -> None:
        self._sheet.rod(points, thickness, (*colour, 255))

    def wheel(self, x: float, radius: float, hub: Colour) -> None:
        self.shape(oval((x, radius), radius, radius), _TYRE)
        self.shape(oval((x, radius), 0.58 * radius, 0.58 * radius), hub)


def foot_of(sprite: np.ndarray) -> tuple[float, float]:
    return sprite.shape[1] / 2, sprite.shape[0] - 0.1 * PX_PER_M


@lru_cache(maxsize=64)
def draw_thing(label: str, seed: int) -> np.ndarray:
    """BGRA, its colours already multiplied by alpha. Callers share it and must not change it."""
    random = np.random.default_rng(seed)
    sprite = (_rock if label == ROCK else _DRAWINGS[label])(random).sprite
    height, width = sprite.shape[:2]
    dirt = np.tile(blotches(random, 64, (3, 12)), (height // 64 + 1, width // 64 + 1))[:height, :width]
    light = np.linspace(1.1, 0.8, height)[:, None] + (0.12 if label in ("dog", "machine") else 0.03) * dirt
    sprite[..., :3] = np.clip(sprite[..., :3] * light[..., None], 0, sprite[..., 3:])
    return np.ascontiguousarray(sprite[:, :: random.choice([-1, 1])])


def _car(random: np.random.Generator) -> _SpriteCanvas:
    paint, roof = vary(random, *_PAINTS), random.uniform(1.4, 1.7)
    if random.random() < 0.35:
        canvas, lamp = _SpriteCanvas(2.2, 1.8), vary(random, (225, 230, 230), (30, 30, 190))
        half = np.array([(0.86, 0.22), (0.9, 0.8), (0.82, 0.98), (0.62, roof)])
        for side in (-1, 1):
            canvas.bar(side * 0.62, 0, side * 0.86, 0.4, _TYRE)
        canvas.shape(np.vstack([half, half[::-1] * (-1, 1)]), paint)
        canvas.shape([(-0.72, 1), (-0.56, roof - 0.08), (0.56, roof - 0.08), (0.72, 1)], _GLASS)
        canvas.bar(-0.8, 0.24, 0.8, 0.42, shade(paint, 0.4))
        canvas.bar(-0.25, 0.46, 0.25, 0.58, (220, 220, 220))
        for side in (-1, 1):
            canvas.shape(oval((side * 0.65, 0.74), 0.17, 0.08), lamp)
        return canvas
    canvas, end, boot = _SpriteCanvas(5, 1.8), random.uniform(1.8, 2.3), random.uniform(0.1, 0.8)
    cabin = np.array([(boot - end, 0.95), (boot - end + 0.5, roof), (end - 1.8, roof), (end - 1.05, 0.95)])
    canvas.shape([(-end, 0.25), (-end, 0.9), *cabin, (end - 0.1, 0.78), (end, 0.55), (end, 0.25)], paint)
    canvas.shape(np.add(cabin, [(0.18, 0.02), (0.08, -0.09), (-0.04, -0.09), (-0.2, 0.02)]), _GLASS)
    canvas.bar(-0.36, 0.95, -0.28, roof - 0.05, paint)
    canvas.bar(-end, 0.22, end, 0.36, shade(paint, 0.45))
    canvas.bar(-end, 0.7, 0.18 - end, 0.84, (30, 30, 190))
    canvas.bar(end - 0.3, 0.62, end - 0.08, 0.74, (225, 230, 230))
    for x in (0.75 - end, end - 0.8):
        canvas.wheel(x, 0.33, (165, 165, 165))
    return canvas


def _bicycle(random: np.random.Generator) -> _SpriteCanvas:
    canvas, paint, turned = _SpriteCanvas(2, 1.2), vary(random, *_PAINTS), np.array([random.uniform(0.7, 1), 1])
    for x in (-0.54, 0.54):
        rim = oval((x, 0.35), 0.33, 0.33) * turned
        canvas.rod([*rim, rim[0]], 0.05, _TYRE)
    back, crank, seat, head = (-0.54, 0.35), (-0.1, 0.3), (-0.26, 0.84), (0.36, 0.86)
    canvas.rod(np.array([crank, back, seat, crank, head, seat, head, (0.54, 0.35)]) * turned, 0.04, paint)
    canvas.rod(np.array([seat, (-0.29, 0.96), (-0.4, 0.98), (-0.14, 0.97)]) * turned, 0.05, _TYRE)
    canvas.rod(np.array([head, (0.32, 1.04), (0.18, 1.08)]) * turned, 0.04, _TYRE)
    return canvas


def _dog(random: np.random.Generator) -> _SpriteCanvas:
    canvas, coat = _SpriteCanvas(1.7, 1.1), vary(random, (60, 110, 165), (36, 36, 40), (200, 210, 215), (44, 66, 104))
    size, nod = random.uniform(0.9, 1.2) * np.array([random.uniform(0.8, 1), 1]), random.uniform(-0.12, 0.05)
    for gain, hip in ((0.7, -0.25), (0.7, 0.2), (1, -0.3), (1, 0.24)):
        stride = random.uniform(-0.13, 0.13)
        leg = np.array([(hip, 0.45), (hip + stride / 2 - 0.03, 0.22), (hip + stride, 0.03)])
        canvas.rod(leg * size, 0.06, shade(coat, gain))
    canvas.rod(np.array([(-0.33, 0.53), (-0.48, 0.56), (-0.58, random.uniform(0.35, 0.78))]) * size, 0.05, coat)
    canvas.shape(oval((-0.02, 0.47), 0.38, 0.14) * size, coat)
    canvas.rod(np.array([(0.24, 0.5), (0.37, 0.66 + nod)]) * size, 0.15, coat)
    canvas.shape(oval((0.42, 0.69 + nod), 0.11, 0.085) * size, coat)
    canvas.shape(oval((0.54, 0.66 + nod), 0.08, 0.04) * size, shade(coat, 0.65))
    canvas.shape(np.add([(0.33, 0.72), (0.35, 0.85), (0.42, 0.75)], (0, nod)) * size, shade(coat, 0.55))
    return canvas


def _machine(random: np.random.Generator) -> _SpriteCanvas:
    """A tub, a drive or a switch cabinet, in the colours of work clothes too."""
    canvas, paint = (
        _SpriteCanvas(1.6, 2),
        vary(random, (30, 120, 200), (56, 70, 98), (84, 92, 76), (140, 90, 50), (60, 60, 62)),
    )
    is_tall = random.random() < 0.35
    half, top = random.uniform((0.2, 1.5), (0.35, 1.9)) if is_tall else random.uniform((0.4, 0.65), (0.7, 1.15))
    for side in (-1, 1):
        canvas.wheel(side * (half - 0.15), 0.14, shade(paint, 0.6))
    canvas.shape([(0.06 - half, 0.14), (-half, top), (half, top), (half - 0.06, 0.14)], paint)
    canvas.bar(-half, top - 0.07, half, top, shade(paint, 1.3))
    for x, y in random.uniform((0.12 - half, 0.3), (half - 0.12, top - 0.2), (3, 2)):
        canvas.shape(oval((x, y), 0.1, 0.1), shade(paint, random.uniform(0.3, 1.5)))
    for x in np.linspace(0.1 - half, half - 0.13, random.integers(2, 5)):
        canvas.bar(x, 0.16, x + 0.03, top - 0.07, shade(paint, 0.55))
    canvas.rod(random.uniform((-half, 0.2), (half, top), (3, 2)), 0.04, _TYRE)
    return canvas


def _rock(random: np.random.Generator) -> _SpriteCanvas:
    """A broken boulder of about 0.8 m: flat faces, each in its own light, with cracks, grain and lichen."""
    canvas, stone = _SpriteCanvas(1.1, 0.9), vary(random, (132, 136, 140), (112, 130, 148), (140, 150, 158))
    angles = np.linspace(-0.75, np.pi + 0.75, 10) + random.uniform(-0.14, 0.14, 10)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(0.85, 1.1, (10, 1)) * 0.43
    canvas.shape(np.maximum(np.add(outline, (0, 0.24)), (-1, 0)), stone)

    height, width = canvas.sprite.shape[:2]
    foot = foot_of(canvas.sprite)
    places = (np.dstack(np.meshgrid(np.arange(width), np.arange(height))) - foot) / PX_PER_M * (1, -1)
    grain, rough, lichen = (blotches(random, 128, each)[:height, :width] for each in ((1.5, 4), (6, 16), (3, 10)))
    middles = random.uniform((-0.4, 0), (0.4, 0.7), (11, 2))
    reach = np.linalg.norm(places[:, :, None] + 0.012 * rough[..., None, None] - middles, axis=3)
    # The light comes from above and from one side.
    faces = 0.55 + middles @ (-0.45, 0.8) + random.uniform(-0.13, 0.13, len(middles))
    nearest, second = np.moveaxis(np.sort(reach)[..., :2], 2, 0)
    cracks = np.exp(-(second - nearest) / 0.012) * np.clip(lichen + 0.5, 0, 1)
    light = faces[reach.argmin(axis=2)] * (1 + 0.09 * grain + 0.06 * rough - 0.45 * cracks)
    tint = np.where(lichen[..., None] > 1.3, (0.8, 1.05, 1.02), 1)
    canvas.sprite[..., :3] = np.clip(canvas.sprite[..., :3] * light[..., None] * tint, 0, 255)
    return canvas


_DRAWINGS = {"car": _car, "bicycle": _bicycle, "dog": _dog, "machine": _machine}
THINGS = tuple(_DRAWINGS)
# It is none of THINGS, which the track network is trained on, so that the demo shows it something new.
ROCK = "rock"
