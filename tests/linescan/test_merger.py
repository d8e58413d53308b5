import random
from dataclasses import replace
from itertools import count, pairwise

import pytest

from edge.linescan.parts import Span, TrainEnd, TrainStart
from edge.linescan.verdicts.merger import CameraMerger
from edge.linescan.verdicts.results import WagonSighting

FINDING = {"label": "person"}


def train(camera, times, findings=(), is_sure=True):
    wagons = [
        WagonSighting(camera, "model", Span(start, end), (start, end), ["objects"], [FINDING] * (index in findings))
        for index, (start, end) in enumerate(pairwise(times), 1)
    ]
    return [TrainStart(times[0]), *wagons, TrainEnd(times[-1], is_sure)]


def merged(seed=0, is_recorded=False, **news):
    """The cameras' news arrives in a random order, as it does behind a backlog."""
    numbers, order, events = count(1), random.Random(seed), []
    portal = CameraMerger(list(news), lambda: str(next(numbers)), is_recorded=is_recorded)
    news = {camera: list(each) for camera, each in news.items()}
    while cameras := [camera for camera in news if news[camera]]:
        camera = order.choice(cameras)
        portal.waiting[camera].append(news[camera].pop(0))
        events += [event for event, _, _ in portal.merge(lambda camera: bool(news[camera]))]
    assert portal.train is None
    assert not any(portal.waiting.values())
    wagons = [event.details for event in events if event.type == "wagon"]
    return wagons, [event.details for event in events if event.details.get("phase") == "ended"]


@pytest.mark.parametrize("seed", range(10))
def test_three_cameras_give_one_event_for_each_wagon_of_two_trains(seed):
    def both(camera, lag, findings=()):
        return train(camera, [lag, 100 + lag, 200 + lag], findings) + train(camera, [900 + lag, 1000 + lag])

    wagons, trains = merged(seed, left=both("left", 0), right=both("right", 9, {2}), top=both("top", -7))
    assert [(each["train_id"], each["index"], each["start"], each["verdict"]) for each in wagons] == [
        ("1", 1, 0, "pass"),
        ("1", 2, 100, "fail"),
        ("2", 1, 900, "pass"),
    ]
    assert all(list(each["cameras"]) == ["left", "right", "top"] for each in wagons)
    assert [(each["wagons"], each["verdict"], each["failed"]) for each in trains] == [(2, "fail", [2]), (1, "pass", [])]


@pytest.mark.parametrize(
    ("right", "verdicts", "is_sure"),
    [
        ([0, 100, 300, 400], "pass incomplete incomplete pass", False),
        ([0, 100, 200], "pass pass incomplete incomplete", True),
        ([200, 300, 400], "incomplete incomplete pass pass", True),
        (None, "incomplete incomplete incomplete incomplete", True),
    ],
)
def test_a_camera_that_misses_a_coupler_or_a_wagon_spoils_only_those(right, verdicts, is_sure):
    wagons, trains = merged(left=train("left", [0, 100, 200, 300, 400]), right=train("right", right) if right else [])
    assert " ".join(each["verdict"] for each in wagons) == verdicts
    assert [(each["verdict"], each["count_is_sure"]) for each in trains] == [("incomplete", is_sure)]


def test_after_one_recording_misses_a_coupler_no_wagon_passes_on_its_neighbours_picture():
    def recorded(camera, lines, findings=()):
        start, *wagons, end = train(camera, lines, findings)
        return [start, *(replace(each, period=(n, n + 1)) for n, each in enumerate(wagons)), end]

    left = recorded("left", [0, 100, 200, 300, 380, 500])
    wagons, _ = merged(is_recorded=True, left=left, right=recorded("right", [0, 205, 400, 610, 760, 1000]))
    assert {each["verdict"] for each in wagons} == {"pass"}
    wagons, trains = merged(is_recorded=True, left=left, right=recorded("right", [0, 200, 600, 760, 1000], {4}))
    assert " ".join(each["verdict"] for each in wagons) == "pass incomplete incomplete fail incomplete"
    assert not trains[0]["count_is_sure"]


def test_an_unsure_count_is_no_pass():
    assert merged(left=train("left", [0, 100], is_sure=False))[1][0]["verdict"] == "incomplete"


@pytest.mark.parametrize("seed", range(60))
def test_however_cameras_differ_no_finding_is_lost_and_a_pass_needs_them_all(seed):
    chance, news, planted = random.Random(seed), {}, 0
    for camera in ("left", "right", "top"):
        news[camera] = []
        for first in (0, 5000):
            times = [first + at + chance.randint(-9, 9) for at in range(0, 900, 100) if chance.random() < 0.8]
            if len(times) > 1 and chance.random() < 0.9:
                news[camera] += train(camera, times, {chance.randrange(1, len(times))})
                planted += 1
    wagons, trains = merged(seed, **news)
    assert sum(len(each["findings"]) for each in wagons) == planted
    assert sum(each["wagons"] for each in trains) == len(wagons)
    for wagon in (each for each in wagons if each["verdict"] == "pass"):
        assert len(wagon["cameras"]) == 3
