import tracemalloc

import pytest

from edge.cab.score.tally import Tally
from edge.cab.score.totals import figures
from edge.cab.score.truth import TrueObstacle
from edge.core.motion import Motion
from edge.core.picture import Frame

SAID = {".": ("clear", None), "c": ("caution", "short_sight"), "D": ("danger", None), "f": ("fault", "covered")}


def tallied(letters, *obstacles, speed_mps=None, is_whole=True):
    """A frame a second, of which a space is missing. The sight is 50 m, and an alarm is at 100 m less the time."""
    tally = Tally([TrueObstacle(1, *each) for each in obstacles], 2.0, 1.0)
    for time, letter in enumerate(letters):
        if letter != " ":
            record = dict(zip(("state", "reason"), SAID[letter], strict=True))
            record |= {"sight_m": 50, "distance_m": 100 - time, "distances": "set", "objects": []}
            tally.add(Frame(None, time, time, 0, motion=Motion(speed_mps)), record)
    tally.close(is_whole=is_whole)
    return tally


@pytest.mark.parametrize(
    ("letters", "obstacles", "alarmed_missed_unscored_false"),
    [
        ("..DD..D...", [], (0, 0, 0, 2)),
        ("..DDDDD...", [(2, 4)], (1, 0, 0, 0)),
        ("DDD.......", [(2, 4)], (1, 0, 0, 0)),
        ("DD........", [(2, 4)], (0, 1, 0, 1)),
        ("....D.....", [(2, 4)], (1, 0, 0, 0)),
        ("......D...", [(2, 4)], (0, 1, 0, 0)),
        (".......D..", [(2, 4)], (0, 1, 0, 1)),
        ("..cff.....", [(2, 4)], (0, 1, 0, 0)),
        ("..D.......", [(2.2, 2.6)], (1, 0, 0, 0)),
        ("..D.......", [(2.2, 3.6)], (0, 1, 0, 1)),
        (".....D....", [(5, 5), (0, 9), (1, 2)], (2, 1, 0, 0)),
        ("...     ..", [(4, 5), (2, 8), (0, 1)], (0, 1, 2, 0)),
        ("...     D.", [(2, 8)], (1, 0, 0, 0)),
        (".     ....", [(2, 3)], (0, 0, 1, 0)),
        ("   .......", [(1, 4)], (0, 0, 1, 0)),
        ("..........", [(8, 11), (8, 12), (10, 11)], (0, 1, 2, 0)),
    ],
)
def test_what_counts_as_an_alarm_a_miss_and_a_false_danger(letters, obstacles, alarmed_missed_unscored_false):
    result = figures([tallied(letters, *obstacles)])
    assert tuple(result[key] for key in ("alarmed", "missed", "unscored", "false_dangers")) == (
        alarmed_missed_unscored_false
    )
    assert result["obstacles"] == result["alarmed"] + result["missed"]
    assert result["seconds"] + result["missing_s"] == len(letters.lstrip())


def test_an_obstacle_that_damage_cuts_short_is_no_miss():
    assert tallied("....", (2, 4.5), is_whole=False).outcomes[0].result == "unscored"


def test_times_rates_and_distances():
    moving = tallied("....cDDDDDDDf..D..cc", (1, 7, "cow", 65), speed_mps=10)
    result = figures([moving, tallied("D...................")])
    assert moving.outcomes[0].true_distance_m == 25
    assert result["first_alarm_m"] == {"min": 95, "median": 95, "max": 95}
    assert (result["falsely_clear_s"], result["clear_beyond_sight_s"], result["false_danger_s"]) == (3, 2, 4)
    assert (result["km"], result["speed_known"]) == (0.2, 0.5)
    assert (result["false_dangers"], result["false_dangers_per_hour"], result["false_dangers_per_km"]) == (2, 180, 5)
    assert result["states"] == {"clear": 0.675, "caution": 0.075, "danger": 0.225, "fault": 0.025}
    assert result["reasons"]["caution"] == {"short_sight": 0.075}


def test_memory_does_not_grow_with_the_frames():
    letters = "." * 20_000
    tracemalloc.start()
    tallied(letters, (0, len(letters)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000
