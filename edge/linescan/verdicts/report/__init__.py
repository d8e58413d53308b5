"""One self-contained page that shows each train, wagon by wagon."""

from edge.linescan.verdicts.report.writer import TrainReport

__all__ = ["TrainReport"]
