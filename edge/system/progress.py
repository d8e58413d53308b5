"""Progress on standard error: a bar on a terminal, and one line for each finished step elsewhere."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], step: str, total: int | None = None) -> Iterator[Item]:
    yield from track(items, f"{step:<28}", total, console=Console(stderr=True))
