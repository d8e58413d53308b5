import re
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.config import GnssConfig
from edge.core.errors import InputError
from edge.core.motion import Coordinates, Motion, steady_motion
from edge.core.nmea import RmcParser
from edge.links.serial.gnss import GnssLink
from edge.links.serial.line import LocomotiveParser
from edge.links.serial.motion_input import MotionInput, combine
from tests.rig import Locomotive, eventually, motion_line, nmea_line, rmc_line

KNOT = 1852 / 3600
MUNICH = Coordinates(48.1173, 11.5166667)
UNKNOWN = Motion()


def heard(parser, *chunks, now=0.0):
    motion_input = MotionInput(parser, 0.5, lambda: now)
    for chunk in chunks:
        motion_input.feed(chunk, 0.0)
    return motion_input


def from_locomotive(*chunks, **keys):
    return heard(LocomotiveParser("loco"), motion_line(0, "", ""), *chunks, **keys).motion


def from_receiver(*chunks):
    return heard(RmcParser(), *chunks).motion


def cut(content, places):
    edges = sorted(min(place, len(content)) for place in places)
    return [content[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)]


def test_the_documented_sentences_mean_what_the_manual_says():
    manual = (Path(__file__).parents[2] / "docs/serial.md").read_text()
    lines = [f"{line}\r\n".encode() for line in re.findall(r"`(\$RL1,loco-17,[^`]*)`", manual)]
    meanings = [heard(LocomotiveParser("loco-17"), *lines[: count + 1]).motion for count in range(len(lines))]
    assert meanings == [
        UNKNOWN,
        Motion(0, "forward"),
        Motion(12.5, "forward"),
        Motion(1, "reverse"),
        Motion(2),
        UNKNOWN,
    ]


@pytest.mark.parametrize(
    ("line", "motion"),
    [
        (motion_line(2, "36", "R") + motion_line(2, "0", "F"), Motion(10, "reverse")),
        (motion_line(5, "36", "R") + motion_line(4, "0", "F"), Motion(10, "reverse")),
        (motion_line(65535, "0", "F") + motion_line(0, "36", "R"), Motion(10, "reverse")),
        (motion_line(2, "0", "R", unit="other"), Motion(5, "forward")),
        (motion_line(2, "36", "R,a,later,field"), Motion(10, "reverse")),
        (motion_line(2, "36", "R").replace(b"\r", b""), Motion(10, "reverse")),
        *[(motion_line(2, speed, "R"), Motion(None, "reverse")) for speed in ("", "-1", "nan", "1e1", " 1", "501")],
        *[(motion_line(2, "36", direction), Motion(10)) for direction in ("", "N", "f", "FR")],
    ],
)
def test_what_follows_a_sound_sentence_from_the_locomotive(line, motion):
    assert from_locomotive(motion_line(1, "18", "F"), line) == motion


def test_a_stuck_sender_is_never_believed_and_the_status_says_why():
    motion_input = heard(LocomotiveParser("loco"), motion_line(9, "0", "F") * 3)
    assert motion_input.motion == UNKNOWN
    assert {"rejected": 2, "last_rejection": "SEQ does not advance"}.items() <= motion_input.health().items()


@pytest.mark.parametrize(
    ("line", "motion"),
    [
        (
            b"$GPRMC,123519,A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A\r\n",
            Motion(22.4 * KNOT, None, MUNICH),
        ),
        *[(rmc_line(1, "0", end=end), Motion(0, None, MUNICH)) for end in ("", ",D", ",R,V")],
        (rmc_line(1, ""), Motion(None, None, MUNICH)),
        *[(rmc_line(1, end=f",{mode}"), UNKNOWN) for mode in "NEMS"],
        *[(rmc_line(1, knots), UNKNOWN) for knots in ("-1", "nan", "999")],
        *[(rmc_line(1, place=f"{north},N,01131.0,E"), UNKNOWN) for north in ("", "9100.0", "4860.0", "48.1")],
        (rmc_line(1, status="V"), UNKNOWN),
        (nmea_line("GPRMC,,V,,,,,,,,,,N"), UNKNOWN),
        (rmc_line(0, "0"), Motion(10 * KNOT, None, MUNICH)),
        (nmea_line("PGRMC,A,218.8,100,,,,,,A,3,1,2,4,30") + nmea_line("GPGSA,A,1"), Motion(10 * KNOT, None, MUNICH)),
    ],
)
def test_what_follows_a_sound_fix(line, motion):
    found = from_receiver(rmc_line(), line)
    assert (found.speed_mps, found.direction, found.position) == (
        pytest.approx(motion.speed_mps),
        None,
        motion.position,
    )


cuts = st.lists(st.integers(0, 150), max_size=6)


@given(st.integers(1, 32767), st.integers(0, 5000), st.sampled_from("FR"), st.binary(max_size=80), cuts)
def test_any_motion_arrives_after_noise_and_in_pieces(seq, tenths, direction, noise, places):
    motion = from_locomotive(*cut(noise + motion_line(seq, f"{tenths / 10}", direction), places))
    assert (motion.speed_mps, motion.direction[0]) == (pytest.approx(tenths / 36), direction.lower())


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0, 260), st.binary(max_size=80), cuts)
def test_any_fix_arrives_after_noise_and_in_pieces(latitude, longitude, knots, noise, places):
    def angle(value, digits, sides):
        degrees, rest = divmod(round(abs(value) * 600_000), 600_000)
        return f"{degrees:0{digits}d}{rest / 10_000:07.4f},{sides[value < 0]}"

    line = rmc_line(knots=f"{knots:.3f}", place=f"{angle(latitude, 2, 'NS')},{angle(longitude, 3, 'EW')}")
    motion = from_receiver(*cut(noise + line, places))
    assert motion.speed_mps == pytest.approx(knots * KNOT, abs=1e-3)
    assert (motion.position.latitude, motion.position.longitude) == pytest.approx((latitude, longitude), abs=1e-6)


@pytest.mark.parametrize(
    ("read", "line"), [(from_locomotive, motion_line(1, "12.5", "F")), (from_receiver, rmc_line())]
)
def test_no_wrong_or_lost_byte_gives_another_motion(read, line):
    harmless = UNKNOWN, read(line)
    for place in range(len(line)):
        for byte in [b"", *(bytes([value]) for value in range(256))]:
            assert read(line[:place] + byte + line[place + 1 :]) in harmless


fields = st.lists(st.sampled_from(["", "A", "N", "E", "1", "4807.0", "120000"]) | st.text("09.-eAFinf", max_size=6))


@given(fields, fields)
def test_nonsense_under_a_right_checksum_gives_nothing_impossible(first, second):
    for motion in (
        from_locomotive(motion_line(1, ",".join(first), ",".join(second))),
        from_receiver(nmea_line(",".join(["GPRMC", *first]))),
        from_receiver(rmc_line(knots=",".join(first), end=",".join(second))),
    ):
        assert 0 <= (motion.speed_mps or 0) < 140


def test_a_reading_expires_from_when_its_sentence_began():
    line, now = motion_line(1, "36", "F"), [0.5]
    motion_input = MotionInput(LocomotiveParser("loco"), 0.5, lambda: now[0])
    motion_input.feed(motion_line(0, "", "") + line[:9], 0.0)
    assert not motion_input.has_fallen_silent
    motion_input.feed(line[9:], 0.4)
    assert motion_input.motion == Motion(10, "forward")
    now[0] = 0.51
    assert motion_input.motion == UNKNOWN and motion_input.has_fallen_silent


@pytest.mark.parametrize(("wheels", "satellites", "speed"), [(0, 9, 9), (9, 0, 9), (None, 0, 0), (None, None, None)])
def test_the_higher_speed_counts(wheels, satellites, speed):
    assert combine(Motion(wheels, "reverse"), Motion(satellites, None, MUNICH)) == Motion(speed, "reverse", MUNICH)


@pytest.mark.parametrize("speed_kmh", [-1, 501, float("nan")])
def test_an_impossible_speed_for_a_recording_is_refused(speed_kmh):
    with pytest.raises(InputError, match="km/h"):
        steady_motion(speed_kmh)


def test_a_receiver_that_is_plugged_in_late_and_falls_silent(tmp_path):
    port, events, skipped_s = tmp_path / "by-id", [], [0]
    motion_input = MotionInput(RmcParser(), 30, lambda: time.monotonic() + skipped_s[0])
    with Locomotive() as receiver, GnssLink(GnssConfig(port=port), motion_input, events.append) as link:
        eventually(lambda: link.problem)
        port.symlink_to(receiver.port)
        eventually(lambda: not link.problem)
        receiver.write(rmc_line())
        assert eventually(lambda: motion_input.motion.position) == MUNICH
        skipped_s[0] = 31
        assert motion_input.motion == UNKNOWN
        eventually(lambda: link.problem)
    assert [(event.details["part"], event.details["active"]) for event in events] == [
        ("gnss", active) for active in (True, False, True)
    ]
    assert receiver.raw == []
