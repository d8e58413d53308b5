"""How the vehicle moves, and where it is. None is unknown."""

from dataclasses import dataclass
from typing import Literal

from edge.core.errors import InputError

Direction = Literal["forward", "reverse"]

KMH_PER_MPS = 3.6
# Anything faster is a wrong reading.
MAX_SPEED_KMH = 500


@dataclass(frozen=True)
class Coordinates:
    """Degrees in WGS 84; north and east are positive."""

    latitude: float
    longitude: float


@dataclass(frozen=True)
class Motion:
    speed_mps: float | None = None
    """Never negative. A camera is inspected only while it may face the way of travel, so this is towards its view."""
    direction: Direction | None = None
    position: Coordinates | None = None


def steady_motion(speed_kmh: float | None) -> Motion:
    """What the command line says about a recording."""
    if speed_kmh is None:
        return Motion()
    if not 0 <= speed_kmh <= MAX_SPEED_KMH:
        raise InputError(f"the speed is 0 to {MAX_SPEED_KMH} km/h, not {speed_kmh:g}")
    return Motion(speed_kmh / KMH_PER_MPS)
