"""Pictures of clear track with the track's course, from real rides and from the simulator."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from edge.cab.geometry.corridor import Corridor, CorridorTracker
from edge.cab.geometry.ground import Ground, rail_centres_m
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.rails import RailFollower, Rails
from edge.config import CabConfig
from edge.core.picture import BgrPicture, Frame, SquarePicture
from edge.simulator import scenario
from edge.simulator.catalogue import SCENARIOS
from edge.simulator.datasets.rides import open_line
from edge.simulator.ride import Ride

# Every scene counts as standard gauge, since the network knows only spans.
CONFIG = CabConfig()
SPAN_M = rail_centres_m(CONFIG)
# A larger picture is kept twice: reduced to this span, and its far part as it is.
KEPT_SPAN_PX = 140
KEPT_HALF_WIDTH = 2.4
# An added curve would shift the horizon without end.
BENT_TO_SPAN_PX = 12
# Of each ride's frames, these are never trained on: in every so many, the last so many.
CLEAR_STRETCHES = (230, 40)
TRAM_STRETCHES = (45, 9)
WINTER_STRETCHES = (60, 12)
# Traffic crosses the track in the first frames by day, and not all of it has boxes.
TRAM_CROSSED = range(14)
# The last frames in winter show a buffer stop.
WINTER_AT_BUFFERS = 3
# Of a user's ride, a frame is taken this often, and less often if that would be too many.
OWN_EVERY_S = 0.25
MOST_OWN_FRAMES = 800


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    horizon: float
    spread: float
    """The span's growth a row."""
    spans: np.ndarray
    """Rising."""
    centres: np.ndarray
    """The column of the track's centre at each of them."""
    seen_span: float
    """Rails are known to show up to here. Infinite if the course is only a guess."""
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    """Of traffic, about which nothing is taught."""

    @property
    def near_span(self) -> float:
        return self.spread * (len(self.pixels) - self.horizon)

    def centre_at(self, spans: np.ndarray) -> np.ndarray:
        return np.interp(spans, self.spans, self.centres)

    def moved(
        self, zoom: float, near_span: float, half_width: float, stretch: float = 1, shear: float = 0, bend: float = 0
    ) -> "Scene":
        """From another height, from the side and in a curve, cut to `half_width` spans around the track."""
        down, spread, near = zoom * stretch, float(self.spread / stretch), near_span * zoom

        def shift(spans: np.ndarray) -> np.ndarray:
            return shear * spans + bend * near**2 / np.maximum(spans, BENT_TO_SPAN_PX)

        spans = np.geomspace(2, near, 40)
        centres = self.centre_at(spans / zoom) * zoom + shift(spans)
        sides = centres[8:] + np.array([[-half_width], [half_width]]) * np.maximum(spans[8:], 16)
        left, horizon = sides.min(), float(12 + 0.12 * near)
        width, below = int(min(sides.max() - left, 900)), np.arange(int(horizon + near / spread)) + 0.5 - horizon
        # OpenCV counts from the middle of the first pixel.
        starts = ((left + 0.5 - shift(below * spread)) / zoom - 0.5).astype(np.float32)
        xs = starts[:, None] + np.arange(width, dtype=np.float32) / np.float32(zoom)
        ys = (self.horizon + below / down - 0.5).astype(np.float32)[:, None].repeat(width, 1)
        pixels = cv2.blur(self.pixels, (1, 3)) if down < 0.5 else self.pixels
        pixels = cv2.remap(pixels, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        boxes = self.boxes.copy()
        boxes[:, 1::2] = (boxes[:, 1::2] - self.horizon) * down + horizon
        boxes[:, ::2] = boxes[:, ::2] * zoom + shift((boxes[:, 3:] - horizon) * spread) - left
        return Scene(pixels, horizon, spread, spans, centres - left, self.seen_span * zoom, boxes)


def scene_of(pixels: np.ndarray, rails: Rails) -> Scene | None:
    height, width = pixels.shape[:2]
    if not (mounting := CameraMounting.showing(rails, width, height)):
        return None
    return _along(pixels, Corridor.along(rails, Ground.under(mounting, CONFIG, width, height)))


def _along(pixels: np.ndarray, corridor: Corridor) -> Scene:
    ground = corridor.ground
    spans = np.geomspace(2, ground.scale_at(float(ground.height)) * SPAN_M, 60)
    spread, centres = float(spans[-1] / (ground.height - ground.horizon)), corridor.centre_at(spans / SPAN_M)
    return Scene(pixels, ground.horizon, spread, spans, centres, corridor.seen_scale * SPAN_M)


def kept(scene: Scene) -> Iterator[Scene]:
    """Only the surroundings of the track, in pieces of a size that is quick to draw on."""
    zoom = min(KEPT_SPAN_PX / scene.near_span, 1)
    if zoom < 0.7 and scene.seen_span < KEPT_SPAN_PX / 3:
        yield scene.moved(1, KEPT_SPAN_PX, KEPT_HALF_WIDTH)
    if zoom < 0.7:
        scene = replace(scene, pixels=cv2.GaussianBlur(scene.pixels, (0, 0), 0.3 / zoom))
    yield scene.moved(zoom, scene.near_span, KEPT_HALF_WIDTH)


def ridden(frames: Iterable[tuple[np.ndarray, float]]) -> list[Scene | None]:
    """One for each picture and its time. Where the usual rails are not found, the usual course is the guess."""
    follower, pictures, found = RailFollower(), [], []
    for pixels, time in frames:
        rails = follower.update(BgrPicture(pixels), time)
        pictures.append(pixels)
        found.append(scene_of(pixels, rails) if rails else None)
    if not (seen := [each for each in found if each]):
        return found
    usual = Scene(
        pictures[0],
        float(np.median([each.horizon for each in seen])),
        float(np.median([each.spread for each in seen])),
        seen[0].spans,
        np.median([each.centre_at(seen[0].spans) for each in seen], axis=0),
        math.inf,
    )
    return [
        each if each and _is_like(each, usual) else replace(usual, pixels=pixels)
        for each, pixels in zip(found, pictures, strict=True)
    ]


def real(data: Path) -> Iterator[tuple[str, bool, Scene]]:
    """The source's name, whether the scene is kept for validation, and the scene."""
    video = cv2.VideoCapture(str(data / "cab/clear.mp4"))
    frames = ((video.read()[1], index / 30) for index in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT))))
    yield from _split("clear", ridden(frames), *CLEAR_STRETCHES, gap=10)
    for part in ("day", "night"):
        paths = sorted((data / "cab/tram/images" / part).glob("*.jpg"))
        scenes = [
            scene and replace(scene, boxes=_boxes(data / "cab/tram/labels" / part / f"{path.stem}.txt", scene.pixels))
            for path, scene in zip(paths, ridden(_pictures(paths)), strict=True)
        ]
        if part == "day":
            scenes = [None if index in TRAM_CROSSED else each for index, each in enumerate(scenes)]
        yield from _split(f"tram-{part}", scenes, *TRAM_STRETCHES)
    paths = sorted((data / "cab/winter").glob("*.jpg"))[:-WINTER_AT_BUFFERS]
    yield from _split("winter", ridden(_pictures(paths)), *WINTER_STRETCHES)
    for name, label in json.loads((data / "cab/rails/labels.json").read_text()).items():
        if name.startswith("still_"):
            lines = np.array(label["left"]), np.array(label["right"])
            if scene := scene_of(read(data / "cab/rails" / name), _rails(*lines)):
                yield from (("stills", False, each) for each in kept(scene))


def own(frames: Iterable[Frame]) -> tuple[list[Scene], list[np.ndarray]]:
    """Scenes spread over a ride of any length, where its rails are seen, and some whole views to take paint from."""
    tracker, every_s, last_s = CorridorTracker(CONFIG, None), OWN_EVERY_S, -math.inf
    scenes: list[list[Scene]] = []
    views = []
    for frame in frames:
        if frame.time - last_s < every_s:
            continue
        last_s, picture = frame.time, SquarePicture(frame.picture)
        if (corridor := tracker.update(replace(frame, picture=picture))).basis == "seen":
            scenes.append(list(kept(_along(pixels := picture.to_bgr(), corridor))))
            views.append(cv2.resize(pixels, (320, 180), interpolation=cv2.INTER_AREA))
        if len(scenes) > MOST_OWN_FRAMES:
            scenes, views, every_s = scenes[::2], views[::2], 2 * every_s
    return [each for pieces in scenes for each in pieces], views


def simulated(seeds: range) -> Iterator[Scene]:
    """Every scenario with nobody in the way, then open lines and stations at random."""
    for seed in seeds:
        random, listed = np.random.default_rng(seed), list(SCENARIOS.values())
        plan = listed[seed % len(listed)] if seed % 2 else open_line(random)
        if seed % 6 == 0:
            side = random.choice([-1, 1])
            platform = scenario.Platform(side * random.uniform(1.62, 1.8), 30, 170, random.uniform(0.3, 1.1))
            crowd = [scenario.Walker(along, (side * random.uniform(2.2, 4),)) for along in random.uniform(32, 168, 30)]
            line = replace(plan.line, platform=platform, second_track_m=-side * 4.2)
            plan = replace(plan, line=line, walkers=tuple(crowd))
        aside = [each for each in plan.walkers if min(map(abs, each.offsets_m)) > 2 and len(each.offsets_m) == 1]
        size = [(640, 360), (1280, 720), (1280, 720), (1920, 1080)][random.integers(4)]
        ride = Ride(seed, *size, fps=4 / plan.seconds, scenario=replace(plan, walkers=tuple(aside)))
        for index in range(len(ride)):
            left, right = ride.rails(index)
            if len(left) > 20 and (scene := scene_of(ride.frame(index), _rails(left, right))):
                # The truth goes on into the dark.
                lit = ride.camera.focal_px * 2 * plan.line.rail_offset_m / plan.lamp_reach_m / 1.5
                dark = plan.night or plan.line.tunnel
                yield from kept(replace(scene, seen_span=max(scene.seen_span, lit)) if dark else scene)


def read(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path)))


def _is_like(scene: Scene, usual: Scene) -> bool:
    near = np.array([usual.near_span])
    aside = abs(scene.centre_at(near) - usual.centre_at(near))[0] / usual.near_span
    return abs(scene.spread / usual.spread - 1) < 0.2 and abs(scene.near_span / near[0] - 1) < 0.2 and aside < 0.6


def _pictures(paths: list[Path]) -> Iterator[tuple[np.ndarray, float]]:
    return ((read(path), float(index)) for index, path in enumerate(paths))


def _split(
    name: str, scenes: list[Scene | None], every: int, last: int, gap: int = 0
) -> Iterator[tuple[str, bool, Scene]]:
    for index, scene in enumerate(scenes):
        place = index % every
        if scene and place >= gap and not every - last - gap <= place < every - last:
            yield from ((name, place >= every - last, each) for each in kept(scene))


def _boxes(path: Path, pixels: np.ndarray) -> np.ndarray:
    rows = np.array([line.split()[1:5] for line in path.read_text().splitlines()], float).reshape(-1, 2, 2)
    rows *= pixels.shape[1::-1]
    return np.hstack([rows[:, 0] - rows[:, 1] / 2, rows[:, 0] + rows[:, 1] / 2])


def _rails(left: np.ndarray, right: np.ndarray) -> Rails:
    """From points that run from the bottom upward."""
    top = max(left[-1, 1], right[-1, 1])
    rows = top - 6 + np.geomspace(min(left[0, 1], right[0, 1]) - top + 6, 6, 30)
    return Rails(rows, *(np.interp(rows, line[::-1, 1], line[::-1, 0]) for line in (left, right)))
