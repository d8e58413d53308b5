"""What every runtime offers to the detector."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from edge.core.errors import EdgeError
from edge.core.picture import Picture, Region
from edge.model.detections import Detections
from edge.model.file import MAX_CANDIDATES, ModelFile, Precision
from edge.model.fitting import Fit, Placement, fit_into
from edge.model.graph import Graph


class GraphRefused(EdgeError):
    """The runtime works, but cannot run this graph or gives wrong answers with it."""


class Backend(ABC):
    """Has slots that each hold one view in flight: `fill` one and `start` it, and later `finish` them in that order."""

    name: str
    float_name = "float"
    """What this runtime computes a float graph in."""
    batch = 1
    scales_on = "cpu"
    inputs: list[np.ndarray]
    """Each slot's pixels, unless `slot_count` and `fill` are overridden."""

    @abstractmethod
    def __init__(self, model: ModelFile, precision: Precision, cache_dir: Path | None) -> None: ...

    @classmethod
    def forms(cls) -> "list[type[Backend]]":
        """This one, and then one that runs several views at once, where that pays."""
        return [cls]

    @property
    def slot_count(self) -> int:
        return len(self.inputs)

    def fill(self, slot: int, picture: Picture, region: Region, fit: Fit) -> Placement:
        return fit_into(self.inputs[slot], picture, region, fit)

    @abstractmethod
    def start(self, slot: int, min_score: float) -> None: ...

    @abstractmethod
    def finish(self, slot: int, min_score: float) -> Detections:
        """Wait for the slot's candidates: in input pixels, best first, before NMS."""

    def stages(self, min_score: float) -> Iterator[tuple[str, Callable[[], object]]]:
        """For timing: each part of the work on a filled batch, as a call that does it alone and waits."""

        def run() -> Detections:
            self.start(0, min_score)
            return self.finish(0, min_score)

        yield "network", run

    @abstractmethod
    def close(self) -> None: ...


def graph_to_run(model: ModelFile, precision: Precision, batch: int = 1) -> Graph:
    graph = Graph(model.graph)
    graph.fix_batch(batch)
    if precision == "float":
        graph.restore_float()
    return graph


def candidates_from(rows: np.ndarray, min_score: float) -> Detections:
    if not np.isfinite(rows).all():
        return Detections.from_rows(rows[:0], invalid=True)
    passing = rows[rows[:, 4] >= min_score]
    return Detections.from_rows(passing, truncated=len(passing) == MAX_CANDIDATES)
