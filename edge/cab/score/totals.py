"""One contender's figures over all recordings, as `edge score --json` prints them."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from statistics import median
from typing import Any

from edge.cab.score.tally import FalseDanger, ObstacleOutcome, Sums, Tally

STATES = "clear", "caution", "danger", "fault"
# From the least certain.
SOURCES = "assumed", "learnt", "set"
NO_REASON = "none"


@dataclass
class Score:
    name: str
    model: str
    tallies: list[tuple[str, Tally]] = field(default_factory=list)
    """With their recordings' names."""
    problems: list[str] = field(default_factory=list)

    @property
    def outcomes(self) -> list[tuple[str, ObstacleOutcome]]:
        return [(name, each) for name, tally in self.tallies for each in tally.outcomes]

    @property
    def false_dangers(self) -> list[tuple[str, FalseDanger]]:
        return [(name, each) for name, tally in self.tallies for each in tally.false_dangers]

    def to_record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "model": self.model,
            **figures([tally for _, tally in self.tallies]),
            "recordings": [{"recording": name, **figures([tally])} for name, tally in self.tallies],
            "obstacle_list": [_outcome_record(*each) for each in self.outcomes],
            "false_danger_list": [_false_danger_record(*each) for each in self.false_dangers],
            "problems": self.problems,
        }


def figures(tallies: Sequence[Tally]) -> dict[str, Any]:
    sums = Sums(*map(sum, zip(*(astuple(each.sums) for each in tallies), strict=True)))
    outcomes = [each for tally in tallies for each in tally.outcomes]
    alarmed = [each for each in outcomes if each.result == "alarmed"]
    counted: dict[str, Sequence[ObstacleOutcome | FalseDanger]] = {
        "obstacles": [each for each in outcomes if each.result != "unscored"],
        "alarmed": alarmed,
        "missed": [each for each in outcomes if each.result == "missed"],
        "false_dangers": [each for tally in tallies for each in tally.false_dangers],
    }
    hours, km = sums.seconds / 3600, sums.metres / 1000
    distances = [each.distance_m for each in alarmed if each.distance_m is not None]
    seconds: dict[str, dict[str, float]] = {state: {} for state in STATES}
    for (state, reason), lasted_s in (each for tally in tallies for each in tally.states.items()):
        seconds[state][reason or NO_REASON] = seconds[state].get(reason or NO_REASON, 0) + lasted_s
    return {
        **{name: len(items) for name, items in counted.items()},
        "unscored": len(outcomes) - len(counted["obstacles"]),
        **{f"{name}_per_hour": _ratio(len(items), hours) for name, items in counted.items()},
        # What happened without a speed has no kilometres to stand against.
        **{f"{name}_per_km": _ratio(sum(each.has_speed for each in items), km) for name, items in counted.items()},
        "frames": sums.frames,
        "seconds": round(sums.seconds, 3),
        "hours": round(hours, 6),
        "km": round(km, 4) if sums.speed_known_s else None,
        "speed_known": _ratio(sums.speed_known_s, sums.seconds),
        "missing_s": round(sums.missing_s, 3),
        "first_alarm_m": {"min": min(distances), "median": round(median(distances), 1), "max": max(distances)}
        if distances
        else None,
        "distances": next((each for each in SOURCES if any(each in tally.sources for tally in tallies)), None),
        "falsely_clear_s": round(sums.falsely_clear_s, 3),
        "clear_beyond_sight_s": round(sums.clear_beyond_sight_s, 3),
        "false_danger_s": round(sums.false_danger_s, 3),
        "states": {state: _ratio(sum(each.values()), sums.seconds) for state, each in seconds.items()},
        "reasons": {
            state: {reason: _ratio(lasted_s, sums.seconds) for reason, lasted_s in sorted(each.items())}
            for state, each in seconds.items()
        },
    }


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 5) if whole else None


def _outcome_record(recording: str, outcome: ObstacleOutcome) -> dict[str, Any]:
    truth, alarm_s, true_m = outcome.truth, outcome.alarm_s, outcome.true_distance_m
    return {
        "recording": recording,
        "line": truth.line,
        "start_s": truth.start_s,
        "end_s": truth.end_s,
        "label": truth.label,
        "distance_m": truth.distance_m,
        "result": outcome.result,
        "alarm_after_s": None if alarm_s is None else round(max(alarm_s - truth.start_s, 0), 3),
        "first_alarm_m": outcome.distance_m,
        "distances": outcome.distances,
        "true_first_alarm_m": None if alarm_s is None or true_m is None else round(true_m, 1),
        "seconds": {state: round(lasted_s, 3) for state, lasted_s in outcome.seconds.items()},
    }


def _false_danger_record(recording: str, danger: FalseDanger) -> dict[str, Any]:
    times = {"start_s": round(danger.start_s, 3), "end_s": round(danger.end_s, 3)}
    where = {"distance_m": danger.distance_m, "distances": danger.distances}
    return {"recording": recording, **times, "label": danger.label, **where}
