import signal
import time
from contextlib import closing

import pytest

from edge.core.errors import EdgeError
from edge.sources import LiveSource, live, read_frames, stream


def running(source, on_frame=lambda: None, **options):
    return LiveSource(str(source), on_frame, **options)


def test_a_video_plays_no_faster_than_real_time_and_then_ends(video, wait_for):
    arrivals = []
    path, before = video(frames=10), time.monotonic()
    with running(path, lambda: arrivals.append(time.monotonic())) as source:
        wait_for(lambda: source.ended)
        frame = source.take()
        assert (frame.index, source.dropped, source.take()) == (9, 9, None)
        assert (source.is_recording, source.problem, source.last_received) == (True, None, frame.received)
    assert len(arrivals) == 10
    assert all(arrival >= before + index / 25 for index, arrival in enumerate(arrivals))


def test_a_damaged_recording_ends_with_its_problem(video, wait_for):
    path = video(encode="jpegenc ! avimux")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with running(path, fps=500) as source:
        wait_for(lambda: source.ended)
        assert "truncated" in source.problem


def test_stopping_does_not_wait_for_the_next_frame(video, wait_for):
    with running(video(), fps=1e-4) as source:
        assert wait_for(source.take).index == 0
    assert source.take() is None


def test_the_size_may_change_within_a_stream():
    branches = " ".join(f"videotestsrc num-buffers=2 ! video/x-raw,width={width} ! join." for width in (64, 98))
    frames = read_frames(f"{branches} concat name=join")
    assert [frame.picture.to_bgr().shape[1] for frame in frames] == [64, 64, 98, 98]


def test_a_camera_recovers_from_a_late_start_a_stall_and_a_restart(camera, wait_for, monkeypatch, caplog):
    monkeypatch.setattr(stream, "STALL_LIMIT_S", 0.5)
    monkeypatch.setattr(live, "RETRY_S", 0.1)
    frames, problems = [], []

    def wait_for_outage_then(mend):
        problems.append(wait_for(lambda: source.problem))
        source.take()
        assert not source.ended
        mend()
        frames.append(wait_for(source.take))
        wait_for(lambda: source.problem is None)

    with running(camera.url) as source:
        wait_for_outage_then(camera.start)
        camera.process.send_signal(signal.SIGSTOP)
        wait_for_outage_then(lambda: camera.process.send_signal(signal.SIGCONT))
        camera.kill()
        wait_for_outage_then(lambda: camera.start(width=320))

    assert not source.is_recording
    assert "no frame for 0.5 s" in problems[1]
    assert [frame.picture.width for frame in frames] == [160, 160, 320]
    assert frames[0].index < frames[1].index < frames[2].index
    assert frames[0].time + 0.5 < frames[1].time < frames[2].time
    assert all(frame.picture.to_bgr()[60, 80].tolist() == pytest.approx([0, 0, 255], abs=4) for frame in frames)
    assert {frame.name for frame in frames} == {camera.name}
    assert camera.name in caplog.text
    assert "driver" not in caplog.text
    assert "w#rd" not in caplog.text


def test_reading_a_camera_once(camera):
    with pytest.raises(EdgeError, match=camera.name):
        next(read_frames(camera.url))
    camera.start()
    with pytest.raises(EdgeError, match="Unauthorized") as refusal:
        next(read_frames(camera.url.replace("!7", "!8")))
    assert "w#rd" not in str(refusal.value)
    with closing(read_frames(camera.url)) as frames:
        first = next(frames)
        time.sleep(1)
        assert next(frames).index > first.index + 1
