from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge.cab.rides.times import read_time
from edge.cab.score.truth import START, read_truth
from edge.core.errors import InputError
from edge.core.wording import clock
from edge.simulator.ride import Ride
from edge.system.table import TableRow

CLEAN = "recording,start,end,label,distance\nday,1:05,1:10,行人,42.5\nday,2:00,2:03,,\nrides/夜班 1,,,,\n"
MEANT = [("day", [(65, 70, "行人", 42.5), (120, 123, None, None)]), ("夜班 1", [])]


def read(folder, text, **options):
    (folder / "truth.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (
            ride.recording.name.split("/")[-1],
            [(each.start_s, each.end_s, each.label, each.distance_m) for each in ride.obstacles],
        )
        for ride in read_truth(folder / "truth.csv", **options)
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace(":", "\N{FULLWIDTH COLON}"),
        CLEAN.replace("42.5", '"42,5"'),
        CLEAN.replace("42.5", "42.5 m"),
        CLEAN.partition("\n")[2],
        CLEAN.partition("\n")[2].replace(",", ";").replace(".", ",").replace(";;;;", ""),
        "Rides of March, 2027\n\n" + CLEAN + "# to do: the tunnel\n" + CLEAN.partition("\n")[0],
        CLEAN.replace("recording,start,end,label,distance", "录像,开始时间,结束时间,类别,距离(米)"),
        CLEAN.replace("recording,start,end,label,distance", "FILE,Start (s),end_s,Label,Distance [m]"),
        'End,Note,LABEL,Start,Recording,distance_m\n70,"a; b,\nc",行人,65,day,42.5\n123,,,120,./day/\n,,,,rides/夜班 1',
        "day,0:01:05,00:01:10,行人,42.5\nday,0:02:00,2:03.0\nrides/夜班 1",
        "day,01:05:00,01:10:00,行人,42.5\nday,02:00:00,02:03:00\nrides/夜班 1",
        "day,1:05:00 AM,1:10 AM,行人,42.5\nday,2:00:00 AM,123\nrides/夜班 1",
    ],
)
def test_a_table_means_the_same_however_it_was_saved(folder, text):
    assert read(folder, text) == MEANT


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("night,1,2", 'no recording "night"'),
        ("C:\\rides\\day,1,2", "path from the table's folder"),
        ("rtsp://127.0.0.1/main,1,2", "no recording"),
        (",1,2", "recording is missing"),
        ("day,5,", "end is missing"),
        ("day,soon,9", '"soon" is no time'),
        ("day,1:75,1:80", '"1:75" is no time'),
        ("day,-1,2", "is no time"),
        ("day,nan,inf", "is no time"),
        ("day,9,5", "before it starts"),
        ("day,3:20,3:21", "3:20 is beyond the end of day, which is at 3:20"),
        ("day,3:00,5:00", "5:00 is beyond the end"),
        ("day,05:00:00,05:01:00", "05:00:00 is beyond the end"),
        ("day,00:02:00,00:03:00", "could be 3:00, or 0:03"),
        ("day,,", "line 2 gives it one"),
        ("day,1,2,dog,far", '"far" is not a number'),
        ('day,1,2,dog,"1,200"', "could be 1200 or 1.200"),
        ("day,1,5,2,5,dog", "more than 5 cells"),
        ('day,1,2,"dog\nday,3,4', "quotation mark is not closed"),
        ("rides,1,2", "holds no pictures"),
    ],
)
def test_a_row_that_cannot_be_read_for_sure_is_named(folder, row, cause):
    with pytest.raises(InputError, match=f"truth.csv, line 4: .*{cause}"):
        read(folder, f"recording,start,end,label,distance\nday,10,11\n\n{row}\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no recording"),
        ("recording,strat,end\nday,1,2", 'line 1: no column is named "start"'),
        ("recording,start (min),end\nday,1,2", "line 1: the unit"),
        ("day;1,5;2;dog;1.200", "line 1: .*could be 1200 or 1,200"),
        ("day\t1.5\t2\tdog\t1,200", "line 1: .*could be 1200 or 1.200"),
        ("day,0.045138889,0.048611111", "line 1: .*parts of a day"),
        ("day,1,5,2,5", "line 1: the label"),
        (CLEAN.encode("gbk"), r"not UTF-8.*line 2"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_table_that_cannot_be_read_for_sure_is_refused(folder, text, cause):
    with pytest.raises(InputError, match=cause):
        read(folder, text)


def test_a_recordings_length_follows_its_rate_and_damage_is_found_before_any_work(folder):
    Ride(0, 64, 64, fps=2, scenario="straight").write_video(video := folder / "a.mp4")
    length_s = Ride(scenario="straight").scenario.seconds
    assert read(folder, f"a.mp4,0,{length_s}") == [("a.mp4", [(0, length_s, None, None)])]
    for text, options in ((f"a.mp4,0,{length_s}", {"fps": 4}), ("recording,start,end,fps\nday,0,22,10", {})):
        with pytest.raises(InputError, match="beyond the end"):
            read(folder, text, **options)
    video.write_bytes(video.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"line 2: .*truncated"):
        read(folder, "day\na.mp4")


@given(st.integers(0, 10**6))
def test_a_time_that_is_shown_reads_back(tenths):
    row = TableRow(None, 1, {"start": clock(tenths / 10)}, {}, ",", True)
    assert read_time(row, START).seconds == pytest.approx(tenths / 10)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(st.sampled_from(["rides/夜班 1", "start", "end", "recording", "e9", "pm", *'019:.,,;\t\n"\0²-'])))
def test_any_table_is_read_or_refused(folder, parts):
    with suppress(InputError):
        assert all(0 <= start <= end <= 21 for _, each in read(folder, "".join(parts)) for start, end, *_ in each)
