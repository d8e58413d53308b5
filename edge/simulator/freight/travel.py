"""How a train moves past a camera whose line rate is fixed."""

import numpy as np

MOTIONS = ("steady", "varying", "stop", "rollback")
_STEP_M = 0.05


class Travel:
    """Time is counted in the metres that the train would have gone at its nominal speed."""

    def __init__(self, seed: int, motion: str, length_m: float, lead_m: float) -> None:
        random = np.random.default_rng([seed, 2])
        self._times = times = np.arange(0, 2 * (length_m + 2 * lead_m) + 200, _STEP_M)
        self._speeds = np.ones_like(times)
        if motion != "steady":
            knots = np.arange(0, times[-1] + 80, 80)
            self._speeds = np.interp(times, knots, random.uniform(0.6, 1.4, len(knots)))
        if motion in ("stop", "rollback"):
            halt = np.interp(lead_m + random.uniform(0.3, 0.7) * length_m, np.cumsum(self._speeds) * _STEP_M, times)
            back = -random.uniform(0.3, 0.6) if motion == "rollback" else 0
            moments = np.cumsum([0, 8, random.uniform(4, 12), 5, random.uniform(3, 14), 5, 3, 10])
            self._speeds *= np.interp(times - halt + 4, moments, [1, 0, 0, back, back, 0, 0, 1])
        self._places = (np.cumsum(self._speeds) - self._speeds[0]) * _STEP_M - lead_m
        self._farthest = np.maximum.accumulate(self._places)
        self.duration = float(self.first_at(length_m + lead_m))

    def place(self, times: np.ndarray) -> np.ndarray:
        """The point of the train that is before the camera."""
        return np.interp(times, self._times, self._places)

    def relative_speed(self, times: np.ndarray) -> np.ndarray:
        """The speed, as a share of the nominal one."""
        return np.interp(times, self._times, self._speeds)

    def first_at(self, places: np.ndarray | float) -> np.ndarray:
        return np.interp(places, self._farthest, self._times)
