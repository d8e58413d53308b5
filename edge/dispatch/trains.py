"""A train as far as its events have arrived, in whatever order."""

from collections import Counter
from dataclasses import dataclass

from edge.dispatch.queries import Stored


@dataclass(frozen=True)
class TrainRecord:
    verdicts: Counter[str]
    """Of the wagons that have arrived."""
    reports: list[Stored]

    def report(self, phase: str) -> Stored | None:
        return next((each for each in self.reports if each.body.get("phase") == phase), None)

    @property
    def count(self) -> int:
        return max([self.verdicts.total(), *(each.body.get("wagons", 0) for each in self.reports)])

    @property
    def absent(self) -> int:
        return self.count - self.verdicts.total()

    @property
    def verdict(self) -> str:
        """`pass` only if the unit has said so, and every wagon is here to show it."""
        said = {*self.verdicts, *(each.row.verdict for each in self.reports)}
        if "fail" in said:
            return "fail"
        if not (end := self.report("ended")):
            return "unfinished"
        return "pass" if end.row.verdict == "pass" and "incomplete" not in said and not self.absent else "incomplete"


def in_order(wagons: list[Stored], count: int) -> list[Stored | tuple[int, int]]:
    """With the first and last index of each run of wagons that has not arrived."""
    row: list[Stored | tuple[int, int]] = []
    expected = 1
    for wagon in sorted(wagons, key=lambda wagon: wagon.body["index"]):
        if wagon.body["index"] > expected:
            row.append((expected, wagon.body["index"] - 1))
        row.append(wagon)
        expected = wagon.body["index"] + 1
    return [*row, (expected, count)] if expected <= count else row
