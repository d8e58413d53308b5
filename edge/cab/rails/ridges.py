"""Looks for a rail beside where one is expected: a stripe as wide as a rail head that stands out from both sides."""

from functools import cache
from typing import NamedTuple

import numpy as np

from edge.cab.rails.track import STRIDE
from edge.cab.rails.view import GreyView

# A rail head's share of the span is much the same on every gauge, since light railways have light rails.
_HEAD = 0.047
# A lens and an encoder blur any rail to this width.
_THINNEST_PX = 1.3
_SAMPLES_A_HEAD = 3
# How many samples to each side a rail is looked for.
REACH = 14
# The further samples that it takes to see the ground beside the outermost place.
_FLANK = 8
_ACROSS = np.arange(-REACH - _FLANK, REACH + _FLANK + 1)
# The rows of a stretch that are read, as logarithms of their distance over that of its middle.
_ALONG = np.linspace(-0.44, 0.44, 8) * np.log(STRIDE)
_MEAN = np.full(len(_ALONG), 1 / len(_ALONG), np.float32)
_STEPS = np.arange(-REACH, REACH + 1)
# A dark stripe may be the rail's side or its shadow, so a shining head beside it should win.
DARK_WEIGHT = 0.65
# In grey levels: even a perfectly smooth picture is this rough.
LEAST_ROUGHNESS = 0.2
# In one stretch alone, a ridge of this strength is as likely a rail as not.
_EVEN_ODDS = 2.4
# How many stretches before and beyond are asked whether they show the same ridge.
_NEIGHBOURS = 2
# A strength that the neighbours share is as likely a rail as not at this level.
_SHARED_EVEN_ODDS = 0.95
# What a stretch passes to its neighbours is kept within these, so that one glint does not make a line.
_SHARED_STRENGTHS = (-2, 6)
# A stretch counts for at most this many times its own strength, so that the rails end where they do.
_OWN_SHARE = 1.5
# The samples about a settled course that are on the rail.
_ON_RAIL = np.arange(-2, 3)
_RAILS = np.arange(2)[:, None]


def _means(places: np.ndarray, count: int) -> np.ndarray:
    return (np.abs(_ACROSS[:, None] - places) <= count // 2).astype(np.float32) / count


def _stripe(count: int, flank: int) -> np.ndarray:
    return np.stack([_means(_STEPS, count) - _means(_STEPS + side, 3) for side in (-flank, flank)])


# Against its left and its right: a shining head, a dark head, and a whole dark rail, which is twice as wide.
_CONTRASTS = np.concatenate([_stripe(3, 4), -DARK_WEIGHT * _stripe(3, 4), -DARK_WEIGHT * _stripe(5, 7)])
_ROUGHNESS = _means(_ACROSS[1:-4], 3) - _means(_ACROSS[4:-1], 3)


class Ridges(NamedTuple):
    offsets: np.ndarray
    """Pixels to the right of the expected place. Axes: stretch, rail, place."""
    strength: np.ndarray
    """The contrast there, in multiples of the ground's own roughness."""
    head_px: np.ndarray
    looks: np.ndarray
    """The strength as a shining head, as a dark head and as a whole dark rail, along a further first axis."""

    def peaks(self) -> np.ndarray:
        """The evidence at the crest of each ridge, and next to none elsewhere."""
        inner, crest = self.strength[..., 1:-1], np.zeros(self.strength.shape, bool)
        crest[..., 1:-1] = (inner >= self.strength[..., :-2]) & (inner > self.strength[..., 2:])
        return np.where(crest, evidence(self.strength), -99)

    def along(self, offsets: np.ndarray) -> np.ndarray:
        """The evidence for each rail of a course that lies these many pixels aside. Axes: stretch, rail.

        A rail keeps its look and its place from stretch to stretch, and ballast, mud or a wagon's face do not. So a
        stretch counts for what it shares with its neighbours, which shows much fainter rails than it could alone.
        """
        count = len(offsets)
        places = np.rint(offsets * _SAMPLES_A_HEAD / self.head_px).astype(int)[..., None] + _ON_RAIL + REACH
        own = self.looks[:, np.arange(count)[:, None, None], _RAILS, np.clip(places, 0, 2 * REACH)]
        shared = _neighbours(count) @ np.clip(own, *_SHARED_STRENGTHS).reshape(3, count, -1)
        strength = np.minimum(_OWN_SHARE * own, shared.reshape(own.shape)).max(axis=(0, 3))
        return evidence(strength * (_EVEN_ODDS / _SHARED_EVEN_ODDS))


@cache
def _neighbours(count: int) -> np.ndarray:
    """Takes values at `count` stretches to their running mean."""
    near = np.abs(np.arange(count)[:, None] - np.arange(count)) <= _NEIGHBOURS
    return (near / near.sum(axis=1, keepdims=True)).astype(np.float32)


def ridges(
    view: GreyView, rows: np.ndarray, horizon: float | np.ndarray, sides: np.ndarray, slopes: np.ndarray
) -> Ridges:
    """For the stretch around each row, whose two rails should pass columns `sides` at `slopes` columns a row."""
    spans = sides[:, 1:] - sides[:, :1]
    head_px = np.maximum(_HEAD * spans, _THINNEST_PX * view.fine_px * np.hypot(1, 0.7 * slopes))
    step = head_px[..., None] / _SAMPLES_A_HEAD
    down = (rows - horizon)[:, None, None] * _ALONG
    middles = (sides[..., None] + slopes[..., None] * down).astype(np.float32)
    columns = middles[..., None] + (step * _ACROSS).astype(np.float32)[:, :, None]
    on_rows = np.repeat(rows[:, None, None] + down, 2, axis=1)
    levels = view.sample(columns.reshape(-1, len(_ACROSS)), on_rows.ravel())
    # Averaging along the rail wipes out sleepers and ballast.
    profiles = _MEAN @ levels.reshape(-1, len(_ALONG), len(_ACROSS)).astype(np.float32)
    contrasts = profiles @ _CONTRASTS
    # Below the median, as the rail itself takes up a third of the profile.
    rough = np.sort(np.abs(profiles @ _ROUGHNESS))[:, int(0.4 * _ROUGHNESS.shape[1]), None]
    looks = (np.minimum(contrasts[::2], contrasts[1::2]) / (rough + LEAST_ROUGHNESS)).reshape(3, len(rows), 2, -1)
    return Ridges(step * _STEPS, looks.max(axis=0), head_px, looks)


def evidence(strength: np.ndarray) -> np.ndarray:
    """Roughly the log-odds for a rail. It is capped, so that a long faint line beats a short glaring one."""
    return 2 * np.log(np.minimum(np.maximum(strength / _EVEN_ODDS, 0.5), 4))
