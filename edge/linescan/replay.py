"""Inspects the trains of one line-scan source, without the links."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from edge.config import CameraConfig
from edge.config.linescan import PortalConfig
from edge.core.errors import EdgeError
from edge.core.events import Event
from edge.core.motion import Motion
from edge.linescan.camera import CameraJudge
from edge.linescan.intake import Scanner, open_scanner
from edge.linescan.receiver import Receiver
from edge.linescan.runner import PortalRunner
from edge.mode import IDLE_S
from edge.model.model_set import ModelSet

log = logging.getLogger(__name__)


def replay(
    camera: CameraConfig, motion: Motion, report_path: Path | None = None
) -> Generator[dict[str, Any], None, None]:
    scanner = open_scanner(camera, lambda: motion, None)
    with ExitStack() as stack:
        models = stack.enter_context(closing(ModelSet([camera])))
        report = None
        if report_path:
            from edge.linescan.verdicts.report import TrainReport

            report = stack.enter_context(TrainReport(report_path, scanner.name))
        models.open()
        for event in inspect_trains(camera, scanner, models, pictures=bool(report)):
            if report:
                report.add(event)
            yield record_of(event, scanner)


def inspect_trains(
    camera: CameraConfig, scanner: Scanner, models: ModelSet, *, pictures: bool = False
) -> Generator[Event, None, None]:
    news = threading.Event()
    with one_camera(camera, scanner, models, news.set, pictures=pictures) as (receiver, runner), receiver:
        while not (receiver.ended and runner.is_idle):
            news.clear()
            has_worked = runner.step()
            yield from (event for event, _, _ in runner.due())
            if not has_worked:
                news.wait(IDLE_S)
    if error := receiver.crash or receiver.failure:
        raise error
    if not receiver.trains:
        report_no_train(scanner.name, receiver.strip.width, receiver.strip.lost_lines)


@contextmanager
def one_camera(
    camera: CameraConfig,
    scanner: Scanner,
    models: ModelSet,
    on_news: Callable[[], None] = lambda: None,
    *,
    pictures: bool = False,
) -> Iterator[tuple[Receiver, PortalRunner]]:
    """A portal with a temporary spool, whose trains are numbered from 1. The receiver's thread is not started."""
    numbers = count(1)
    with TemporaryDirectory(prefix="rail-edge-") as folder:
        receiver = Receiver(camera, scanner, PortalConfig(), Path(folder), on_news, in_real_time=False)
        judge = CameraJudge(receiver, models, lambda: None, pictures=pictures)
        runner = PortalRunner([judge], lambda: str(next(numbers)))
        yield receiver.splitting_with(models.executor(camera, "splitter")), runner


def report_no_train(name: str, lines: int, lost_lines: int) -> None:
    if lost_lines:
        raise EdgeError(f"{name}: no train was found, but {lost_lines} of its {lines} lines are lost")
    log.warning("%s: no train was found in its %d lines, so nothing was inspected", name, lines)


def record_of(event: Event, scanner: Scanner) -> dict[str, Any]:
    record = {"type": event.type, **event.details}
    if event.type == "wagon":
        record["findings"] = [each | {"box": list(scanner.source_box(each["box"]))} for each in record["findings"]]
    return record
