"""`edge check`: tries each part of a unit as the service would use it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Result:
    """What one step of the check has found."""

    status: Literal["ok", "warning", "failed"]
    text: str
    remedy: str | None = None


def passed(text: str) -> Result:
    return Result("ok", text)


def warned(text: str, remedy: str) -> Result:
    return Result("warning", text, remedy)


def failed(text: object, remedy: str) -> Result:
    return Result("failed", str(text), remedy)
