"""Slides the splitting network along a strip, at whatever scale suits the train's speed."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from edge.config.camera import SHIPPED_NETWORKS
from edge.core.errors import EdgeError
from edge.linescan.splitting.columns import NO_COLUMNS, Columns, steady, unlike_rows
from edge.linescan.splitting.features import COLUMN_M, ROWS, WINDOW, planes
from edge.model.executor import Executor
from edge.model.network_file import NetworkFile
from edge.system.hardware import BackendName

# How many columns at a window's start have been read already.
BEHIND = 160
# How many columns of a window are read from it. The rest of the window lies ahead.
STEP = 128
# A train can be followed at up to this many times its usual speed.
FASTEST = 2
# A train can be followed down to its usual speed divided by this.
SLOWEST = 12
# The usual pace is left for a train that seems this many times faster than usual.
SEEMS_FAST = 1.6
# The usual pace is left for a train that seems this many times slower than usual.
SEEMS_SLOW = 1.3
# A pace that is within this factor of the wanted one is kept.
PACE_WITHIN = 1.2
# The most changes of pace before a window is read as it is.
MAX_RESCALINGS = 4
# This many columns in a row that are just like the background hold no vehicle.
EMPTY_RUN = 51
# This many columns at each end of an empty run may be a coupler's tip, too thin to tell from the background.
COUPLER_TIP = 10
# A train's tail has passed once this many of the newest columns show no vehicle.
PAST_TAIL = 20
LOST = np.full(ROWS, np.nan, np.float32)


def open_splitting_network(backend: BackendName) -> Executor:
    return Executor(NetworkFile.load(SHIPPED_NETWORKS["splitter"]), backend)


class Reading(NamedTuple):
    """One of the network's columns. `coupler`, `vehicle` and `near_end` are probabilities."""

    line: int
    coupler: float
    vehicle: float
    near_end: float
    metres: float
    is_lost: bool
    is_empty: bool
    """It is just like the known background."""
    is_covered: bool
    """Something that moves hides much of the known background."""
    hidden: float
    """The share of the known background that is unlike it."""


class Reader:
    def __init__(self, usual_pace: float, network: Executor) -> None:
        """A pace is the number of reduced columns in one of the network's."""
        self.pace = self._usual_pace = usual_pace
        self.background: np.ndarray | None = None
        self.in_train = False
        """For the caller to keep true: a vehicle that is not recognised must not become the background."""
        self._network = network
        self._read = self._unread = NO_COLUMNS
        self._rescalings = 0

    def feed(self, columns: Columns) -> Iterator[Reading]:
        self._unread += columns
        while len(self._unread) >= (WINDOW - BEHIND) * self.pace:
            yield from self._step(LOST)

    def flush(self, beyond: np.ndarray) -> Iterator[Reading]:
        """Reads the rest, as if that column followed for ever, and forgets it."""
        while len(self._unread):
            yield from self._step(beyond)
        self._read, self.pace = NO_COLUMNS, self._usual_pace

    @property
    def is_idle(self) -> bool:
        return not len(self._read) and not len(self._unread)

    def is_background(self, column: np.ndarray) -> bool:
        if self.background is None or np.isnan(column[0]):
            return False
        return bool(unlike_rows(column[:, None], self.background)[0] == 0)

    def stands_on_vehicle(self, coming: Columns, resting: np.ndarray) -> bool:
        """Whether a column that goes on unchanged after these is part of a train."""
        vehicle = self._preview(coming, resting)
        return bool(min(vehicle[-STEP - 60 : -STEP - 20].mean(), vehicle[-STEP : -STEP + 30].mean()) > 0.5)

    def has_seen_movement(self) -> bool:
        cells = (self._read + self._unread).cells
        cells = cells[:, ~np.isnan(cells[0])]
        return cells.size > 0 and steady(cells) is None

    def ends_on_vehicle(self, coming: Columns) -> bool:
        """Looks back some metres, since a coupler alone may pass for the background."""
        newest = (self._read + self._unread + coming).cells[:, -round(PAST_TAIL * self.pace) :]
        if np.isnan(newest).any():
            return True
        if not newest.size or (self.background is not None and unlike_rows(newest, self.background).max() < 2):
            return False
        vehicle = self._preview(coming, LOST)
        return bool(vehicle[-STEP - PAST_TAIL : -STEP - 1].max() > 0.5)

    def _preview(self, coming: Columns, beyond: np.ndarray) -> np.ndarray:
        """The probability of a vehicle, in a window whose last STEP columns lie beyond the newest."""
        cells = (self._read + self._unread + coming).cells
        return self._look(self._window(cells, cells.shape[1] - round((WINDOW - STEP) * self.pace), beyond))[1]

    def _step(self, beyond: np.ndarray) -> Iterator[Reading]:
        cells = (self._read + self._unread).cells
        window = self._window(cells, len(self._read) - round(BEHIND * self.pace), beyond)
        answers = self._look(window)
        lost = np.isnan(window[0])
        unlike = np.full(WINDOW, 2) if self.background is None else unlike_rows(window, self.background)
        empty, covered = ~lost & (unlike < 2), unlike > ROWS / 4
        # Whatever the network thinks, metres on end that are just like the background hold no vehicle.
        middles = cv2.erode(empty.astype(np.uint8)[None], np.ones((1, EMPTY_RUN)))
        answers[1] *= 1 - cv2.dilate(middles, np.ones((1, EMPTY_RUN - 2 * COUPLER_TIP)))[0]
        if self._rescale(~lost & ~empty & (answers[1] > 0.5), covered, answers[3]):
            return
        count = min(round(STEP * self.pace), len(self._unread))
        places = ((np.arange(STEP) + 0.5) * self.pace).astype(int)
        lines = self._unread.lines[places[places < count]]
        self._read = (self._read + self._unread[:count])[-round(2 * WINDOW * self.pace) :]
        self._unread = self._unread[count:]
        part = slice(BEHIND, BEHIND + len(lines))
        if not self.in_train:
            self._learn_background(window[:, part], (~lost & (answers[1] < 0.1))[part], covered[part])
        if covered.any() and steady(window[:, ~lost][:, -WINDOW + BEHIND :]) is not None:
            covered[:] = False
        states = (each[part].tolist() for each in (lost, empty, covered, unlike / ROWS))
        yield from map(Reading, lines.tolist(), *answers[:, part].tolist(), *states)

    def _window(self, cells: np.ndarray, first: int, beyond: np.ndarray) -> np.ndarray:
        wide = np.empty((ROWS, round(WINDOW * self.pace)), np.float32)
        missing = max(0, -first)
        part = cells[:, first + missing : first + wide.shape[1]]
        wide[:, :missing] = np.nan
        wide[:, missing : missing + part.shape[1]] = part
        wide[:, missing + part.shape[1] :] = beyond[:, None]
        return cv2.resize(wide, (WINDOW, ROWS), interpolation=cv2.INTER_AREA)

    def _look(self, window: np.ndarray) -> np.ndarray:
        """The network sees the window both ways round, which halves its slips."""
        shown = planes(window, self.background)
        forward, backward = self._network.run({"planes": np.stack([shown, shown[..., ::-1]])})["answers"]
        if not (np.isfinite(forward).all() and np.isfinite(backward).all()):
            raise EdgeError("the splitting network put out NaN, so trains cannot be told from the empty track")
        answers = (forward + backward[:, ::-1]).clip(-60, 60) / 2
        return np.vstack([1 / (1 + np.exp(-answers[:3])), COLUMN_M * np.exp(answers[3].clip(-3, 2))])

    def _rescale(self, vehicle: np.ndarray, covered: np.ndarray, metres: np.ndarray) -> bool:
        """Changes the pace, a few times for each step, if the train looks too long or too short in this window."""
        pace, is_recognised = self._usual_pace, vehicle.sum() > STEP / 3
        # A train that is far out of scale is not recognised, but hides the background. If no pace helps, it is usual.
        train = vehicle if is_recognised or self._rescalings >= MAX_RESCALINGS - 1 else vehicle | covered
        if train.sum() > STEP / 3:
            wanted = self.pace * COLUMN_M / metres[train].mean()
            # Fine detail makes a train look fast, and the network copes with some error anyway.
            if not pace / SEEMS_FAST < wanted < pace * SEEMS_SLOW:
                pace = float(np.clip(wanted, pace / FASTEST, pace * SLOWEST))
        elif train.any():
            pace = self.pace
        if self._rescalings == MAX_RESCALINGS or 1 / PACE_WITHIN < pace / self.pace < PACE_WITHIN:
            self._rescalings = 0
            return False
        self.pace, self._rescalings = pace, self._rescalings + 1
        return True

    def _learn_background(self, columns: np.ndarray, vacant: np.ndarray, covered: np.ndarray) -> None:
        """Follows slow changes readily, and great ones only if they last."""
        vacant = vacant if vacant.all() else vacant & ~covered
        if vacant.sum() >= STEP / 4 and (column := steady(columns[:, vacant])) is not None:
            self.background = column
