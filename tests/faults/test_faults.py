import pytest

from tests.faults.running import may_mount, run_trial

EPISODES = [
    ["network cut", "clock jumps", "outbox damaged", "port unplugged"],
    ["broker killed", "model damaged", "disk full", "daemon killed"],
    ["camera stalled"],
]


def test_each_kind_of_fault_once():
    """The daemon must recover, and all that it publishes must match the schemas. No timing is judged."""
    if not may_mount():
        pytest.skip("mount namespaces are not allowed")
    result = run_trial(EPISODES, time_scale=0.1, disk_mb=16, camera_keys="frame_timeout_s = 1.5\nmax_age_s = 30")
    assert (result["lost"], result["dropped"], result["reused"]) == (0, 0, 0)
    assert result["events"] > 10
