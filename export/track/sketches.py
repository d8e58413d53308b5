"""Track drawn from nothing, in more kinds of bed, sleeper and rail than the real rides have."""

import math

import cv2
import numpy as np

from export.track.paints import Paints, mixed, tinted
from export.track.scenes import KEPT_SPAN_PX, SPAN_M, Scene
from export.track.stage import Stage

# It is drawn this many times as large, and reduced.
FINENESS = 2


def sketched(paints: Paints) -> Scene:
    near, spread = KEPT_SPAN_PX * FINENESS * paints(0.7, 1), paints.ratio(0.4, 1.1)
    horizon, width = 0.25 * near, int(4.4 * near)
    height = int(horizon + near / spread)
    spans = np.geomspace(2, near, 60)
    centres = width / 2 + paints.odds(0.6) * paints.gauss(0, 3) * near / np.maximum(spans, 8)
    stage = Stage(Scene(paints.scrap(width, height, 0.5, 1), horizon, spread, spans, centres, 0), paints)
    _ground(stage)
    pixels = cv2.resize(stage.pixels, None, fx=1 / FINENESS, fy=1 / FINENESS, interpolation=cv2.INTER_AREA)
    return Scene(pixels, horizon / FINENESS, spread, spans / FINENESS, centres / FINENESS, 10)


def _photographed(stage: Stage) -> np.ndarray:
    """A scrap of a photograph, repeated over the ground."""
    paints = stage.paints
    pixels_per_m = paints.ratio(20, 60)
    xs, ys = stage.across_m * pixels_per_m + 500, stage.depths * (SPAN_M * pixels_per_m * paints.ratio(0.3, 3))
    return cv2.remap(paints.scrap(64, 64, 0.06, 0.25), xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _ground(stage: Stage) -> None:
    paints, across, pixel_m = stage.paints, stage.across_m, (SPAN_M / stage.spans)[:, None]

    def band(offsets_m: np.ndarray, half_m: float | np.ndarray) -> np.ndarray:
        return np.clip((half_m - np.abs(offsets_m)) / pixel_m + 0.5, 0, 1).astype(np.float32)

    def noise(across_m: float, along_m: float) -> np.ndarray:
        return paints.noise_at(across / across_m, stage.depths * (SPAN_M / along_m))

    bed = paints.choice(["ballast"] * 6 + ["slab", "street", "grass"])
    stone_m, smear = paints(0.06, 0.2), paints.choice([0.7, 0.7, 1, 3, 8])
    stones = noise(stone_m, stone_m * smear) * np.minimum(stone_m / pixel_m / 3, 1)
    stones *= paints(0.08, 0.4) if bed == "ballast" else paints(0.01, 0.1)
    light = 1 + stones + paints(0, 0.12) * noise(paints.ratio(0.3, 2), 30) + paints(0, 0.1) * noise(2, 0.6)
    colour = paints.green() if bed == "grass" else paints.earth()
    ground = tinted(light, colour)
    verge = tinted(1 + paints(0.1, 0.35) * noise(0.5, 0.4) + stones / 2, paints.choice([paints.green, paints.earth])())
    if paints.odds(0.5):
        verge = mixed(verge, _photographed(stage), np.full_like(light, paints(0.4, 1)))
    if paints.odds(0.5):
        # Real grain, without the photograph's shapes.
        grey = cv2.cvtColor(_photographed(stage), cv2.COLOR_BGR2GRAY).astype(np.float32)
        grain = grey - cv2.blur(grey, (15, 15))
        ground = tinted(light + np.tanh(grain / (2 * grain.std() + 1)) * paints(0.15, 0.6), colour)
    second_m = paints.side() * paints(3.3, 4.6) if paints.odds(0.5) else 0
    tracks = across if not second_m else np.where(np.abs(across) < np.abs(across - second_m), across, across - second_m)
    ground = mixed(verge, ground, band(tracks, paints(1.2, 3) + paints(0, 0.25) * noise(1, 0.5)))
    rails = np.abs(tracks) - SPAN_M / 2
    for offsets_m, half_m in ((rails, paints(0.15, 0.5)), (tracks, paints(0.15, 0.6))):
        stain = np.exp(-((offsets_m / half_m) ** 2)) * paints(0, 0.6) * paints.odds(0.6)
        ground = mixed(ground, tinted(light, paints.like((40, 55, 80), 1.7)), stain)

    if bed in ("ballast", "slab"):
        ahead = stage.nearest_m * stage.scene.near_span / stage.spans[:, None] / paints(0.55, 0.75)
        # Far off, and at speed, the sleepers run together.
        sharp = np.exp(-((ahead * stage.scene.spread / stage.spans[:, None] * 2) ** 2)) / math.sqrt(smear)
        waves = [0.4 + sharp * (np.clip(np.sin(2 * np.pi * ahead + lag) * 4 - 0.5, 0, 1) - 0.4) for lag in (1.2, 0)]
        bare = band(tracks, paints(1.1, 1.35)) * np.clip(paints(0.4, 1.8) + paints(0, 0.6) * noise(0.8, 0.3), 0, 1)
        if paints.odds(0.2):
            bare *= 1 - band(tracks, 0.35)
        sleeper = paints.choice([paints.like((175, 180, 182)), paints.like((50, 58, 70)), paints.like(colour)])
        ground = mixed(ground, ground // 2, bare * waves[0] * np.float32(paints(0, 1)))
        ground = mixed(ground, tinted(1 + stones / 4, sleeper), bare * waves[1])
        ground = mixed(ground, ground // 3, band(rails, paints(0.1, 0.18)) * waves[1] * np.float32(paints(0, 1)))

    glint = 1 + paints(0, 0.2) * noise(1.5, 2)
    shadow = tracks - paints.gauss(0, 0.08)
    ground = mixed(ground, ground // 3, band(np.abs(shadow) - SPAN_M / 2, 0.08) * np.float32(paints(0, 1)))
    web = band(rails + paints(0, 0.04), paints(0.04, 0.09))
    ground = mixed(ground, tinted(glint, paints.like((35, 45, 65), 1.7)), web)
    head = paints.like((215, 205, 195), 1.3) if paints.odds(0.7) else paints.like((70, 80, 105), 1.6)
    ground = mixed(ground, tinted(glint, head), band(rails, paints(0.018, 0.04)))
    stage.paint(ground, np.clip(stage.spans - paints(2, 10), 0, 1)[:, None].repeat(stage.width, 1))
