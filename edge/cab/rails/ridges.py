"""Looks for a rail beside where one is expected: a stripe as wide as a rail head that stands out from both sides."""

from typing import NamedTuple

import numpy as np

from edge.cab.rails.track import STRIDE
from edge.cab.rails.view import GreyView

# A rail head's share of the span is much the same on every gauge, since light railways have light rails.
_HEAD = 0.047
_THINNEST_PX = 1.3
_SAMPLES_A_HEAD = 3
_REACH = 14
_FLANK = 8
_ACROSS = np.arange(-_REACH - _FLANK, _REACH + _FLANK + 1)
_ALONG = np.linspace(-0.44, 0.44, 8) * np.log(STRIDE)
_MEAN = np.full(len(_ALONG), 1 / len(_ALONG), np.float32)
_STEPS = np.arange(-_REACH, _REACH + 1)
# A dark stripe may be the rail's side or its shadow, so a shining head beside it should win.
DARK_WEIGHT = 0.65
# In grey levels: even a perfectly smooth picture is this rough.
_LEAST_ROUGHNESS = 0.5
_EVEN_ODDS = 2.4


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

    def peaks(self) -> np.ndarray:
        """The evidence at the crest of each ridge, and next to none elsewhere."""
        inner, crest = self.strength[..., 1:-1], np.zeros(self.strength.shape, bool)
        crest[..., 1:-1] = (inner >= self.strength[..., :-2]) & (inner > self.strength[..., 2:])
        return np.where(crest, evidence(self.strength), -99)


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
    contrast = np.minimum(contrasts[::2], contrasts[1::2]).max(axis=0)
    # Below the median, as the rail itself takes up a third of the profile.
    rough = np.sort(np.abs(profiles @ _ROUGHNESS))[:, int(0.4 * _ROUGHNESS.shape[1]), None]
    return Ridges(step * _STEPS, (contrast / (rough + _LEAST_ROUGHNESS)).reshape(len(rows), 2, -1), head_px)


def evidence(strength: np.ndarray) -> np.ndarray:
    """Roughly the log-odds for a rail. It is capped, so that a long faint line beats a short glaring one."""
    return 2 * np.log(np.minimum(np.maximum(strength / _EVEN_ODDS, 0.5), 4))
