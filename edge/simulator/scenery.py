"""Draws a ride's line and everything on it, from the back to the front."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.simulator import lineside, textures
from edge.simulator.camera import Camera
from edge.simulator.paint import Colour, fill, vary
from edge.simulator.placing import Figure
from edge.simulator.scenario import Platform, Scenario, Tunnel
from edge.simulator.surfaces import draw_floor, draw_wall
from edge.simulator.view import RideView

_WIRE_HEIGHT_M = 5.5
_MASTS_SEEN_M = 400


class Scenery:
    def __init__(self, random: np.random.Generator, scenario: Scenario, camera: Camera, haze: Colour) -> None:
        self._line = line = scenario.line
        self._ground = textures.ground(random, scenario, camera)
        self._sky = textures.sky(random, scenario, camera, haze)
        self._woods = [
            (side * random.uniform(9, 20), textures.woods(random, random.uniform(4, 11))) for side in (-1, 1)
        ]
        self._first_mast_m = random.uniform(0, lineside.MAST_PITCH_M)
        # Masts stand across from the second track, or else from the platform.
        self._mast_side = -math.copysign(1, line.second_track_m or (line.platform.edge_m if line.platform else -1))
        self._portal = vary(random, (84, 92, 98))
        if platform := line.platform:
            self._paving = textures.paving(random, platform)
            self._platform_face = textures.concrete(random, (0, platform.height_m))
        if tunnel := line.tunnel:
            self._wall = textures.lining(random, tunnel, (0, tunnel.height_m), (0.35, 1.3, 1.5, 1.9))
            self._roof = textures.lining(random, tunnel, (tunnel.left_m, tunnel.right_m), (0.0,))

    def draw(self, view: RideView, people: Sequence[tuple[float, Figure]]) -> np.ndarray:
        """Each person comes with their `along`."""
        canvas, tunnel = self._sky.copy(), self._line.tunnel
        draw_floor(canvas, view, self._ground, 0)
        self._draw_woods(canvas, view)
        if tunnel and view.travelled_m < tunnel.end_m:
            self._draw_tunnel(canvas, view, tunnel)
        if self._line.platform:
            self._draw_platform(canvas, view, self._line.platform)
        things: list[tuple[float, Figure | None]] = [*people, *((along_m, None) for along_m in self._masts(view))]
        open_to = self.open_depth(view)
        for along_m, person in sorted(things, key=lambda pair: -pair[0]):
            light = view.light(np.array([along_m]))
            if person is None:
                self._draw_mast(canvas, view, along_m, light.gain[0], light.veil[0])
            else:
                x0, _, x1, _ = person.box(view.camera)
                hidden = np.flatnonzero(open_to < person.distance_m)
                hidden = hidden[(2 * x0 - x1 < hidden) & (hidden < 2 * x1 - x0)]
                wall = canvas[:, hidden]
                person.draw(canvas, view.camera, light.gain[0], light.veil[0])
                canvas[:, hidden] = wall
        return canvas

    def open_depth(self, view: RideView) -> np.ndarray:
        """How far each column sees before woods or a tunnel's wall are in the way."""
        depths = [view.wall(offset_m)[0] for offset_m, _ in self._woods]
        if tunnel := self._line.tunnel:
            for z, along in map(view.wall, (tunnel.left_m, tunnel.right_m)):
                # A column that meets a wall's line before the tunnel begins looks at the portal.
                portal_m = view.place(max(tunnel.start_m, view.travelled_m), 0)[1]
                depths.append(np.where(along < tunnel.end_m, np.maximum(z, portal_m), np.inf))
        return np.min(depths, axis=0)

    def _draw_woods(self, canvas: np.ndarray, view: RideView) -> None:
        tunnel = self._line.tunnel
        start_m = tunnel.end_m if tunnel and view.is_underground else -math.inf
        # In a curve, the woods on its inside hide those on its outside.
        for offset_m, texture in sorted(self._woods, key=lambda woods: woods[0] * view.place(math.inf, 0)[0]):
            draw_wall(canvas, view, texture, offset_m, (start_m, math.inf))

    def _draw_tunnel(self, canvas: np.ndarray, view: RideView, tunnel: Tunnel) -> None:
        stretch, inside = (tunnel.start_m, tunnel.end_m), canvas if view.is_underground else canvas.copy()
        draw_floor(inside, view, self._roof, tunnel.height_m, stretch)
        for near, other in ((tunnel.left_m, tunnel.right_m), (tunnel.right_m, tunnel.left_m)):
            depth, along = view.wall(other)
            draw_wall(inside, view, self._wall, near, stretch, np.where(along < tunnel.end_m, depth, np.inf))
        if view.is_underground:
            return
        light = view.light(np.array([tunnel.start_m]))
        x, z = view.place(tunnel.start_m, 0)
        left, right, top = x + tunnel.left_m, x + tunnel.right_m, tunnel.height_m
        face = (left - 6, 0), (left - 3, top + 3), (right + 3, top + 3), (right + 6, 0)
        colour = tuple(light.gain[0] * np.array(self._portal) + light.veil[0])
        fill(canvas, [view.camera.project(x, y, z) for x, y in face], colour)
        corners = np.array([view.camera.project(left, top, z), view.camera.project(right, -0.1, z)])
        (x0, y0), (x1, y1) = np.maximum(np.rint(corners), 0).astype(int)
        canvas[y0:y1, x0:x1] = inside[y0:y1, x0:x1]

    def _draw_platform(self, canvas: np.ndarray, view: RideView, platform: Platform) -> None:
        stretch = platform.start_m, platform.end_m
        if platform.start_m > view.travelled_m + 2:
            (x0, x1), (centre, z) = self._paving.span_m, view.place(platform.start_m, 0)
            end = (x0, 0), (x0, platform.height_m), (x1, platform.height_m), (x1, 0)
            colour = self._platform_face.pixels[0, 0] * view.light(np.array([platform.start_m])).gain[0]
            fill(canvas, [view.camera.project(centre + x, y, z) for x, y in end], tuple(colour))
        draw_wall(canvas, view, self._platform_face, platform.edge_m, stretch)
        draw_floor(canvas, view, self._paving, platform.height_m, stretch, bounded=True)

    def _masts(self, view: RideView) -> list[float]:
        """Those in the open, up to the next tunnel."""
        tunnel, pitch_m = self._line.tunnel, lineside.MAST_PITCH_M
        start_m = view.travelled_m + 2
        end_m = min(start_m + _MASTS_SEEN_M, view.along[-1])
        if tunnel and view.travelled_m < tunnel.end_m:
            end_m = max(min(end_m, tunnel.start_m), start_m)
        places = np.arange(start_m + (self._first_mast_m - start_m) % pitch_m, end_m, pitch_m).tolist()
        open_to = self.open_depth(view)
        feet = [view.place(along_m, 0) for along_m in places]
        columns = np.clip([view.camera.project(x, 0, z)[0] for x, z in feet], 0, len(open_to) - 1).astype(int)
        return [along_m for along_m, (_, z), column in zip(places, feet, columns, strict=True) if z < open_to[column]]

    def _draw_mast(self, canvas: np.ndarray, view: RideView, along_m: float, gain: float, veil: np.ndarray) -> None:
        camera, mast = view.camera, lineside.mast(along_m)
        x, z = view.place(along_m, self._mast_side * mast.offset_m)
        foot = camera.project(x, max(self._line.level_m(along_m, self._mast_side * mast.offset_m), 0), z)
        scale = camera.focal_px / z
        for outline, colour in mast.shapes:
            lit = tuple(gain * np.array(colour) * 0.7 + veil)
            fill(canvas, outline * (scale * self._mast_side, -scale) + foot, lit)
        spans = [view.place(max(along_m - back_m, view.travelled_m + 2), 0) for back_m in (0, lineside.MAST_PITCH_M)]
        for height_m in (_WIRE_HEIGHT_M, 6.4):
            wire = np.rint([camera.project(x, height_m, z) for x, z in spans]).astype(np.int32)
            cv2.polylines(canvas, [wire], False, lit, 1, cv2.LINE_AA)
