import pytest

from edge.cab.rides.speed_log import read_speed_log
from edge.core.errors import InputError
from tests.rig import nmea_line, rmc_line

TIMES = 0, 0.5, 1, 2, 3, 4


def speeds_kmh(folder, text, times=TIMES, end_s=5):
    (path := folder / "speed.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    motions = map(read_speed_log(path, 0, end_s).motion_at, times)
    return [None if each.speed_mps is None else round(each.speed_mps * 3.6, 1) for each in motions]


def nmea(*seconds):
    knots = (f"{kmh / 1.852:.3f}" for kmh in (18, 36, 45))
    other = nmea_line("GPGGA,1,2,3")
    return b"".join(other + rmc_line(second, each) * 2 for second, each in zip(seconds, knots, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "time,speed\n0,18\n1,36\n2,45\n",
        "0,18\n1,36\n2,45",
        "\ufeffSpeed (km/h);Time (s)\r\n18,0;0,0\r\n\r\n36,0;1,0\r\n45,0;2,0\r\n",
        "0;18,0\n1;36,0\n2;45,0",
        "time_s\tspeed_mps\tlat\n0\t5\t1\n1\t10\t1\n2\t12,5\t1",
        "Time,Speed [m/s]\n0:00,5\n0:01.0,10\n0:00:02,12.5",
        "t,speed_mph\n0,11.185\n1,22.369\n2,27.962",
        "时间,速度(公里/小时)\n00:00:00,18\n00:01:00,36\n00:02:00,45",
        "time,speed\n23:59:59,18\n00:00:00,36\n00:00:01,45",
        "timestamp,speed\n1800000000,18\n1800000001,36\n1800000002,45 km/h",
        "time,speed\n2027-01-04T23:59:59Z,18\n2027-01-05 00:00:00.0,36\n2027/1/5 0:00:01,45",
        "time,speed\n04.01.2027 00:09:59,18\n1/4/2027 12:10:00 AM,36\n4 Jan 2027 00:10:01+01:00,45",
        nmea(120059, 120100, 120101),
        nmea(235959, 0, 1).replace(b"\r\n", b"\r"),
        b"\xff\x00,A*00\n" + nmea(1, 2, 3).replace(b"$", b"12:00 $") + b"$GNRMC,000004.00,A,48",
    ],
)
def test_a_log_means_the_same_however_it_was_saved(tmp_path, text):
    assert speeds_kmh(tmp_path, text) == [18, 27, 36, 45, 45, None]


def test_the_speed_is_unknown_before_the_log_in_its_gaps_and_without_a_fix(tmp_path, caplog):
    text = "1,10\n2,20\n3,NaN\n4,40\n5,50\n30,60"
    assert speeds_kmh(tmp_path, text, (0, 2.5, 3.5, 4.5, 6, 20, 30), 40) == [None, 20, None, 45, 50, None, 60]
    assert "a speed for only" in caplog.text
    text = rmc_line(1) + rmc_line(2, status="V") + rmc_line(3).replace(b"10.0", b"90.0") + rmc_line(4)
    assert speeds_kmh(tmp_path, text, (0, 1, 2, 3)) == [18.5, None, None, 18.5]
    assert "wrong checksum are left out: 1, from line 3" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row"),
        ("time,speed\n0,10\n2,10\n1,10", "line 4: the time goes back"),
        ("time,speed\n0,fast", "line 2: .*not a number"),
        ("time,speed\n0,-4", "line 2: a speed is 0 to 500"),
        ("time,speed\n,4", "line 2: the time is missing"),
        ("time,speed (furlongs)\n0,4", "line 1: the unit"),
        ("time (ms),speed\n0,4", "line 1: the unit"),
        ("time,pace\n0,4", 'line 1: no column is named "speed"'),
        ("46391.54867,1\n46391.54868,2\n46391.54869,3", "line 1: .*spreadsheet's days"),
        ("0,36,5", "line 1: there are more than 2 cells"),
        ("time,speed\n100,4", "no speed for the recording"),
        (nmea_line("GPGGA,1,2,3"), "no RMC sentence"),
        (nmea(5, 6, 2), "line 8: the time goes back"),
    ],
)
def test_a_log_that_cannot_be_read_for_sure_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        speeds_kmh(tmp_path, text)
