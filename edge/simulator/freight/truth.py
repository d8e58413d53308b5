"""What is true of a strip, in its own pixels. After a roll-back, a place is where it first passed the camera."""

from dataclasses import dataclass

from edge.simulator.freight.sheet import Box


@dataclass(frozen=True)
class Labelled:
    label: str
    box: Box


@dataclass(frozen=True)
class TrueGroup:
    box: Box
    bolts: tuple[Labelled, ...]
    """Each is `normal` or `missing`."""


@dataclass(frozen=True)
class TrueWagon:
    kind: str
    start: int
    end: int
    length_m: float
    axles: tuple[int, ...]
    objects: tuple[Labelled, ...]
    """Those that this camera can see."""
    groups: tuple[TrueGroup, ...]

    @property
    def missing_bolts(self) -> list[Labelled]:
        return [bolt for group in self.groups for bolt in group.bolts if bolt.label == "missing"]


@dataclass(frozen=True)
class TrainTruth:
    wagons: tuple[TrueWagon, ...]
    """The locomotive is the first."""

    @property
    def start(self) -> int:
        return self.wagons[0].start

    @property
    def end(self) -> int:
        return self.wagons[-1].end

    @property
    def couplers(self) -> list[int]:
        return [wagon.start for wagon in self.wagons[1:]]

    @property
    def axles(self) -> list[int]:
        return [axle for wagon in self.wagons for axle in wagon.axles]

    @property
    def objects(self) -> list[Labelled]:
        return [each for wagon in self.wagons for each in wagon.objects]
