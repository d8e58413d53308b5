import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cab.tracking.alarm import Alarm
from edge.cab.tracking.placement import Zone

ZONES = {".": Zone.OUTSIDE, "m": Zone.MARGIN, "T": Zone.TRACK}
LETTERS = {zone: letter for letter, zone in ZONES.items()}


def play(sightings, fps, release_s=0.2):
    alarm, shown = Alarm(0.1, release_s), ""
    for seen in sightings:
        alarm.update(ZONES[seen], 1 / fps, 1 / fps)
        shown += LETTERS[alarm.zone]
    return shown


@pytest.mark.parametrize(
    ("fps", "sightings", "expected"),
    [
        (30, ".T.........", "..........."),
        (30, ".TTT........", "...TTTTTT..."),
        (30, ".T.T.T", ".....T"),
        (30, ".mmmTTT", "...mmmT"),
        (30, ".TTTmmmmmmmm", "...TTTTTTmmm"),
        (30, ".TTT.....T.....", "...TTTTTTTTTTTT"),
        (1, ".T..", ".T.."),
    ],
)
def test_confirming_and_releasing(fps, sightings, expected):
    assert play(sightings, fps) == expected


def test_stray_sightings_do_not_add_up():
    assert set(play("T.........." * 9, 30, release_s=2)) == {"."}


@given(st.floats(0.2, 240), st.text(".mT", max_size=50))
def test_a_steady_sighting_is_confirmed_within_100_ms_whatever_came_before(fps, past):
    assert play(past + "T" * (1 + int(0.1 * fps)), fps).endswith("T")
