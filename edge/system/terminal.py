"""What all commands share: results on standard output, everything else on standard error."""

import io
import logging
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import typer

from edge.core.errors import EdgeError

Item = TypeVar("Item")


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(help=summary, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def run_app(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name may be in any encoding.
    logging.basicConfig(format="%(message)s")
    for package in ("edge", "calibration", "export"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except (EdgeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, EdgeError) else 1)


def with_progress(items: Iterable[Item], step: str, total: int | None = None) -> Iterator[Item]:
    """A bar on a terminal, and one line for each finished step elsewhere."""
    from rich.console import Console  # Most commands show no progress, and start sooner without these.
    from rich.progress import track

    yield from track(items, f"{step:<28}", total, console=Console(stderr=True))
