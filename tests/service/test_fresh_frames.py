import pytest

from edge.core.picture import Frame
from edge.sources import LiveSource, live


@pytest.mark.parametrize(
    ("waited_s", "prefer_next", "is_taken"),
    [(0.01, True, True), (0.03, True, False), (0.03, False, True), (0.07, True, True)],
)
def test_a_frame_is_left_only_while_the_next_is_nearly_due(waited_s, prefer_next, is_taken, monkeypatch):
    source = LiveSource("videotestsrc", lambda: None)
    for index in range(2):
        source._offer(Frame(None, index, index * 0.04, received=10.0))
    with monkeypatch.context() as patch:
        patch.setattr(live.time, "monotonic", lambda: 10.0 + waited_s)
        assert (source.take(prefer_next) is not None) == is_taken
    assert (source.take() is None) == is_taken
