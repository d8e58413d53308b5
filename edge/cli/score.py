"""What `edge score` compares, and how it shows its progress and its results."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Column, Table
from rich.text import Text

from edge.cab.score.scoring import Contender
from edge.cab.score.summary import notes, summary
from edge.cab.score.truth import LabelledRide
from edge.config import camera_from_options, load_config
from edge.core.errors import InputError
from edge.core.wording import clock

log = logging.getLogger(__name__)

# Between lines of progress, where there is no terminal for a bar.
PROGRESS_S = 10.0


def contenders_of(
    models: Sequence[Path], configs: Sequence[Path], camera: str | None, options: dict[str, Any]
) -> list[Contender]:
    """Each configuration with each model. `options` replace the configurations' settings."""
    if not (configs or (models and not camera)):
        raise InputError("give --model, or --config (with --camera, if it has several); repeat either to compare")
    bases: list[tuple[Path | None, dict[str, Any]]]
    bases = [(path, dict(load_config(path).camera_named(camera))) for path in configs]
    bases = bases or [(None, {"name": "score", "mode": "cab"})]
    choices: Sequence[Path | None] = models or (None,)
    contenders = []
    for (config, settings), model in product(bases, choices):
        given = options | {"source": "none", "model": model}
        chosen = camera_from_options(**settings | {key: value for key, value in given.items() if value is not None})
        names = [_short(path, paths) for path, paths in ((config, configs), (model, models)) if path]
        contenders.append(Contender(" + ".join(names), chosen))
    for key in ("fps", "bit_depth"):
        if len({getattr(each.camera, key) for each in contenders}) > 1:
            raise InputError(f"the configurations differ in `{key}`: give the recordings' --{key.replace('_', '-')}")
    return contenders


def _short(path: Path, among: Sequence[Path]) -> str:
    return path.name if [each.name for each in among].count(path.name) == 1 else str(path)


@contextmanager
def shown_progress(rides: Sequence[LabelledRide]) -> Iterator[Callable[[LabelledRide, float], None]]:
    """Gives what to call with each frame's ride and time."""
    before_s, total_s = {}, 0.0
    for ride in rides:
        before_s[id(ride)] = total_s - ride.recording.start_s
        total_s += (ride.recording.end_s or 0) - ride.recording.start_s
    is_known = all(ride.recording.end_s for ride in rides)
    console, told, told_at = Console(stderr=True), None, 0.0

    def tell(ride: LabelledRide, time_s: float) -> None:
        nonlocal told, told_at
        done_s = before_s[id(ride)] + time_s
        if ride is told and time.monotonic() - told_at < (0.1 if console.is_terminal else PROGRESS_S):
            return
        told, told_at = ride, time.monotonic()
        if console.is_terminal:
            bar.update(task, visible=True, completed=done_s, description=escape(f"{ride.name} {clock(round(time_s))}"))
        else:
            share = f", {done_s / total_s:.0%} of all" if is_known else ""
            log.info("Scoring %s at %s%s", ride.name, clock(round(time_s)), share)

    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=total_s if is_known else None, visible=False)  # The models log as they open.
        yield tell


def print_scores(records: Sequence[dict[str, Any]], *, as_json: bool) -> None:
    if as_json:
        sys.stdout.writelines(json.dumps(record) + "\n" for record in records)
        return
    table = Table("", *(Column(Text(each["name"]), justify="right", overflow="fold") for each in records), box=None)
    for line in summary(records):
        table.add_row("  " * line.is_detail + line.title, *line.cells, style="dim" if line.is_detail else None)
    Console(width=None if sys.stdout.isatty() else 1000).print(table)
    for note in notes(records):
        print(note)
