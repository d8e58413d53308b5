"""The figures in words, a column for each contender, for the terminal and the report."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from edge.cab.score.totals import NO_REASON, STATES
from edge.core.state import metres
from edge.core.wording import clock, reason_words

Figures = dict[str, Any]
UNKNOWN = "-"
ASSUMED_NOTE = (
    "Distances rest on an assumed field of view. Set field_of_view_deg, or give a speed from which to learn it."
)


class SummaryLine(NamedTuple):
    title: str
    cells: list[str]
    is_detail: bool = False
    """It belongs to the line above."""


def summary(scores: Sequence[Figures]) -> list[SummaryLine]:
    lines = []

    def add(title: str, words: Callable[[Figures], str], *, is_detail: bool = False) -> None:
        lines.append(SummaryLine(title, [words(each) for each in scores], is_detail))

    def add_number(title: str, key: str, unit: str = "", *, is_detail: bool = False) -> None:
        add(title, lambda each: _number(each[key], unit), is_detail=is_detail)

    add("Recorded", lambda each: clock(each["seconds"]))
    if any(each["missing_s"] for each in scores):
        add_number("Gaps without frames", "missing_s", " s", is_detail=True)
    add("Travelled", _travelled)
    for title, key in (("Obstacles", "obstacles"), ("Alarmed", "alarmed"), ("False DANGERs", "false_dangers")):
        add_number(title, key)
        add_number("Per hour", f"{key}_per_hour", is_detail=True)
        if any(each["km"] for each in scores):
            add_number("Per km", f"{key}_per_km", is_detail=True)
        if key == "alarmed":
            add_number("Missed", "missed")
            if any(each["unscored"] for each in scores):
                add_number("Not scored", "unscored")
    add_number("DANGER with no obstacle", "false_danger_s", " s")
    add_number("Falsely CLEAR", "falsely_clear_s", " s")
    if any(each["clear_beyond_sight_s"] for each in scores):
        add_number("With the obstacle beyond the sight", "clear_beyond_sight_s", " s", is_detail=True)
    add("First alarm, median", lambda each: _first_alarm(each, "median"))
    add("Nearest", lambda each: _first_alarm(each, "min"), is_detail=True)
    add("Farthest", lambda each: _first_alarm(each, "max"), is_detail=True)
    for state in STATES:
        lines.append(SummaryLine(f"Time in {state.upper()}", [_share(each["states"][state]) for each in scores]))
        reasons = sorted({reason for each in scores for reason in each["reasons"][state]})
        for reason in reasons if reasons != [NO_REASON] else ():
            title = reason_words(state, None if reason == NO_REASON else reason)
            lines.append(SummaryLine(title, [_share(each["reasons"][state].get(reason, 0)) for each in scores], True))
    return lines


def notes(scores: Sequence[Figures]) -> list[str]:
    return [ASSUMED_NOTE] if any(each["distances"] == "assumed" for each in scores) else []


def _number(value: float | None, unit: str = "") -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}{unit}" if value >= 100 else f"{value:.3g}{unit}"


def _share(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    return "< 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _travelled(figures: Figures) -> str:
    if figures["km"] is None:
        return "no speed"
    part = "" if figures["speed_known"] > 0.995 else f" in {figures['speed_known']:.0%} of the time"
    return _number(figures["km"], " km") + part


def _first_alarm(figures: Figures, which: str) -> str:
    if not figures["first_alarm_m"]:
        return UNKNOWN
    return metres(figures["first_alarm_m"][which], figures["distances"])
