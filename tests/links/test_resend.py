import pytest
from typer.testing import CliRunner

from edge.cli import app
from edge.core.errors import EdgeError, InputError
from tests.links.helpers import STATE, fill, link_to, restart
from tests.rig import eventually, listening


@pytest.fixture
def resend(tmp_path, broker, outbox):
    camera = '[[camera]]\nname = "front"\nmode = "cab"\nsource = "ride.mp4"\nmodel = "model.onnx"'
    (tmp_path / "unit.toml").write_text(f'unit = "loco"\nstate_dir = "."\nmqtt.url = "{broker.url}"\n{camera}')
    return lambda *words: CliRunner().invoke(app, ["resend", str(tmp_path / "unit.toml"), *words])


def test_a_range_goes_again_beside_the_running_service(broker, outbox, resend):
    outbox.add(STATE, b"jpeg"), fill(outbox, 59)
    with link_to(broker.url, outbox):
        eventually(lambda: not outbox.depth())
        with listening(broker) as inbox:
            assert resend("1-50").output == "sent 50 events again, from seq 1 to 50\n"
            assert resend("59-", "--stream", outbox.stream).exit_code == resend("1", "--no-pictures").exit_code == 0
            inbox.wait_for("/event/", seq=outbox.add(STATE))
            assert not inbox.find("/status", online=False)
    assert [body["seq"] for body in inbox.bodies("/event/")] == [*range(1, 51), 59, 60, 1, 61]
    assert [payload for topic, payload in inbox.messages if "/image/" in topic] == [b"jpeg"]


def test_whatever_does_not_arrive_is_an_error(broker, outbox, resend, tmp_path):
    fill(outbox, 3)
    outbox.close()
    assert all(isinstance(resend(text).exception, InputError) for text in ("0", "5-2", "all", "9" * 30))
    assert "2 events of that range" in str(resend("2-5").exception)
    assert "none of those" in str(resend("1", "--stream", "other").exception)
    (tmp_path / "acl").touch()
    restart(broker, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}")
    assert "refused 3: Not authorized" in str(resend("1-").exception)
    broker.stop()
    assert isinstance(resend("1-").exception, EdgeError)
