"""Puts a folder's blocks in order, and finds those that are missing, by the numbers in their names."""

import logging
import re
from itertools import pairwise
from pathlib import Path

from edge.core.errors import InputError

log = logging.getLogger(__name__)

MAX_MISSING = 100_000
# Names that step by this much or more count lines or milliseconds, not blocks.
_MIN_STRIDE = 10
_NUMBER = re.compile(r"([0-9]+)")


def in_order(paths: list[Path]) -> list[Path | None]:
    """None stands for each missing block. Block 9 comes before block 10."""
    paths = sorted(paths, key=_natural)
    numbered = [path for path in paths if _NUMBER.search(path.stem)]
    strays = [path.name for path in paths if not _NUMBER.search(path.stem)]
    if len(strays) >= len(numbered):
        numbered = []
    elif strays:
        log.warning("%s: left out, having no number like the blocks: %s", paths[0].parent, ", ".join(strays))
    steps = _steps(numbered) if numbered else None
    if steps is None:
        log.warning("%s: the names do not count the blocks, so a missing one cannot be noticed", paths[0].parent)
        return list(numbered or paths)
    ordered: list[Path | None] = [numbered[0]]
    for (before, path), step in zip(pairwise(numbered), steps, strict=True):
        if step > MAX_MISSING:
            raise InputError(f"{path.parent}: {before.name} and {path.name} are too far apart to be of one recording")
        ordered += [*[None] * (step - 1), path]
    return ordered


def _natural(path: Path) -> list[int | str]:
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(_NUMBER.split(path.stem))]


def _steps(paths: list[Path]) -> list[int] | None:
    """How many blocks each lies after the one before. A name may also hold a date, a time or a camera's number."""
    numbers = [[int(digits) for digits in reversed(_NUMBER.findall(path.stem))] for path in paths]
    counts = []
    for field in zip(*numbers, strict=False):
        steps = [after - before for before, after in pairwise(field)]
        least = min(steps, default=1)
        if 0 < least < _MIN_STRIDE:
            counts.append((1, steps))
        elif least > 0 and not any(step % least for step in steps):
            counts.append((least, [step // least for step in steps]))
    return min(counts, key=lambda count: (count[0], sum(count[1])))[1] if counts else None
