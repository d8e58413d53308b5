"""What the pages need of a mode."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge.core.events import Event
from edge.core.picture import encode_jpeg
from edge.core.status import Assessment
from edge.core.wording import reason_words

# Of 100. A live picture is seen for a moment, and may have to cross a poor wireless link.
QUALITY = 70

Query = Mapping[str, str]


@dataclass(frozen=True)
class Subject:
    """What a page's picture is to show at this moment."""

    kind: str
    """Viewers of one kind share their pictures."""
    version: str
    period_s: float
    """The least time between two pictures."""
    paint: Callable[[], dict[str, Any]]


class ModeView(ABC):
    """The mode's threads only leave things here. All the work is done on a viewer's thread."""

    pages: dict[str, str]
    """The template for each path."""
    answers: dict[str, Callable[[Query], dict[str, Any]]]
    """By path, whatever else its pages ask."""

    @abstractmethod
    def news(self, assessment: Assessment) -> dict[str, Any]:
        """A change in anything but its `figures` is sent at once."""

    @abstractmethod
    def subject(self, query: Query) -> Subject: ...

    def note(self, event: Event) -> None:  # noqa: B027
        """Gets every event of the mode, and returns at once."""


def camera_faults(assessment: Assessment, but: str | None) -> list[str]:
    """Those that the state's own words do not tell of."""
    cameras = assessment.cameras.items()
    return [f"{name}: {reason_words('fault', each.fault)}" for name, each in cameras if each.fault and name != but]


def as_url(pixels: np.ndarray) -> str:
    return f"data:image/jpeg;base64,{b64encode(encode_jpeg(pixels, QUALITY)).decode()}"
