import errno

import pytest
from typer.testing import CliRunner

from edge.cli import app
from edge.core.errors import InputError
from edge.linescan.verdicts.held import HeldVerdicts, acknowledge, held_trains
from edge.linescan.verdicts.results import TrainSummary


def held(verdicts):
    return {name: train.verdict for name, train in verdicts.held.items()}


def judge(verdicts, name, **keys):
    verdicts.update(train := TrainSummary(train_id=name, wagons=3, **keys))
    verdicts.end(train)


def test_verdicts_hold_across_restarts_and_later_trains_until_each_is_acknowledged(tmp_path):
    verdicts = HeldVerdicts(tmp_path)
    judge(verdicts, "a", failed=[2])
    judge(verdicts, "b", incomplete=[1])
    judge(verdicts, "c")
    assert held(verdicts) == held(HeldVerdicts(tmp_path)) == {"a": "fail", "b": "incomplete"}
    acknowledge(tmp_path, "A")
    assert [(event.details["phase"], event.details["failed"]) for event in verdicts.poll()] == [("acknowledged", [2])]
    assert held(verdicts) == {"b": "incomplete"}
    with pytest.raises(InputError, match="held: b"):
        acknowledge(tmp_path, "../verdicts/b")
    acknowledge(tmp_path, "b")
    restarted = HeldVerdicts(tmp_path)
    assert (held(restarted), len(list(restarted.poll())), held_trains(tmp_path)) == ({}, 1, [])


def test_off_the_unit_the_command_takes_the_configuration_that_is_here(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.cli.unit.INSTALLED", tmp_path / "etc/unit.toml")
    monkeypatch.chdir(tmp_path)
    judge(HeldVerdicts(tmp_path), "a", failed=[2])
    assert "--config" in str(CliRunner().invoke(app, ["ack", "a"]).exception)
    camera = '{name = "left", mode = "linescan", source = "a.png", model = "a.onnx"}'
    (tmp_path / "unit.toml").write_text(f'unit = "yard"\nstate_dir = "."\ncamera = [{camera}]')
    assert (CliRunner().invoke(app, ["ack", "a"]).exit_code, held_trains(tmp_path)) == (0, [])


@pytest.mark.parametrize(("failed", "verdict"), [([], "incomplete"), ([1], "fail")])
def test_a_train_that_a_power_cut_interrupts_is_held(tmp_path, failed, verdict):
    HeldVerdicts(tmp_path).update(TrainSummary(train_id="a", wagons=2, failed=failed))
    with pytest.raises(InputError, match="no verdict yet"):
        acknowledge(tmp_path, "a")
    restarted = HeldVerdicts(tmp_path)
    assert held(restarted) == {"a": verdict}
    (event,) = restarted.close_interrupted()
    assert (event.details["verdict"], event.details["count_is_sure"]) == (verdict, False)
    assert [train.verdict for train in held_trains(tmp_path)] == [verdict]


def test_on_a_full_disk_a_verdict_still_holds_and_is_stored_later(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    verdicts = HeldVerdicts(tmp_path)
    with monkeypatch.context() as full:
        full.setattr("edge.linescan.verdicts.held.write_atomically", refuse)
        judge(verdicts, "a", failed=[1])
    assert (held(verdicts), held(HeldVerdicts(tmp_path))) == ({"a": "fail"}, {"a": "incomplete"})
    assert "No space" in verdicts.problem
    assert list(verdicts.poll()) == []
    assert (verdicts.problem, held(HeldVerdicts(tmp_path))) == (None, {"a": "fail"})
