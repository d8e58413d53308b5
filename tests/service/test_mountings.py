import pytest

from edge.cab.geometry import mounting_store as mountings
from edge.cab.geometry.mounting import CameraMounting
from edge.cab.geometry.mounting_store import MountingStore
from tests.rig import eventually


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(mountings, "POLL_S", 0.01)


def test_the_first_mounting_is_stored_at_once_and_a_refinement_waits(tmp_path):
    first, refined = CameraMounting(horizon=0.3), CameraMounting(horizon=0.31)
    learnt, polls = {"front": first, "rear": None}, []
    with MountingStore(tmp_path, lambda: polls.append(1) or learnt) as store:
        eventually(lambda: store.recall("front") == first)
        learnt["front"], before = refined, len(polls)
        eventually(lambda: len(polls) > before + 2)
        assert store.recall("front") == first
    assert (store.recall("front"), store.recall("rear")) == (refined, None)


@pytest.mark.parametrize("content", [b"", b"\0\xff", b"{}", b'{"version": 1}', b'{"version": 99}', b'{"span": NaN}'])
def test_a_damaged_file_is_not_believed(tmp_path, content, caplog):
    (tmp_path / "mounting-front.json").write_bytes(content)
    assert MountingStore(tmp_path, dict).recall("front") is None
    assert "learnt again" in caplog.text


def test_a_disk_that_refuses_is_a_problem_until_it_recovers(tmp_path):
    with MountingStore(tmp_path / "state", lambda: {"front": CameraMounting()}) as store:
        eventually(lambda: store.problem)
        (tmp_path / "state").mkdir()
        eventually(lambda: not store.problem)
        assert store.recall("front") == CameraMounting()


def test_a_disk_that_is_cloned_to_other_hardware_learns_again(tmp_path, monkeypatch):
    with MountingStore(tmp_path, lambda: {"front": CameraMounting()}):
        pass
    assert MountingStore(tmp_path, dict).recall("front") == CameraMounting()
    monkeypatch.setattr(mountings, "hardware_id", lambda: "another")
    assert MountingStore(tmp_path, dict).recall("front") is None
