"""Notices lines that came but show nothing: a lamp failed, the sun blinded the camera, or a recorder filled a gap."""

import numpy as np

SAMPLES = 48
# Black is at most this share of the brightest pixel in a wagon's usual line.
BLACK_SHARE = 1 / 8
# A grey level this low is black however dim the wagon is.
ALWAYS_BLACK = 1
# A grey level above this is not black however bright the wagon is.
BRIGHTEST_BLACK = 8
WHITE = 253
# This share of a wagon's length at each end is left out, since it may show only a dark background.
END_SHARE = 0.06
# A wagon is hidden if more than this share of its lines are blank.
MAX_BLANK_SHARE = 0.01


def extremes_of(pixels: np.ndarray) -> np.ndarray:
    """The darkest and the brightest of each line, as two rows."""
    samples = pixels[:: max(1, len(pixels) // SAMPLES)]
    darkest, brightest = samples.min(axis=0), samples.max(axis=0)
    return np.array([darkest.min(axis=1), brightest.max(axis=1)] if pixels.ndim == 3 else [darkest, brightest])


def hides_wagon(extremes: np.ndarray) -> bool:
    ends = round(END_SHARE * extremes.shape[1])
    darkest, brightest = extremes[:, ends : extremes.shape[1] - ends]
    if not len(darkest):
        return False
    black = np.clip(BLACK_SHARE * np.median(brightest), ALWAYS_BLACK, BRIGHTEST_BLACK)
    return bool(np.mean((brightest <= black) | (darkest >= WHITE)) > MAX_BLANK_SHARE)


def went_blank(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the track is black or burnt out at only one end of a train, so that this may not be its end."""
    if not (before.size and after.size):
        return False
    dimmer, brighter = sorted(float(np.median(each[1])) for each in (before, after))
    least_burnt, most_burnt = sorted(float(np.median(each[0])) for each in (before, after))
    return dimmer <= BRIGHTEST_BLACK < BLACK_SHARE * brighter or least_burnt < WHITE <= most_burnt
